"""What the viewer reads from one store. A team's server runs these for its members."""

from datetime import date

from betterdb.core import limits
from betterdb.core.errors import InputError
from betterdb.core.operations import viewer as operations
from betterdb.core.operations.base import ById
from betterdb.core.operations.viewer import (
    Given,
    GivenRequest,
    Notes,
    NotesRequest,
    SourceTurn,
    Timeline,
    TimelineRequest,
    Transcript,
)
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import LOCAL_OWNER, Filters, Memory, Visibility
from betterdb.guard.injected_words import find_injected
from betterdb.recall import reading
from betterdb.recall.brief import in_order
from betterdb.recall.facts import FACTS_READ, current_facts, precedence
from betterdb.recall.injectable import injectable_among
from betterdb.recall.timeline import timeline as list_days
from betterdb.recall.transcript import read_transcript, source_turns
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.handlers.facts import facts_in
from betterdb.store.keyword_schema import PUT_AWAY
from betterdb.store.project_lookup import visibility_of
from betterdb.store.session_lookup import find_session
from betterdb.text.typed_times import typed_period


@handles(operations.TIMELINE, "server")
def timeline(context: Context, request: TimelineRequest, owner: str) -> Timeline:
    store = context.store
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    if visibility is None:
        return Timeline(days=[])
    try:
        back_to = date.fromisoformat(request.back_to) if request.back_to else None
    except ValueError:
        raise InputError(f"There is no day {request.back_to}. Write one as 2026-03-05.") from None
    context.indexes.catch_up()
    _, until_ms = typed_period(None, request.until, store.clock())
    return list_days(store, context.indexes.keywords.reader(visibility), visibility, until_ms, back_to)


@handles(operations.TRANSCRIPT, "server")
def transcript(context: Context, request: ById, owner: str) -> Transcript:
    return read_transcript(context.store, find_session(context.store, request.id, owner))


@handles(operations.SOURCE_TURNS, "server")
def turns_behind(context: Context, request: ById, owner: str) -> list[SourceTurn]:
    """Turns are personal, even where a memory that quotes them is shared."""
    memory = reading.get_visible(context.store, request.id, owner)
    return source_turns(context.store, memory) if memory.owner == owner else []


@handles(operations.NOTES, "server")
def notes(context: Context, request: NotesRequest, owner: str) -> Notes:
    store = context.store
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    if request.which == "facts":
        return _facts(context, visibility, owner)
    if request.which == "archive":
        found = _put_away(context, visibility, owner)
    elif visibility is None:
        found = []
    elif request.which == "threads":
        found = in_order(reading.open_threads(store, visibility))
    else:
        stored = store.memories.newest(visibility, ["mistake" if request.which == "mistakes" else "doc"], FACTS_READ)
        found = injectable_among(store, stored)
    return Notes(memories=reading.hits(store, found[: limits.HITS]), is_cut=len(found) > limits.HITS)


def _facts(context: Context, visibility: Visibility | None, owner: str) -> Notes:
    """List the profile, the facts, and whatever else is pinned. Two projects that say the same each keep their fact."""
    store, is_all = context.store, visibility is not None and visibility.project is None
    listed = facts_in(context, None if is_all else visibility, owner)
    projects = {each.project for each in store.memories.partitions(visibility)} - {PROFILE_ID} if is_all else ()
    stored = [fact for each in sorted(projects) for fact in current_facts(store, Visibility(project=each, owner=owner))]
    pinned = [each for each in store.memories.pinned(visibility) if each.is_pinned_by_user] if visibility else []
    known = {hit.id for hit in (*listed.facts, *listed.suggested)}
    more = {each.id: each for each in (*pinned, *injectable_among(store, stored))}
    hits = reading.hits(store, sorted((each for each in more.values() if each.id not in known), key=precedence))
    return Notes(
        memories=[*listed.facts, *(hit for hit in hits if not more[hit.id].awaits_confirmation)],
        suggested=[*listed.suggested, *(hit for hit in hits if more[hit.id].awaits_confirmation)],
    )


def _put_away(context: Context, visibility: Visibility | None, owner: str) -> list[Memory]:
    """Return the notes that are archived, closed or replaced, and whatever else the user archived. The latest first."""
    context.indexes.catch_up()
    places = [visibility] if visibility else []
    places += [Visibility(project=PROFILE_ID)] if owner == LOCAL_OWNER else []
    readers = map(context.indexes.keywords.reader, places)
    ids = {each.id for reader in readers for each in reader.locate([[PUT_AWAY]], Filters(), limits.HITS + 1)}
    found = (each for each in reading.visible(context.store, sorted(ids), owner) if not each.is_current)
    return sorted(found, key=lambda each: -each.created_at_ms)


@handles(operations.GIVEN, "server")
def given(context: Context, request: GivenRequest, owner: str) -> Given:
    store = context.store
    reader = context.indexes.keywords.reader(Visibility(project=None, owner=owner))
    marks = [f"session:{id}" for id in request.sessions]
    located = reader.locate([marks], Filters(kinds=("summary",)), limits.HITS) if marks else []
    cards = reading.visible(store, [each.id for each in located], owner)
    return Given(
        memories={hit.id: hit for hit in reading.titled_hits(store, reading.visible(store, request.ids, owner), ())},
        quotes=find_injected(store, request, owner),
        titles={each.session_id: each.card.title for each in cards if each.card and each.owner == owner},
    )
