"""Finds the turns that a user took back, in a client that deletes them from its transcript."""

import msgspec

from betterdb.core import annotations
from betterdb.core.records import Turn


class Removals(msgspec.Struct, omit_defaults=True):
    """The ids of a transcript's turns. It is saved with the cursor."""

    standing: set[str] = set()
    missing: set[str] = set()
    """An earlier read saw them, and this one has not so far."""
    has_gone_on: bool = False
    """A new prompt has come since they went."""

    def anew(self) -> "Removals":
        """Return the state for reading the transcript from its start again."""
        return Removals(missing=self.missing | self.standing)

    def note(self, turn: Turn) -> None:
        if turn.role == "annotation" and turn.tool in annotations.TITLES:
            return
        is_new = turn.id not in self.missing and turn.id not in self.standing
        self.has_gone_on |= is_new and turn.role == "user"
        self.missing.discard(turn.id)
        self.standing.add(turn.id)

    def take(self) -> tuple[str, ...]:
        """Return what was taken back, at the end of a read. Until a new prompt comes, the client may yet restore it."""
        taken = tuple(sorted(self.missing)) if self.has_gone_on else ()
        self.missing, self.has_gone_on = self.missing.difference(taken), False
        return taken
