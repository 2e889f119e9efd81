"""Reads for the page from the own store and, on a connected machine, from the team's server too."""

import contextlib
import heapq
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from betterdb.core.errors import NotFoundError
from betterdb.core.kinds import KINDS
from betterdb.core.operations.base import Answer, ById, Operation
from betterdb.core.operations.history import EntityInfo
from betterdb.core.operations.search import SHOW, Detail, ListRequest
from betterdb.core.operations.viewer import (
    NOTES,
    SOURCE_TURNS,
    TIMELINE,
    TRANSCRIPT,
    Notes,
    NotesRequest,
    SourceTurn,
    Timeline,
    TimelineDay,
    TimelineRequest,
    Transcript,
)
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import browsing
from betterdb.service.team.conversations import ask_for_session, distinct_cards
from betterdb.service.team.locating import team_location
from betterdb.service.team.routing import ask_both, distinct_hits, forward, without_sent
from betterdb.store.project_lookup import visibility_of
from betterdb.text.entities import entities_of

T = TypeVar("T")
RequestT = TypeVar("RequestT", TimelineRequest, NotesRequest)

_RECENT_MEMORIES = 300
_ENTITIES = 24


class Opened(Answer, frozen=True, kw_only=True):
    memory: Detail
    source: list[SourceTurn]
    can_share: bool
    """Only what is on a team's server can be shared."""


def has_team(context: Context) -> bool:
    return bool(context.team and context.team.projects)


def memory(context: Context, request: ById, owner: str) -> Opened:
    """Read a memory. One of the own store counts no use: walking down a list must not change ranks."""
    try:
        detail = reading.detail(context.store, request.id, owner)
    except NotFoundError:
        if not has_team(context):
            raise
        detail = forward(context, SHOW, request)
        return Opened(memory=detail, source=forward(context, SOURCE_TURNS, request), can_share=True)
    return Opened(memory=detail, source=browsing.turns_behind(context, request, owner), can_share=False)


def timeline(context: Context, request: TimelineRequest, owner: str) -> Timeline:
    """Merge the stores' days, as far back as both have listed them."""
    parts, notices = _in_project(context, TIMELINE, request, lambda: browsing.timeline(context, request, owner))
    earlier = max((part.earlier for part in parts if part.earlier), default=None)
    days = []
    for day in sorted({each.day for part in parts for each in part.days}, reverse=True):
        if earlier is None or day > earlier:
            same = [each for part in parts for each in part.days if each.day == day]
            cards = heapq.merge(*(each.conversations for each in same), key=lambda card: card.ended_at, reverse=True)
            is_cut = any(each.is_cut for each in same)
            days.append(TimelineDay(day=day, conversations=distinct_cards(list(cards)), is_cut=is_cut))
    return Timeline(days=days, earlier=earlier, notices=notices)


def notes(context: Context, request: NotesRequest, owner: str) -> Notes:
    parts, notices = _in_project(context, NOTES, request, lambda: browsing.notes(context, request, owner))
    return Notes(
        memories=distinct_hits(hit for part in parts for hit in part.memories),
        suggested=distinct_hits(hit for part in parts for hit in part.suggested),
        is_cut=any(part.is_cut for part in parts),
        notices=notices,
    )


def transcript(context: Context, request: ById, owner: str) -> Transcript:
    """Read a session. One that began before connecting has a part in each store."""
    if not has_team(context):
        return browsing.transcript(context, request, owner)
    parts, notices = ask_for_session(
        context,
        request.id,
        owner,
        lambda id: browsing.transcript(context, id, owner),
        lambda id: forward(context, TRANSCRIPT, id),
    )
    first, *others = parts
    known = {replace(turn, subagent=0) for turn in first.turns}
    more = [turn for part in others for turn in part.turns if replace(turn, subagent=0) not in known]
    cards = distinct_cards([card for part in parts for card in part.conversations])
    return replace(
        first,
        conversations=sorted(cards, key=lambda card: card.started_at),
        turns=list(heapq.merge(more, first.turns, key=lambda turn: turn.at_ms)),
        drawn=distinct_hits(hit for part in parts for hit in part.drawn),
        notices=notices,
    )


def entities(context: Context, request: ListRequest, owner: str) -> list[EntityInfo]:
    """List what the own store's latest memories name most often."""
    with contextlib.suppress(NotFoundError):  # a project that only the team's server has
        if visibility := visibility_of(context.store.catalog, request, owner, all_projects=request.all_projects):
            recent = context.store.memories.newest(visibility, KINDS, _RECENT_MEMORIES)
            named = Counter(entity for memory in recent for entity in entities_of(memory))
            return [EntityInfo(type=entity.type, name=entity.name) for entity, _ in named.most_common(_ENTITIES)]
    return []


def _in_project(
    context: Context, operation: Operation[RequestT, T], request: RequestT, own: Callable[[], T]
) -> tuple[list[T], list[str]]:
    """Return the answer of each store that keeps the project, and a notice if the server gave none."""
    team, location = context.team, None
    if team is None or not team.projects:
        return [own()], []
    if not (request.all_projects or (location := team_location(context, team, request.folder, request.project))):
        return [own()], []
    answers, fault = ask_both(own, lambda: forward(context, operation, request, location))
    return without_sent(context, answers), [f"What is on the team's server is left out. {fault}"] if fault else []
