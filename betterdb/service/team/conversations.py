"""Conversations on a connected machine, from both stores. One that began before connecting has a part in each."""

import contextlib
import heapq
from collections.abc import Callable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from betterdb.core.errors import NotFoundError
from betterdb.core.ids import is_id
from betterdb.core.operations import conversations as operations
from betterdb.core.operations.base import ById, ToolAnswer
from betterdb.core.operations.conversations import (
    ConversationCard,
    Conversations,
    ConversationsRequest,
    Handoff,
    HandoffRequest,
    PageRequest,
    SessionPage,
    WholeSession,
)
from betterdb.core.operations.search import GET_MEMORY
from betterdb.git import locations
from betterdb.recall import reading, tool_answers
from betterdb.recall.session_pages import page_of
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.conversations import PAGE_TOKENS, handoff_by_id, whole_session
from betterdb.service.team.locating import is_chosen, team_location
from betterdb.service.team.routing import ask_both, connected_team, forward, run_own
from betterdb.store.catalog import Conversation
from betterdb.store.session_lookup import find_session

T = TypeVar("T")
CardT = TypeVar("CardT", bound=ConversationCard)


@handles(operations.CONVERSATIONS, "connected")
def conversations(context: Context, request: ConversationsRequest, owner: str) -> Conversations:
    location = None
    if not request.all_projects:
        location = team_location(context, connected_team(context), request.folder, request.project)
        if location is None:
            return run_own(context, operations.CONVERSATIONS, request)
    answers, notices = _both(
        lambda: run_own(context, operations.CONVERSATIONS, request),
        lambda: forward(context, operations.CONVERSATIONS, request, location),
    )
    lists = [each.conversations for each in answers]
    if request.query.strip():
        cards = distinct_cards(list(heapq.merge(*lists, key=lambda card: -card.relevance)))
    else:
        cards = distinct_cards(list(heapq.merge(*lists, key=lambda card: card.ended_at, reverse=True)))
    return Conversations(
        conversations=cards[: request.most],
        has_more=len(cards) > request.most or any(each.has_more for each in answers),
        notices=[*notices, *dict.fromkeys(notice for each in answers for notice in each.notices)],
    )


@handles(operations.LIST_CONVERSATIONS, "connected")
def _list_conversations(context: Context, request: ConversationsRequest, owner: str) -> ToolAnswer:
    """An agent's query tells what it works on, so from a project that was not chosen it stays here."""
    has_words = request.query or request.branch
    if has_words and request.all_projects and not context.team_for(locations.locate(request.folder)):
        return run_own(context, operations.LIST_CONVERSATIONS, request)
    found = conversations(context, request, owner)
    return tool_answers.assemble_cards(found, context.settings.token_budget, has_query=bool(request.query.strip()))


@handles(operations.SHOW_SESSION, "connected")
def _show_session(context: Context, request: PageRequest, owner: str) -> SessionPage:
    session, notices = _whole_session(context, request.id, owner)
    return replace(page_of(session, request.page, PAGE_TOKENS), notices=notices)


@handles(GET_MEMORY, "connected")
def _get_memory(context: Context, request: PageRequest, owner: str) -> ToolAnswer:
    context.open()
    if reading.visible(context.store, [request.id], owner):
        return run_own(context, GET_MEMORY, request)
    if is_id(request.id) and not _own_session(context, request.id, owner):
        return forward(context, GET_MEMORY, request)
    session, notices = _whole_session(context, request.id, owner)
    return tool_answers.assemble_page(session, request.page, context.settings.token_budget, notices)


@handles(operations.HANDOFF, "connected")
def _handoff(context: Context, request: HandoffRequest, owner: str) -> Handoff:
    if request.session_id:
        answers, notices = ask_for_session(
            context,
            request.session_id,
            owner,
            lambda id: handoff_by_id(context, id, owner),
            lambda id: forward(context, operations.HANDOFF_BY_ID, id),
        )
    elif location := team_location(context, connected_team(context), request.folder, request.project):
        answers, notices = _both(
            lambda: run_own(context, operations.HANDOFF, request),
            lambda: forward(context, operations.HANDOFF, request, location),
        )
    else:
        return run_own(context, operations.HANDOFF, request)
    return replace(max(answers, key=lambda each: each.ended_at), notices=notices)


def _whole_session(context: Context, prefix: str, owner: str) -> tuple[WholeSession, list[str]]:
    parts, notices = ask_for_session(
        context,
        prefix,
        owner,
        lambda id: whole_session(context, id, owner),
        lambda id: forward(context, operations.READ_SESSION, id),
    )
    first, *others = parts
    known = set(first.turns)
    earlier = [turn for part in others for turn in part.turns if turn not in known]
    turns = list(heapq.merge(earlier, first.turns, key=lambda turn: turn.at))
    cards = distinct_cards([card for part in parts for card in part.conversations])
    return replace(first, conversations=sorted(cards, key=lambda card: card.started_at), turns=turns), notices


def ask_for_session(
    context: Context, prefix: str, owner: str, own: Callable[[ById], T], theirs: Callable[[ById], T]
) -> tuple[list[T], list[str]]:
    """Ask each store that may hold a session. The server hears nothing of one that was in no chosen project."""
    context.open()
    parts = _own_session(context, prefix, owner)
    request = ById(id=parts[0].session_id if parts else prefix)
    if parts and not any(is_chosen(context, connected_team(context), each.project) for each in parts):
        return [own(request)], []
    return _both(lambda: own(request), lambda: theirs(request))


def _own_session(context: Context, prefix: str, owner: str) -> list[Conversation]:
    with contextlib.suppress(NotFoundError):
        return find_session(context.store, prefix, owner)
    return []


def _both(own: Callable[[], T], theirs: Callable[[], T]) -> tuple[list[T], list[str]]:
    answers, fault = ask_both(own, theirs)
    return answers, [f"The conversations on the team's server are left out. {fault}"] if fault else []


def distinct_cards(cards: Sequence[CardT]) -> list[CardT]:
    """Keep the fuller card of a conversation that both stores have read from the same transcript."""
    kept: dict[tuple[str, str], CardT] = {}
    for card in cards:
        key = card.session_id, card.started_at
        if key not in kept or card.ended_at > kept[key].ended_at:
            kept[key] = card
    return list(kept.values())
