"""Finds and reads memories, for commands and, as compact text, for MCP tools."""

from collections.abc import Sequence
from pathlib import PurePath

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.kinds import KINDS
from betterdb.core.operations import search as operations
from betterdb.core.operations.base import ById, InProject, ToolAnswer
from betterdb.core.operations.conversations import PageRequest
from betterdb.core.operations.hits import Explanation, Hit, Listing
from betterdb.core.operations.search import Detail, ListRequest, SearchRequest, SearchResult
from betterdb.core.records import LOCAL_OWNER, Filters
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line, printable
from betterdb.core.times import day_of
from betterdb.git import locations
from betterdb.recall import reading, tool_answers
from betterdb.recall.brief import in_order
from betterdb.recall.floor import PLAUSIBLE
from betterdb.recall.ranking import Ranked
from betterdb.recall.search import Found, Query
from betterdb.recall.session_pages import read_session
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.problems import search_notices
from betterdb.store.project_lookup import visibility_of
from betterdb.store.session_lookup import find_session
from betterdb.text.typed_times import typed_period, typed_span
from betterdb.upkeep.use import note_use


@handles(operations.SEARCH)
def search(context: Context, request: SearchRequest, owner: str) -> SearchResult:
    found = find(context, request, owner)
    return SearchResult(hits=hits(context, found.ranked, explain=request.explain), notices=found.notices)


def find(context: Context, request: SearchRequest, owner: str) -> Found:
    """Run a search, and count a use of its best hit if that is relevant."""
    store = context.store
    if not printable(request.query).strip():
        raise InputError("The query is empty. Say what to look for.")
    as_of_ms = typed_span(request.as_of, store.clock())[1] if request.as_of else None
    filters = _filters(request, store.clock() if as_of_ms is None else as_of_ms)
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    if visibility is None:
        return Found([], ["This project has no memories yet. Try searching all projects."])
    if owner == LOCAL_OWNER and context.git_checks.catch_up(visibility.project):  # a server has no checkouts
        context.indexes.catch_up()
    query = Query(
        redact(request.query),
        visibility,
        request.limit,
        filters,
        as_of_ms,
        request.deep,
        archived=request.archived,
        related=request.related,
        with_later=True,
    )
    found = context.searcher.search(query)
    if found.ranked and found.ranked[0].relevant and as_of_ms is None:
        note_use(store, found.ranked[0].memory.id)
    # The queues hold everybody's items, so their counts are not for a team's members.
    pending = search_notices(context) if owner == LOCAL_OWNER else []
    unsaid = [each for each in pending if not any(each in notice for notice in found.notices)]
    return Found(found.ranked, found.notices + unsaid)


def hits(context: Context, ranked: Sequence[Ranked], *, explain: bool = False) -> list[Hit]:
    plain = reading.titled_hits(context.store, [each.memory for each in ranked], [each.score for each in ranked])
    if not explain:
        return plain
    return [replace(hit, explanation=_explanation(each, hit)) for hit, each in zip(plain, ranked, strict=True)]


def _explanation(ranked: Ranked, hit: Hit) -> Explanation:
    """Explain a score. A teammate's hit shows no uses, and so no factor for them."""
    return Explanation(
        adds={name: round(value, 4) for name, value in ranked.adds.items()},
        multiplies={name: round(value, 4) for name, value in ranked.multiplies.items() if name != "use" or hit.uses},
        relevance=round(ranked.relevance, 2),
    )


def _filters(request: SearchRequest, now_ms: int) -> Filters:
    since_ms, until_ms = typed_period(request.since, request.until, now_ms)
    return Filters(
        kinds=request.kinds,
        labels=request.tags,
        since_ms=since_ms,
        until_ms=until_ms,
        branch=request.branch,
        file=request.file and _stored_path(request.file, request),
        client=request.client,
    )


def _stored_path(path: str, request: InProject) -> str:
    """Return a path as it is stored: relative to its repository."""
    folder = request.project if request.project and PurePath(request.project).is_absolute() else request.folder
    return locations.relative(path, locations.locate(folder), folder) if PurePath(path).is_absolute() else path


@handles(operations.SHOW)
def show(context: Context, request: ById, owner: str) -> Detail:
    detail = reading.detail(context.store, request.id, owner)
    note_use(context.store, detail.id)
    return detail


@handles(operations.LIST)
def list_memories(context: Context, request: ListRequest, owner: str) -> Listing:
    store = context.store
    since_ms, until_ms = typed_period(request.since, request.until, store.clock())
    filters = Filters(kinds=(request.kind,) if request.kind else (), since_ms=since_ms, until_ms=until_ms)
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    if visibility is None:
        return Listing(memories=[])
    if filters.is_timed:
        context.indexes.catch_up()
        ids = context.indexes.keywords.reader(visibility).latest(filters, request.limit)
        memories = reading.visible(store, ids, owner)
    else:
        memories = store.memories.newest(visibility, filters.kinds or KINDS, request.limit)
    return Listing(memories=reading.hits(store, memories))


_WARNINGS_LISTED = 10


@handles(operations.SEARCH_CONTEXT)
def search_context(context: Context, request: SearchRequest, owner: str) -> ToolAnswer:
    found = find(context, request, owner)
    best = max((each.relevance for each in found.ranked), default=0.0)
    is_relevant = any(each.relevant for each in found.ranked)
    return describe_hits(context, hits(context, found.ranked), found.notices, relevance=best, is_relevant=is_relevant)


def describe_hits(
    context: Context, found: Sequence[Hit], notices: Sequence[str], *, relevance: float, is_relevant: bool
) -> ToolAnswer:
    """Write a search's answer for an agent. `relevance` is that of the best hit."""
    shown = found if relevance >= PLAUSIBLE else []
    if shown and not is_relevant:
        notices = ["Nothing in memory is clearly relevant; these are only the closest matches.", *notices]
    return tool_answers.assemble_hits(shown, notices, context.settings.token_budget)


@handles(operations.LIST_OPEN_THREADS)
def list_open_threads(context: Context, request: InProject, owner: str) -> ToolAnswer:
    """List open threads, and warnings too, as the TypeScript version does."""
    store = context.store
    visibility = visibility_of(store.catalog, request, owner)
    memories = (
        [
            *in_order(reading.open_threads(store, visibility)),
            *store.memories.newest(visibility, ["warning"], _WARNINGS_LISTED),
        ]
        if visibility
        else []
    )
    labels = {"warning": "Warning: "}
    threads = reading.hits(store, [memory for memory in memories if not memory.closed and not memory.replaced_by])
    lines = [
        f"- [ ] {labels.get(hit.kind, '')}{one_line(hit.text, 300)} ({day_of(hit.created_at)}, {hit.id})"
        for hit in threads
    ]
    text = tool_answers.assemble_lines(lines, context.settings.token_budget) or "There are no open threads."
    shown = [tool_answers.hit_data(hit, one_line(hit.text, 300)) for hit in threads if hit.id in text]
    return ToolAnswer(text, {"threads": shown})


@handles(operations.GET_MEMORY)
def get_memory(context: Context, request: PageRequest, owner: str) -> ToolAnswer:
    store, budget = context.store, context.settings.token_budget
    if reading.visible(store, [request.id], owner):
        return tool_answers.assemble_detail(show(context, request, owner), budget)
    return tool_answers.assemble_page(read_session(store, find_session(store, request.id, owner)), request.page, budget)
