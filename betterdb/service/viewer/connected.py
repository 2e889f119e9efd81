"""The lists on a connected machine. A team's server hands out memories, but no whole conversations."""

import msgspec

from betterdb.core import limits
from betterdb.core.kinds import NOTE_KINDS, Kind
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.search import ListRequest
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here
from betterdb.service.viewer.lists import Timeline, TimelineEntry, TimelineRequest


def timeline(context: Context, request: TimelineRequest, owner: str) -> Timeline:
    """List summaries and notes. Each conversation's summary stands for it."""
    end = request.start + request.limit
    kinds: tuple[Kind, ...] = ("summary", *NOTE_KINDS)
    hits = [hit for kind in kinds for hit in _newest(context, request, kind, end + 1)]
    hits.sort(key=lambda hit: hit.created_at, reverse=True)
    return Timeline(entries=[TimelineEntry(memory=hit) for hit in hits[request.start : end]], has_more=len(hits) > end)


def threads(context: Context, request: ListRequest, owner: str) -> Listing:
    return Listing(memories=[hit for hit in _newest(context, request, "thread", request.limit) if not hit.closed])


def _newest(context: Context, request: TimelineRequest | ListRequest, kind: Kind, most: int) -> list[Hit]:
    where = {"folder": request.folder, "project": request.project, "all_projects": request.all_projects}
    answer = run_here(context, "list", where | {"kind": kind, "limit": min(most, limits.HITS)})
    return msgspec.json.decode(msgspec.json.encode(answer), type=Listing).memories
