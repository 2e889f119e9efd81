"""What a forget leaves of a turn. The erased characters stay as a marker, so that no import writes them again."""

import re
from collections.abc import Iterable

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import ERASED, Span, Turn

_ERASED_RUN = re.compile(f"{ERASED}+")


def mark_forgotten(text: str) -> str:
    """Put a word that can be read in place of each stretch of erased text."""
    return _ERASED_RUN.sub("[forgotten]", text)


def fingerprint(turn: Turn, owner: str) -> str:
    """Return a digest that finds a turn in a renamed transcript. The same words at another time do not match."""
    return turn.fingerprint or derive_id(owner, turn.role, turn.source_time_ms, turn.text, *turn.files)


def whole_span(turn: Turn) -> Span:
    return Span(turn.id, 0, len(turn.text))


def is_erased(turn: Turn) -> bool:
    return turn.text == ERASED


def erase_spans(turn: Turn, spans: Iterable[Span], owner: str) -> Turn:
    """Overwrite these spans of a turn with `ERASED`. If no text is left, its details go too."""
    text = turn.text
    for span in spans:
        text = text[: span.start] + ERASED * len(text[span.start : span.end]) + text[span.end :]
    turn = replace(turn, text=text, files=(), tags=(), fingerprint=fingerprint(turn, owner))
    if text.replace(ERASED, "").strip():
        return turn
    return replace(turn, text=ERASED, branch="", commit="", tool="", changes_files=False)


def erased_spans(turn: Turn, other: Turn) -> list[Span]:
    """Find in one copy of a turn what was forgotten in another. If they do not line up, that is all of it."""
    spans = [Span(turn.id, *run.span()) for run in _ERASED_RUN.finditer(other.text)]
    return [whole_span(turn)] if spans and len(turn.text) != len(other.text) else spans


def with_erasures_of(turn: Turn, other: Turn, owner: str) -> Turn:
    return erase_spans(turn, spans, owner) if (spans := erased_spans(turn, other)) else turn
