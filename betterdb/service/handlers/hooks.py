"""The operations by which a user sees and steers what the hooks do."""

import contextlib
from pathlib import Path

from betterdb.core.errors import InputError, StoreUnavailableError
from betterdb.core.operations import hooks as operations
from betterdb.core.operations.hooks import (
    Brief,
    BriefRequest,
    ContextItem,
    Recalled,
    RecallRequest,
    Switched,
    SwitchRequest,
)
from betterdb.core.records import LOCAL_OWNER
from betterdb.core.strings import count_tokens
from betterdb.git import locations
from betterdb.git.changed_files import changed_on_main_branch
from betterdb.git.repository import branch_at
from betterdb.ingest.switches import Reach
from betterdb.memories.forget import pending
from betterdb.recall.brief import brief as brief_items
from betterdb.recall.brief import fit_brief
from betterdb.recall.injection import wrap
from betterdb.service.background.memory_files import follow_memory_files
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.already_loaded import without_loaded
from betterdb.service.hooks.profile_items import with_profile
from betterdb.service.problems import switched_off
from betterdb.store.project_lookup import existing_project, visibility_of


@handles(operations.BRIEF)
def brief(context: Context, request: BriefRequest, owner: str) -> Brief:
    visibility = visibility_of(context.store.catalog, request, owner)
    is_off = not request.project and context.switches.is_off(locations.locate(request.folder), request.folder, "")
    branch, changed = request.branch, request.changed_files
    if branch is None:
        branch, changed = branch_at(Path(request.folder)), changed_on_main_branch(Path(request.folder))
    if is_off:
        return Brief(text="", tokens=0)
    items = brief_items(context.store, visibility, branch, changed_files=changed) if visibility else []
    project = context.store.catalog.project(visibility.project or "") if visibility and request.project else None
    return written_brief(context, items, owner, project.path if project else request.folder)


def written_brief(context: Context, items: list[ContextItem], owner: str, folder: str = "") -> Brief:
    """Write a project's brief. On the user's own machine, their profile opens it."""
    if owner == LOCAL_OWNER:
        items = with_profile(context, RecallRequest(folder="/", wants_brief=True), Recalled(items, [])).brief
        items = context.not_useful.filter_unprompted(without_loaded(items, "", folder))
    text = wrap(fit_brief(items))
    return Brief(text=text, tokens=count_tokens(text))


@handles(operations.SWITCH)
def switch(context: Context, request: SwitchRequest, owner: str) -> Switched:
    reach, value, remote = _target(context, request)
    # Whatever was said until now is read under the old setting.
    context.watcher.sweep()
    follow_memory_files(context)
    if request.on:
        _withhold_waiting_items(context)
        context.switches.turn_on(reach, value)
    else:
        context.switches.turn_off(reach, value, remote=remote)
    context.publish_switches()
    context.drop_cached_briefs()
    return Switched(off=switched_off(context))


def _withhold_waiting_items(context: Context) -> None:
    """Deal with what was pushed while memory was off. It may have no time, to show that once memory is on again."""
    with contextlib.suppress(StoreUnavailableError):
        pending_filter = pending.filter_for_switches(context.store)
        for each in pending.find_pending(context.store, context.home.folder("spool"), pending_filter):
            pending.store_or_strip(context.store, each, pending_filter)


def _target(context: Context, request: SwitchRequest) -> tuple[Reach, str, str]:
    if request.everything:
        return "everything", "", ""
    if request.pattern:
        return "pattern", request.pattern, ""
    folder = Path(request.folder, request.project or "")
    if request.project and not folder.is_dir():
        project = existing_project(context.store.catalog, request.folder, request.project)
        if not project.path:
            raise InputError(f"The project {project.name} has no folder, so nothing is captured for it.")
        return "project", project.path, project.remote
    location = locations.locate(str(folder))
    return "project", location.path, location.remote
