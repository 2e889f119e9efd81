"""Cuts a conversation into stretches that fit a chat model, and numbers the turns that a fact may cite."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from betterdb.core.records import ERASED, Turn
from betterdb.core.strings import count_tokens, one_line

_SPEAKERS = {"user": "User", "assistant": "Assistant", "delegator": "Another agent", "error": "Error", "todo": "Tasks"}
_PIECE = re.compile(r"\S.{0,1999}(?=\s|\Z)|\S.{0,1999}", re.DOTALL)
_LOOKS_NUMBERED = re.compile(r"^(?=\[\d+\] )", re.MULTILINE)
_ERROR_CHARS = 200


@dataclass
class Stretch:
    lines: list[str] = field(default_factory=list)
    citable: dict[int, Turn] = field(default_factory=dict)
    """The turns that may support a fact, by the number that the model sees."""

    @property
    def text(self) -> str:
        return "\n".join(self.lines)


def stretches_of(turns: Iterable[Turn], most_tokens: int) -> Iterator[Stretch]:
    """Yield what was said and not taken back. A long turn may go on in the next stretch."""
    stretch, tokens = Stretch(), 0
    for number, (turn, is_citable) in enumerate(_spoken(turns), 1):
        text = _LOOKS_NUMBERED.sub(" ", re.sub(f"{ERASED}+", " ", turn.text))
        for piece in _PIECE.findall(one_line(text, _ERROR_CHARS) if turn.role == "error" else text):
            if stretch.lines and tokens + count_tokens(piece) > most_tokens:
                yield stretch
                stretch, tokens = Stretch(), 0
            label = f"[{number}] " if is_citable else ""
            stretch.lines.append(f"{label}{_SPEAKERS[turn.role]}: {piece}")
            tokens += count_tokens(stretch.lines[-1])
            if is_citable:
                stretch.citable[number] = turn
    if stretch.lines:
        yield stretch


def _spoken(turns: Iterable[Turn]) -> Iterator[tuple[Turn, bool]]:
    """Yield each turn with whether it is citable: a person's standing word, or a reply after edits that succeeded."""
    edits: set[str] = set()
    for turn in turns:
        if turn.is_taken_back:
            continue
        if turn.role == "user":
            edits.clear()
        elif turn.changes_files:
            edits.add(turn.call)
        elif turn.role == "error":
            edits.discard(turn.call)
        if turn.role in _SPEAKERS:
            reports_work = turn.role == "assistant" and bool(edits) and not turn.is_headless
            yield turn, turn.is_users_standing_word or reports_work
