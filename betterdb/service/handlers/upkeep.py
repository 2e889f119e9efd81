"""Runs, undoes and lists upkeep."""

from collections.abc import Sequence

from betterdb.core.operations import upkeep as operations
from betterdb.core.operations.base import Latest, ToolAnswer
from betterdb.core.operations.upkeep import JOBS, MaintainRequest, UndoRequest, UpkeepReport, UpkeepRun
from betterdb.core.records import Memory, Visibility
from betterdb.core.strings import one_line
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.project_lookup import existing_project
from betterdb.upkeep import runs

_START_CHARS = 100


@handles(operations.MAINTAIN)
def maintain(context: Context, request: MaintainRequest, owner: str) -> UpkeepReport:
    store = context.store
    project = existing_project(store.catalog, request.folder, request.project).pk if request.project else None
    visibility, jobs = Visibility(project=project, owner=owner), request.jobs or JOBS
    if request.dry_run:
        run, digests = runs.preview(store, visibility, jobs, context.indexes)
        return _report(context, run, owner, digests)
    run = runs.carry_out(store, visibility, jobs, context.models.chat, context.indexes)
    context.indexes.catch_up()
    return _report(context, run, owner)


@handles(operations.UNDO_UPKEEP)
def undo(context: Context, request: UndoRequest, owner: str) -> UpkeepReport:
    run = runs.undo(context.store, owner, request.run)
    context.indexes.catch_up()
    return _report(context, run, owner)


@handles(operations.UPKEEP_LOG)
def log(context: Context, request: Latest, owner: str) -> UpkeepReport:
    return UpkeepReport(runs=context.store.runs.latest(owner, request.limit), texts={})


@handles(operations.RUN_MAINTENANCE)
def run_maintenance(context: Context, request: MaintainRequest, owner: str) -> ToolAnswer:
    run = maintain(context, request, owner).runs[0]
    if request.dry_run:
        return ToolAnswer(f"Preview; nothing was changed. A run would bring: {run.outcome}.", {"outcome": run.outcome})
    text = f"Done: {run.outcome}. Nothing was deleted, and `betterdb maintain --undo {run.id}` takes it back."
    return ToolAnswer(text, {"outcome": run.outcome, "runs": [run.id]})


def _report(context: Context, run: UpkeepRun, owner: str, unstored: Sequence[Memory] = ()) -> UpkeepReport:
    named = reading.visible(context.store, [action.id for action in run.actions], owner)
    return UpkeepReport(runs=[run], texts={each.id: one_line(each.text, _START_CHARS) for each in (*named, *unstored)})
