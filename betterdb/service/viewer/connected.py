"""The lists on a connected machine, from both stores. A team's server hands out memories, but no conversations."""

import contextlib

from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.errors import NotFoundError
from betterdb.core.kinds import NOTE_KINDS, Kind
from betterdb.core.operations.base import ById
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.search import LIST, SHOW, ListRequest
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.team.locating import team_location
from betterdb.service.team.routing import ask_both, connected_team, forward
from betterdb.service.viewer import lists
from betterdb.service.viewer.lists import Timeline, TimelineEntry, TimelineRequest


def show(context: Context, request: ById, owner: str) -> object:
    with contextlib.suppress(NotFoundError):
        return reading.detail(context.store, request.id, owner)
    return forward(context, SHOW, request)


def timeline(context: Context, request: TimelineRequest, owner: str) -> Timeline:
    """List the own store's entries, and the server's summaries and notes. A summary stands for its conversation."""
    end = request.start + request.limit
    kinds: tuple[Kind, ...] = ("summary", *NOTE_KINDS)
    parts, _ = ask_both(
        lambda: lists.timeline(context, replace(request, start=0, limit=end + 1), owner).entries,
        lambda: [TimelineEntry(memory=hit) for hit in _on_server(context, request, kinds, end + 1)],
    )
    entries = sorted((entry for part in parts for entry in part), key=_time, reverse=True)
    return Timeline(entries=entries[request.start : end], has_more=len(entries) > end)


def threads(context: Context, request: ListRequest, owner: str) -> Listing:
    parts, _ = ask_both(
        lambda: lists.threads(context, request, owner).memories,
        lambda: _on_server(context, request, ("thread",), request.limit),
    )
    return Listing(memories=[hit for part in parts for hit in part if not hit.closed][: request.limit])


def _time(entry: TimelineEntry) -> str:
    if entry.conversation:
        return entry.conversation.at
    return entry.memory.created_at if entry.memory else ""


def _on_server(
    context: Context, request: TimelineRequest | ListRequest, kinds: tuple[Kind, ...], most: int
) -> list[Hit]:
    location = None
    if not request.all_projects:
        location = team_location(context, connected_team(context), request.folder, request.project)
        if location is None:
            return []
    asks = (ListRequest(folder="/", kind=kind, limit=min(most, limits.HITS)) for kind in kinds)
    return [hit for each in asks for hit in forward(context, LIST, each, location).memories]
