"""Finds again the words that were injected, in the memories and turns that they came from."""

import contextlib
from collections.abc import Iterator, Sequence

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.viewer import GivenRequest
from betterdb.core.records import Memory
from betterdb.derive.cards import card_as_of
from betterdb.guard.handoff import quotable_of_handoff
from betterdb.recall import reading
from betterdb.recall.later_statements import quotable_statements
from betterdb.recall.outlines import find_keys
from betterdb.recall.quotable import quotable_sentences
from betterdb.recall.recent_work import quotable_of_card
from betterdb.store.session_lookup import find_session
from betterdb.store.store import Store
from betterdb.text.symbols import symbols_in


def find_injected(store: Store, request: GivenRequest, owner: str) -> dict[str, str]:
    """Return what the keys of some outlines stand for. What was forgotten or is not the owner's to read is missing."""
    visible = reading.visible(store, [*request.ids, *request.sources], owner)
    memories = [reading.as_seen_by(each, owner) for each in visible]
    found = find_keys(request.keys, _as_stored(store, memories))
    if missing := [key for key in request.keys if key not in found]:
        found |= find_keys(missing, _as_of_then(store, memories, request, owner))
    return found


def _as_stored(store: Store, memories: Sequence[Memory]) -> Iterator[str]:
    yield from quotable_sentences(store, memories)
    for memory in memories:
        yield memory.text
        yield from symbols_in(memory.text)
        yield from quotable_of_card(memory)
        yield from quotable_statements(store, memory)


def _as_of_then(store: Store, memories: Sequence[Memory], request: GivenRequest, owner: str) -> Iterator[str]:
    """Yield what changes as a conversation goes on, derived again from its turns up to then."""
    for memory in memories:
        conversation = store.catalog.conversation(memory.conversation) if memory.card else None
        if conversation and (card := card_as_of(store, conversation, request.at_ms)):
            yield from quotable_of_card(card)
    if request.handoff_of:
        with contextlib.suppress(NotFoundError):
            yield from quotable_of_handoff(store, find_session(store, request.handoff_of, owner), request.at_ms)
