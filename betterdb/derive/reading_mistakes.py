"""Finds a conversation's mistakes from its bookmark on, with the same result as reading it from its start."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.records import Turn
from betterdb.derive.mistakes import Mistake, ToolRun, errors_in, mistakes_in, runs_in
from betterdb.derive.pasted_mistakes import failure_in, pasted_mistakes
from betterdb.store.bookmarks import Bookmark
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store

# A note's name is one of these, and then a signature or a path.
_OWN, _PASTED, _FILE, _AGAIN = "own:", "pasted:", "file:", "again:"
_decode = msgspec.json.Decoder(Mistake).decode


@dataclass(frozen=True)
class Findings:
    """What a conversation shows up to some turn: the agent's and the user's failures, and the files it touched."""

    own: Mapping[str, Mistake] = field(default_factory=dict)
    pasted: Mapping[str, Mistake] = field(default_factory=dict)
    files: frozenset[str] = frozenset()

    def mistake(self, signature: str) -> Mistake | None:
        """Of a failure that both met, the agent's own run tells more."""
        own, pasted = self.own.get(signature), self.pasted.get(signature)
        return pasted if own is None or (pasted and pasted.fix and not own.fix) else own

    def in_repository(self, path: str) -> str:
        """Map a path as a tool printed it, absolute or from the folder that it ran in, to one that was touched."""
        known = sorted(each for each in self.files if path.endswith(f"/{each}") or each.endswith(f"/{path}"))
        return path if path in self.files else max(known, key=len, default=path)

    def changed_since(self, earlier: "Findings") -> set[str]:
        """Return the signatures of the mistakes that differ, or that may name a file which was touched since."""
        names = {_name(path) for path in self.files - earlier.files}
        return {
            signature
            for now, then in ((self.own, earlier.own), (self.pasted, earlier.pasted))
            for signature, each in now.items()
            if each != then.get(signature) or (names and not names.isdisjoint(map(_name, each.failure.files)))
        }


def read_mistakes(
    store: Store, transaction: Transaction, conversation: Conversation
) -> tuple[Findings, set[str] | None]:
    """Return the findings, and the signatures that may have changed, or None if any may. Move the bookmark on."""
    id, has_ended = conversation.pk, conversation.ended_at_revision == conversation.revision
    bookmark = store.bookmarks.get(id, "mistakes")
    turns = _standing(store.turns.since(id, bookmark.position if bookmark else 0))
    if bookmark and _has_late_error(store, id, bookmark.position, turns):
        bookmark, turns = None, _standing(store.turns.all(id))
    start, notes = bookmark or (0, {})
    known, runs = _findings(notes), list(runs_in(turns, has_ended=has_ended))
    end = _last_boundary(turns, start)
    if (first := _earliest_needed(known, runs, start)) < start:
        turns = _standing(store.turns.between(id, first, start - 1)) + turns
        runs = list(runs_in(turns, has_ended=has_ended))
    settled = _read(known, turns, runs, start, end)
    whole = _read(settled, turns, runs, end, math.inf)
    # What the open exchange shows may yet change, as when it is taken back.
    moved = _notes(settled, known, notes) | {_AGAIN + signature: b"" for signature in whole.changed_since(settled)}
    store.bookmarks.save(transaction, id, "mistakes", Bookmark(end, moved), bookmark)
    return whole, whole.changed_since(known) | _named(notes, _AGAIN).keys() if bookmark else None


def ask_again(store: Store, transaction: Transaction, conversations: Iterable[str], signature: str) -> None:
    """Have other conversations look at one of their mistakes again, when they are next read."""
    store.bookmarks.leave_note(transaction, conversations, "mistakes", _AGAIN + signature)


def _read(known: Findings, turns: Sequence[Turn], runs: Sequence[ToolRun], start: int, end: float) -> Findings:
    """Add what the turns from the position `start` up to `end` show."""
    runs = [run for run in runs if run.action.position < end]
    later = [turn for turn in turns if turn.position >= start]
    return Findings(
        mistakes_in(turns, runs, known.own, sum(run.action.position < start for run in runs)),
        pasted_mistakes(later, runs, known.pasted, end),
        known.files.union(path for turn in later if turn.position < end for path in turn.files),
    )


def _standing(turns: Iterable[Turn]) -> list[Turn]:
    return [turn for turn in turns if not turn.is_taken_back]


def _has_late_error(store: Store, conversation: str, start: int, turns: Sequence[Turn]) -> bool:
    """Say whether an error has come for an action before the bookmark, which had been taken to have passed."""
    calls = {error.call for action, error in errors_in(turns) if action is None}
    earlier = store.turns.between(conversation, start - 2 * limits.EXCHANGE_TURNS, start - 1) if calls else []
    return any(turn.role == "action" and turn.call in calls for turn in _standing(earlier))


def _last_boundary(turns: Sequence[Turn], start: int) -> int:
    """Return the start of the last exchange that parts no error from its action, and no pasted one from its answer."""
    spans = [(action.position, error.position) for action, error in errors_in(turns) if action]
    for before, turn in reversed(list(itertools.pairwise(turns))):
        if turn.exchange != before.exchange and not any(first < turn.position <= last for first, last in spans):
            prompts = [each for each in turns if each.role == "user" and each.position <= turn.position]
            if not prompts or prompts[-1] is turn or not failure_in(prompts[-1]):
                return turn.position
    return start


def _earliest_needed(known: Findings, runs: Sequence[ToolRun], start: int) -> int:
    """Return the position of the earliest failure that one of these runs may settle."""
    passed = [run for run in runs if run.has_passed]
    failed = (each.failed for each in known.own.values() if each.failed)
    return min((each.position for each in failed if any(map(each.may_be_settled_by, passed))), default=start)


def _findings(notes: Mapping[str, bytes]) -> Findings:
    own, pasted = ({id: _decode(raw) for id, raw in _named(notes, kind).items()} for kind in (_OWN, _PASTED))
    return Findings(own, pasted, frozenset(_named(notes, _FILE)))


def _notes(findings: Findings, known: Findings, known_notes: Mapping[str, bytes]) -> dict[str, bytes]:
    notes = {_FILE + path: b"" for path in findings.files}
    for kind, now, then in ((_OWN, findings.own, known.own), (_PASTED, findings.pasted, known.pasted)):
        notes |= {
            kind + id: known_notes[kind + id] if each is then.get(id) else _encode(each) for id, each in now.items()
        }
    return notes


def _encode(mistake: Mistake) -> bytes:
    """Leave out a prompt's text, which may be long, and the branch, which can be forgotten by itself."""
    text = "" if mistake.action.role == "user" else mistake.action.text
    return msgspec.json.encode(replace(mistake, action=replace(mistake.action, text=text, branch="")))


def _named(notes: Mapping[str, bytes], kind: str) -> dict[str, bytes]:
    return {name.removeprefix(kind): note for name, note in notes.items() if name.startswith(kind)}


def _name(path: str) -> str:
    return path.rpartition("/")[2]
