"""Lists facts, and takes the user's answer to a suggested one."""

from msgspec.structs import replace

from betterdb.core.operations import memories as operations
from betterdb.core.operations.base import ById, InProject
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.memories import Facts, RelatedFact, RelatedRequest
from betterdb.core.profile import PROFILE_ID, PROFILE_NAME
from betterdb.core.records import BY_REQUEST, LOCAL_OWNER, Memory, Visibility
from betterdb.core.strings import one_line
from betterdb.memories import confirming
from betterdb.recall import reading
from betterdb.recall.facts import current_facts, distinct, related_facts
from betterdb.recall.injectable import injectable_among
from betterdb.recall.profile import Recurring, profile_facts, recurring_facts
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.project_lookup import visibility_of

_RELATED = 5
_RELATED_CHARS = 300
_MEMBERS_EMBED_TIMEOUT_S = 0.05


@handles(operations.FACTS)
def facts(context: Context, request: InProject, owner: str) -> Facts:
    return facts_in(context, visibility_of(context.store.catalog, request, owner), owner)


def facts_in(context: Context, visibility: Visibility | None, owner: str) -> Facts:
    """List the profile and a project's facts. A team's server holds no profile."""
    store = context.store
    context.indexes.catch_up()
    profile = profile_facts(store, context.indexes) if owner == LOCAL_OWNER else []
    recurring = recurring_facts(store, profile) if owner == LOCAL_OWNER else []
    own = injectable_among(store, current_facts(store, visibility)) if visibility else []
    every = distinct([*profile, *own])
    return Facts(
        facts=reading.hits(store, [each for each in every if not each.awaits_confirmation]),
        suggested=[*map(_suggestion, recurring), *reading.hits(store, [e for e in every if e.awaits_confirmation])],
    )


def _suggestion(recurring: Recurring) -> Hit:
    projects = len({each.project for each in recurring.facts})
    hit = Hit.of(recurring.facts[0], PROFILE_NAME)
    return replace(hit, id=recurring.ids[0], marks=(f"said in {projects} projects, so suggested for your profile",))


def _recurring(context: Context, id: str, owner: str) -> Recurring | None:
    found = recurring_facts(context.store, []) if owner == LOCAL_OWNER else []
    return next((each for each in found if id in each.ids), None)


@handles(operations.CONFIRM_FACT)
def confirm(context: Context, request: ById, owner: str) -> Hit:
    if recurring := _recurring(context, request.id, owner):
        return changed_hit(context, confirming.add_to_profile(context.store, recurring))
    return changed_hit(context, confirming.confirm(context.store, request.id, owner))


@handles(operations.DISMISS_FACT)
def dismiss(context: Context, request: ById, owner: str) -> Hit:
    if recurring := _recurring(context, request.id, owner):
        confirming.mark_answered(context.store, recurring)
        return replace(_suggestion(recurring), archived=BY_REQUEST)
    return changed_hit(context, confirming.dismiss(context.store, request.id, owner))


def changed_hit(context: Context, memory: Memory) -> Hit:
    """Return a memory that was just changed, once searches see the change."""
    context.indexes.catch_up()
    return reading.hits(context.store, [memory])[0]


def related_in(context: Context, visibility: Visibility, text: str, timeout_s: float) -> list[RelatedFact]:
    """Return the current facts that a statement may replace."""
    if visibility.project == PROFILE_ID and not context.store.catalog.project(PROFILE_ID):
        return []
    found = related_facts(context.searcher, text, visibility, timeout_s)[:_RELATED]
    return [
        RelatedFact(id=each.id, text=one_line(each.text, _RELATED_CHARS), is_suggested=each.awaits_confirmation)
        for each in found
    ]


@handles(operations.RELATED_FACTS, "server")
def related_for_member(context: Context, request: RelatedRequest, owner: str) -> list[RelatedFact]:
    visibility = visibility_of(context.store.catalog, request, owner)
    return related_in(context, visibility, request.text, _MEMBERS_EMBED_TIMEOUT_S) if visibility else []
