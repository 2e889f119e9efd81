"""Cuts an exchange (a prompt and what followed it) into verbatim passages."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from betterdb.core import annotations
from betterdb.core.erased import mark_forgotten
from betterdb.core.records import ERASED, Span, Turn
from betterdb.core.strings import one_line

CUTTER = "cutter/2"
"""Recorded in each passage. Change it whenever the same turns would be cut differently."""

_PASSAGE_CHARS = 1_590
"""Five fit in 8,000 characters. Full passages find more answers than small ones: a cause stays with its fix."""
_SLACK_CHARS = 400
"""How far short of full a passage may end, to end at a paragraph or a sentence."""
_SPLIT_ROOM_CHARS = 500
"""With less room than this left, a turn that does not fit starts the next passage."""
_FILES_CHARS = 300
_CONTEXT_CHARS = 200
_LEAD_IN_CHARS = 300
_STRETCH = re.compile(f"(?P<erased>{ERASED}+)|[^{ERASED}]+")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_LABELS = {"user": "User: ", "assistant": "Assistant: ", "delegator": "Task: ", "error": "Error: ", "todo": "To do: "}

CallNotes = Mapping[tuple[str, str | int], str]


@dataclass(frozen=True)
class Piece:
    """A stretch of one turn."""

    turn: Turn
    start: int
    end: int

    @property
    def span(self) -> Span:
        return Span(self.turn.id, self.start, self.end)

    @property
    def text(self) -> str:
        return quote(self.turn, self.start, self.end)


@dataclass(frozen=True)
class Passage:
    """Pieces that are searched as one. The first gives it its id, so no two passages start at the same offset."""

    pieces: tuple[Piece, ...]
    context: str

    @property
    def text(self) -> str:
        return "\n".join(piece.text for piece in self.pieces)


def quote(turn: Turn, start: int = 0, end: int | None = None) -> str:
    """Show a turn, or a part of it, with its speaker."""
    return _label(turn) + mark_forgotten(turn.text[start:end]).strip()


def _label(turn: Turn) -> str:
    return f"[taken back] {_speaker(turn)}" if turn.is_taken_back else _speaker(turn)


def _speaker(turn: Turn) -> str:
    if turn.role == "annotation":
        name = " ".join([turn.tool.replace("-", " ").capitalize() or "Note", *turn.files])
        return "$ " if turn.tool == annotations.COMMAND else f"{one_line(name, _FILES_CHARS)}: "
    if turn.role != "action":
        return _LABELS[turn.role]
    if turn.text:
        return "$ "
    return one_line(f"{'Changed' if turn.changes_files else 'Read'} {', '.join(turn.files)}", _FILES_CHARS)


def cut(turns: Sequence[Turn], before: Sequence[Turn] = ()) -> list[Passage]:
    """Cut the turns of one exchange. `before` is the exchange before it.

    What was taken back shares no passage with what stands.
    """
    asked = [turn for turn in (*before, *turns) if turn.role in ("user", "delegator") and not turn.step]
    context = one_line(asked[-1].text.replace(ERASED, ""), _CONTEXT_CHARS) if asked else ""
    failed = {turn.call for turn in turns if turn.role == "error" and turn.call}
    talk = [turn for turn in turns if turn.role in ("user", "delegator", "assistant")]
    errors = [turn for turn in turns if turn.role == "error" or (turn.role == "action" and turn.call in failed)]
    actions = [turn for turn in turns if turn.role == "action" and turn.call not in failed]
    # A prompt often answers the end of what was said before it: "yes, do that".
    said = [turn.text for turn in before if turn.role in ("user", "assistant")]
    lead_in = " ".join(said[-1][-_LEAD_IN_CHARS:].replace(ERASED, " ").split()) if said else ""
    notes = [turn for turn in turns if turn.role == "annotation"]
    documents = [[turn] for turn in notes if turn.tool == annotations.DOCUMENT]
    described = {call_key(turn): turn.text for turn in notes if turn.tool == annotations.DESCRIPTION}

    def context_of(pieces: Sequence[Piece]) -> str:
        if pieces[0].turn in asked and pieces[0].start == 0:
            return lead_in
        purposes = (described.get(call_key(piece.turn)) for piece in pieces if piece.turn.role == "action")
        return "\n".join(filter(None, dict.fromkeys([context, *purposes])))

    return [
        Passage(pieces, context_of(pieces))
        for strand in (talk, errors, _distinct(actions), *documents)
        for is_taken_back in (False, True)
        for pieces in filter(None, _pack([turn for turn in strand if turn.is_taken_back == is_taken_back]))
    ]


def call_key(turn: Turn) -> str | int:
    """Return what a command shares with its description and its whole text. Some clients give calls no ids."""
    return turn.call or turn.position


def call_notes(turns: Iterable[Turn]) -> CallNotes:
    """Return the texts of the annotations among these turns, by their sort and their call."""
    return {(turn.tool, call_key(turn)): turn.text for turn in turns if turn.role == "annotation"}


def quote_call(turn: Turn, notes: CallNotes) -> str:
    """Quote an action with its whole command, under what it was for."""
    command = quote(replace(turn, text=notes.get((annotations.COMMAND, call_key(turn)), turn.text)))
    description = notes.get((annotations.DESCRIPTION, call_key(turn)))
    return f"# {description}\n{command}" if description else command


def _distinct(actions: Sequence[Turn]) -> list[Turn]:
    """Commands and changes, each once. Files that were only read make no passage."""
    first: dict[object, Turn] = {}
    for turn in actions:
        if turn.text or turn.changes_files:
            first.setdefault((turn.text, turn.files), turn)
    return list(first.values())


def _pack(turns: Sequence[Turn]) -> Iterator[tuple[Piece, ...]]:
    """Group the turns into the pieces of each passage. A group may be empty."""
    pieces: list[Piece] = []
    room = _PASSAGE_CHARS
    for rest in (stretch for turn in turns for stretch in _stretches(turn)):
        while rest and len(_label(rest.turn)) + rest.end - rest.start > room:
            if room >= _SPLIT_ROOM_CHARS:
                end = _break(rest.turn.text, rest.start + room - len(_label(rest.turn)))
                pieces += _unless_blank(Piece(rest.turn, rest.start, end))
                rest = Piece(rest.turn, end, rest.end)
            yield tuple(pieces)
            pieces, room = [], _PASSAGE_CHARS
        if rest:
            pieces += _unless_blank(rest)
            room -= len(_label(rest.turn)) + rest.end - rest.start + 1
        elif pieces:
            yield tuple(pieces)
            pieces, room = [], _PASSAGE_CHARS
    yield tuple(pieces)


def _unless_blank(piece: Piece) -> list[Piece]:
    return [] if piece.turn.text[piece.start : piece.end].isspace() else [piece]


def _stretches(turn: Turn) -> Iterator[Piece | None]:
    """Yield a turn's text, with None for each erased stretch. That ends a passage, so those around keep their ids."""
    if not turn.text:
        yield Piece(turn, 0, 0)
    for stretch in _STRETCH.finditer(turn.text):
        yield None if stretch["erased"] else Piece(turn, *stretch.span())


def _break(text: str, limit: int) -> int:
    for mark in _BREAKS:
        if (at := text.rfind(mark, limit - _SLACK_CHARS, limit)) >= 0:
            return at + len(mark)
    return limit
