"""A conversation's turns, a page at a time, with the words of one memory marked."""

import itertools
import re
from collections.abc import Sequence
from typing import Annotated

import msgspec

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.base import Answer, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.records import ERASED, Memory, Span, Turn
from betterdb.core.strings import one_line
from betterdb.core.times import to_iso
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store

_PAGE_TURNS = 40
_TURNS_BEFORE_MARK = 10
_TITLE_CHARS = 160
_ERASED_RUN = re.compile(f"{ERASED}+")


class ConversationRequest(Request, frozen=True, kw_only=True):
    id: str
    """Of a conversation, or of a memory that comes from it."""
    start: Annotated[int, msgspec.Meta(ge=0, le=2**31)] | None = None
    """The number of the first turn. By default the page is the one around the memory."""


class ConversationInfo(Answer, frozen=True, kw_only=True):
    id: str
    title: str
    project: str
    project_id: str
    session_id: str
    client: str
    branch: str
    at: str
    turns: int
    summary: Hit | None
    notes: list[Hit]
    """The decisions, threads and so on that were drawn from it."""


class Said(Answer, frozen=True, kw_only=True):
    role: str
    at: str
    tool: str
    files: tuple[str, ...]
    parts: list[str]
    """Its text, unmarked and marked in turns."""


class Page(Answer, frozen=True, kw_only=True):
    heading: ConversationInfo
    start: int
    page_turns: int
    turns: list[Said]


def conversation(context: Context, request: ConversationRequest, owner: str) -> Page:
    store = context.store
    memory = next(iter(reading.visible(store, [request.id], owner)), None)
    found = store.catalog.conversation(memory.conversation if memory else request.id)
    # Turns are personal, even where a memory that quotes them is shared.
    if found is None or found.owner != owner or not found.project:
        raise NotFoundError("There is no such conversation among yours. It may have been forgotten.")
    spans = _quoted_by(store, memory) if memory else ()
    start = request.start
    if start is None:
        start = max(0, store.turns.count_before(found.pk, spans[0].turn) - _TURNS_BEFORE_MARK) if spans else 0
    turns = [_said(turn, spans) for turn in store.turns.page(found.pk, start, _PAGE_TURNS)]
    return Page(heading=conversation_info(store, found), start=start, page_turns=_PAGE_TURNS, turns=turns)


def conversation_info(store: Store, conversation: Conversation) -> ConversationInfo:
    derived = reading.hits(store, store.memories.derived(conversation.pk))
    spoken = (turn for turn in store.turns.page(conversation.pk, 0, 10) if turn.text.strip(ERASED))
    # A prompt that starts with a tag was put there by a tool, and says nothing of the subject.
    opening = min(spoken, key=lambda turn: (turn.role != "user", turn.text.startswith("<")), default=None)
    return ConversationInfo(
        id=conversation.pk,
        title=one_line(_readable(opening.text), _TITLE_CHARS) if opening else conversation.session_id,
        project=store.catalog.names([conversation.project]).get(conversation.project, ""),
        project_id=conversation.project,
        session_id=conversation.session_id,
        client=conversation.client,
        branch=conversation.branch,
        at=to_iso(conversation.last_said_at_ms),
        turns=store.turns.count(conversation.pk),
        summary=next((hit for hit in derived if hit.kind == "summary"), None),
        notes=[hit for hit in derived if hit.kind != "summary"],
    )


def _quoted_by(store: Store, memory: Memory) -> Sequence[Span]:
    """Return the words to mark. A summary rests on the whole conversation, so it marks nothing."""
    if memory.spans or memory.kind == "summary":
        return memory.spans
    return [span for passage in store.memories.get(memory.passages[:1]).values() for span in passage.spans]


def _said(turn: Turn, spans: Sequence[Span]) -> Said:
    cuts = [0, *sorted(at for span in spans if span.turn == turn.id for at in (span.start, span.end)), len(turn.text)]
    parts = [_readable(turn.text[start:end]) for start, end in itertools.pairwise(cuts)]
    return Said(role=turn.role, at=to_iso(turn.said_at_ms), tool=turn.tool, files=turn.files, parts=parts)


def _readable(text: str) -> str:
    return _ERASED_RUN.sub("[forgotten]", text)
