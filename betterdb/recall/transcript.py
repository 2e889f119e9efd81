"""Reads a session turn by turn, for a page that sets each by its role, and finds the turns that a memory rests on."""

import heapq
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from betterdb.core import annotations
from betterdb.core.erased import mark_forgotten
from betterdb.core.kinds import TRAITS
from betterdb.core.operations.viewer import Said, SourceTurn, Transcript
from betterdb.core.records import Memory, Span, Turn
from betterdb.recall import reading
from betterdb.recall.cards import cards_of, shown_cards
from betterdb.recall.session_pages import SHOWN_ANNOTATIONS, last_versions
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store
from betterdb.text.passages import call_key, call_notes


def read_transcript(store: Store, conversations: Sequence[Conversation]) -> Transcript:
    """Return a session's cards, turns and notes. A subagent's turns stay together, at the time when it began."""
    mains: list[list[list[Said]]] = []
    subagents: list[list[Said]] = []
    for conversation in conversations:
        if conversation.is_subagent and not conversation.source:  # what hooks reported, which the transcript has too
            continue
        turns = list(_shown(list(store.turns.all(conversation.pk, annotations=True))))
        if not conversation.is_subagent:
            mains.append([[turn] for turn in turns])
        elif turns:
            subagents.append([replace(turn, subagent=len(subagents) + 1) for turn in turns])
    blocks = heapq.merge(*mains, *([each] for each in subagents), key=lambda block: block[0].at_ms)
    cards = shown_cards(store, cards_of(store, [each.pk for each in conversations]))
    derived = (memory for each in conversations for memory in store.memories.derived(each.pk))
    return Transcript(
        session_id=conversations[0].session_id,
        conversations=sorted(cards, key=lambda card: card.started_at),
        turns=[turn for block in blocks for turn in block],
        drawn=reading.hits(store, [memory for memory in derived if TRAITS[memory.kind].is_note]),
    )


def source_turns(store: Store, memory: Memory) -> list[SourceTurn]:
    """Return the turns that a passage quotes, or that a note came from. A card rests on all, and so names none."""
    if memory.kind == "summary":
        return []
    spans: Sequence[Span] = memory.spans
    if not spans:
        passages = store.memories.get(memory.passages if memory.turn else memory.passages[:1]).values()
        spans = [span for passage in passages for span in passage.spans if memory.turn in ("", span.turn)]
    turns = store.turns.get(list(dict.fromkeys(span.turn for span in spans)) or list(filter(None, [memory.turn])))
    found = []
    for turn in turns.values():
        own = [span for span in spans if span.turn == turn.id] or [Span(turn.id, 0, len(turn.text))]
        first, last = min(span.start for span in own), max(span.end for span in own)
        lines = turn.text.count("\n", 0, first), turn.text.count("\n", 0, max(first, last - 1))
        found.append(SourceTurn(said=_said(turn), lines=lines))
    return found


def _shown(turns: Sequence[Turn]) -> Iterator[Said]:
    notes = call_notes(turns)
    documents = last_versions(turns)
    for turn in turns:
        if turn.id in documents:
            yield _said(documents[turn.id])
        elif turn.role == "action" and (turn.text or turn.files):
            whole = replace(turn, text=notes.get((annotations.COMMAND, call_key(turn)), turn.text))
            yield replace(
                _said(whole), description=mark_forgotten(notes.get((annotations.DESCRIPTION, call_key(turn)), ""))
            )
        elif turn.text and (turn.role != "annotation" or turn.tool in SHOWN_ANNOTATIONS):
            yield _said(turn)


def _said(turn: Turn) -> Said:
    return Said(
        at_ms=turn.said_at_ms,
        role=turn.role,
        text=mark_forgotten(turn.text),
        tool=turn.tool,
        files=turn.files,
        changes_files=turn.changes_files,
        is_taken_back=turn.is_taken_back,
    )
