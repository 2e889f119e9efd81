"""Fetches the brief and a prompt's memories: from this machine's store, or from the team's server."""

from pathlib import Path

from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.ids import derive_id
from betterdb.core.operations.hooks import RECALL, ContextItem, Recalled, RecallRequest
from betterdb.core.records import LOCAL_OWNER, ProjectLocation, Visibility
from betterdb.git.changed_files import changed_on_main_branch
from betterdb.git.repository import branch_at
from betterdb.recall.at_prompt import for_prompt
from betterdb.recall.brief import brief, fit_brief
from betterdb.recall.choosing import InHand
from betterdb.recall.injection import PROBLEM_NOTICE
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.profile_items import with_profile
from betterdb.service.hooks.sessions import Session
from betterdb.store.project_lookup import visibility_of
from betterdb.store.read_once import read_once

PROGRAM = "python"
"""The client of a session that asks through `MemoryStore.context`. No relay waits for it."""

_PROGRAM_TIMEOUT_S = 10
_SERVER_TIMEOUT_S = 0.55
"""Short of the relay's deadline, so that it can still be told of an outage."""


def recall_at(
    context: Context,
    location: ProjectLocation,
    folder: str,
    session: Session | None = None,
    *,
    wants_brief: bool,
    prompt: str = "",
) -> Recalled:
    request = RecallRequest(
        folder="/",
        branch=branch_at(Path(folder)),
        changed_files=changed_on_main_branch(Path(folder)) if wants_brief else (),
        wants_brief=wants_brief,
        prompt=prompt[: limits.QUERY_CHARS],
    )
    if session:
        request = replace(
            request,
            session_id=session.id,
            client=session.client,
            prompts=session.prompts,
            shown=frozenset(session.shown if prompt else ()),
            compacted_at_ms=session.compacted_at_ms,
        )
    if team := context.team_for(location):
        timeout_s = _PROGRAM_TIMEOUT_S if request.client == PROGRAM else _SERVER_TIMEOUT_S
        recalled = team.call(RECALL, request, location=location, timeout_s=timeout_s)
    else:
        context.open()
        project = context.store.catalog.find(location)
        recalled = _recall(context, project and Visibility(project=project.pk, owner=LOCAL_OWNER), request)
    recalled = with_profile(context, request, recalled)
    notices = [
        ContextItem(
            f"team:{derive_id(problem)}", f"{PROBLEM_NOTICE} {problem}", "a fault of the team", is_history=False
        )
        for problem in (context.team_problems()[:1] if wants_brief else ())
    ]
    at_prompt = context.not_useful.filter_at_prompt(context.store.turns, recalled.for_prompt, prompt)
    return Recalled([*notices, *context.not_useful.filter_unprompted(recalled.brief)], at_prompt)


@handles(RECALL, "server")
def recall(context: Context, request: RecallRequest, owner: str) -> Recalled:
    return _recall(context, visibility_of(context.store.catalog, request, owner), request)


def _recall(context: Context, visibility: Visibility | None, request: RecallRequest) -> Recalled:
    if visibility is None:
        return Recalled([], [])
    opening = []
    if request.wants_brief:
        opening = brief(read_once(context.store), visibility, request.branch, request.session_id, request.changed_files)
    if not request.prompt:
        return Recalled(opening, [])
    shown = request.shown.union(*(item.keys for item in fit_brief(opening)))
    in_hand = InHand(
        request.session_id, request.branch, request.prompts, shown, request.compacted_at_ms, request.client
    )
    keywords = context.indexes.keywords
    return Recalled(opening, for_prompt(context.searcher, keywords, request.prompt, visibility, in_hand))
