"""Reads a whole session as one text, and cuts it into pages."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from betterdb.core import annotations
from betterdb.core.erased import mark_forgotten
from betterdb.core.errors import InputError
from betterdb.core.operations.conversations import SessionPage, ShownTurn, WholeSession
from betterdb.core.records import Turn
from betterdb.core.strings import count_tokens, shorten
from betterdb.core.times import to_iso
from betterdb.recall.cards import cards_of, shown_cards
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store
from betterdb.text.documents import current_text
from betterdb.text.passages import CallNotes, call_notes, quote, quote_call

_ERROR_CHARS = 600
_SPLIT_ROOM_TOKENS = 60
"""With less room than this left, a turn that does not fit starts the next page."""
SHOWN_ANNOTATIONS = (annotations.SUMMARY, annotations.COMMIT, annotations.PULL_REQUEST)


def read_session(store: Store, conversations: Sequence[Conversation]) -> WholeSession:
    """Return a session's cards and turns. A subagent's turns stay together, at the time when it began."""
    strands: list[list[list[ShownTurn]]] = []
    for conversation in conversations:
        if conversation.is_subagent and not conversation.source:  # what hooks reported, which the transcript has too
            continue
        turns = list(_shown(list(store.turns.all(conversation.pk, annotations=True))))
        if not conversation.is_subagent:
            strands.insert(0, [[turn] for turn in turns])
        elif turns:
            strands.append([[replace(turn, text=f"[subagent] {turn.text}") for turn in turns]])
    blocks = heapq.merge(*strands, key=lambda block: block[0].at)
    cards = shown_cards(store, cards_of(store, [each.pk for each in conversations]))
    return WholeSession(
        session_id=conversations[0].session_id,
        conversations=sorted(cards, key=lambda card: card.started_at),
        turns=[turn for block in blocks for turn in block],
    )


def _shown(turns: Sequence[Turn]) -> Iterator[ShownTurn]:
    notes = call_notes(turns)
    documents = last_versions(turns)
    previous = ""
    for turn in turns:
        text = quote(documents[turn.id]) if turn.id in documents else _text(turn, notes)
        if text and not (turn.role == "action" and text == previous):
            yield ShownTurn(at=to_iso(turn.said_at_ms), role=turn.role, text=mark_forgotten(text))
        previous = text or previous


def last_versions(turns: Sequence[Turn]) -> dict[str, Turn]:
    """Return each plan, note or script as it was last left, by the id of its last version."""
    versions: defaultdict[object, list[Turn]] = defaultdict(list)
    for turn in turns:
        if turn.role == "annotation" and turn.tool == annotations.DOCUMENT:
            versions[turn.files or turn.id, turn.is_taken_back].append(turn)
    return {each[-1].id: replace(each[-1], text=current_text(turn.text for turn in each)) for each in versions.values()}


def _text(turn: Turn, notes: CallNotes) -> str:
    if turn.role == "annotation":
        return quote(turn) if turn.tool in SHOWN_ANNOTATIONS else ""
    if turn.role == "error":
        return shorten(quote(turn), _ERROR_CHARS)
    if turn.role == "action" and turn.text:
        return quote_call(turn, notes)
    return quote(turn) if turn.text or turn.changes_files else ""


def page_of(session: WholeSession, page: int, tokens: int, card_tokens: int = 0) -> SessionPage:
    """Return one page of `tokens` at most. The first leaves room for the card. A long turn goes on in the next."""
    pages: list[list[ShownTurn]] = [[]]
    room = tokens - card_tokens
    for turn in session.turns:
        text = turn.text
        while count_tokens(text) + 1 > room:
            if room >= _SPLIT_ROOM_TOKENS and count_tokens(text) > tokens // 4:
                end = _break(text, room - 1)
                pages[-1].append(replace(turn, text=text[:end]))
                text = text[end:]
            pages.append([])
            room = max(tokens, _SPLIT_ROOM_TOKENS)
        pages[-1].append(replace(turn, text=text))
        room -= count_tokens(text) + 1
    if page > len(pages):
        raise InputError(f"There is no page {page} of this conversation. Ask for one from 1 to {len(pages)}.")
    return SessionPage(
        session_id=session.session_id,
        conversations=session.conversations,
        turns=pages[page - 1],
        page=page,
        pages=len(pages),
    )


def _break(text: str, tokens: int) -> int:
    """Return where to cut so that the start fits: after a line if one ends late enough, or else after a word."""
    end = min(len(text), tokens * 4)
    while count_tokens(text[:end]) > tokens:
        end = end * 19 // 20
    return text.rfind("\n", end // 2, end) + 1 or text.rfind(" ", end // 2, end) + 1 or end
