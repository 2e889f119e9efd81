"""The items that the user called not useful, each with where it came. It holds ids, so a forget leaves no text here."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from betterdb.core.operations.hooks import ContextItem
from betterdb.host.files import write_atomically
from betterdb.store.turns import Turns
from betterdb.text.terms import terms

UNPROMPTED, ANY_PROMPT = "unprompted", "any prompt"
"""Places beside a prompt's turn id: the brief and tools' hooks, and a prompt that this store does not hold."""

_ALIKE = 0.3
"""Two prompts are alike if they share this much of the shorter one's words."""


class NotUseful:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "not-useful.json"
        self.places: dict[str, frozenset[str]] = {}
        """By memory id. It is replaced, never changed, as hooks read it meanwhile."""
        if self._file.exists():
            self.places = msgspec.json.decode(self._file.read_bytes(), type=dict[str, frozenset[str]])

    def add(self, id: str, place: str) -> None:
        self._save({**self.places, id: self.places.get(id, frozenset()) | {place}})

    def remove(self, id: str, place: str | None = None) -> None:
        """Let an item come again at one place, or at all."""
        left = self.places.get(id, frozenset()) - {place} if place else frozenset()
        self._save({each: places for each, places in {**self.places, id: left}.items() if places})

    def _save(self, places: dict[str, frozenset[str]]) -> None:
        write_atomically(self._file, msgspec.json.encode(places))
        self.places = places

    def filter_unprompted(self, items: Sequence[ContextItem]) -> list[ContextItem]:
        return [item for item in items if UNPROMPTED not in self.places.get(memory_id(item.id), ())]

    def filter_at_prompt(self, turns: Turns, items: Sequence[ContextItem], prompt: str) -> list[ContextItem]:
        """Drop the items that were not useful at a prompt like this one."""
        return [item for item in items if not self._was_useless_at(turns, memory_id(item.id), prompt)]

    def _was_useless_at(self, turns: Turns, id: str, prompt: str) -> bool:
        places = self.places.get(id, frozenset()) - {UNPROMPTED}
        if not places or ANY_PROMPT in places:
            return bool(places)
        return any(_are_alike(turn.text, prompt) for turn in turns.get(list(places)).values())


def memory_id(item_id: str) -> str:
    """Return the first of an item's ids. A fact that came with later statements has theirs too."""
    return item_id.partition("+")[0]


def _are_alike(one: str, other: str) -> bool:
    ours, theirs = set(terms(one)), set(terms(other))
    return len(ours & theirs) >= _ALIKE * min(len(ours), len(theirs))
