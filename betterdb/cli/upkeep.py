"""Commands that move memories between the tiers, and run upkeep."""

from typing import Any

from betterdb.cli.common import Arguments, Commands, add_command, add_project, connect, here, printed_json, say
from betterdb.core.errors import InputError
from betterdb.core.operations.base import ById, InProject, Latest, Operation, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.memories import ARCHIVE, PIN, PINNED, RESTORE, UNPIN, PinRequest
from betterdb.core.operations.upkeep import (
    JOBS,
    MAINTAIN,
    UNDO_UPKEEP,
    UPKEEP_LOG,
    MaintainRequest,
    UndoRequest,
    UpkeepReport,
)
from betterdb.core.strings import one_line

_RUNS_LISTED = 120


def register(commands: Commands) -> None:
    parser = add_command(commands, "pin", pin, 'pin 3f2b8c1e5a474d09 --reason "cost us a weekend"')
    parser.add_argument("id", nargs="?", metavar="ID")
    parser.add_argument("--reason", metavar="TEXT", help="why it is pinned")
    add_project(parser)
    for run in (unpin, archive, restore):
        add_command(commands, run.__name__, run, f"{run.__name__} 3f2b8c1e5a474d09").add_argument("id", metavar="ID")

    parser = add_command(commands, "maintain", maintain, "maintain --dry-run")
    parser.add_argument("--job", action="append", default=[], choices=JOBS, help="may be repeated (default: all)")
    parser.add_argument("--project", metavar="NAME", help="a project's name or folder (default: every project)")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--dry-run", action="store_true", help="show what would be done, and change nothing")
    mode.add_argument("--undo", nargs="?", const="", metavar="RUN", help="take a run back (default: the latest)")
    mode.add_argument("--log", action="store_true", help="list the latest runs")


def maintain(arguments: Arguments) -> None:
    """Run upkeep now. It also runs by itself, and never deletes.

    nightly: merge near-duplicates, and promote what is used
    weekly: summarize by topic, distil what recurs, and archive what is unused for 90 days
    monthly: repair the indexes, and move what is unused for 180 days out of the vector index
    """
    if (arguments.log or arguments.undo is not None) and (arguments.job or arguments.project):
        raise InputError("--log and --undo are about whole runs. Leave out --job and --project.")
    operation: Operation[Any, UpkeepReport]
    request: Any
    if arguments.log:
        operation, request = UPKEEP_LOG, Latest(limit=_RUNS_LISTED)
    elif arguments.undo is not None:
        operation, request = UNDO_UPKEEP, UndoRequest(run=arguments.undo or None)
    else:
        operation = MAINTAIN
        request = MaintainRequest(
            folder=here(), project=arguments.project, jobs=tuple(arguments.job), dry_run=arguments.dry_run
        )
    report = connect().call(operation, request)
    if printed_json(arguments, report):
        return
    for run in report.runs:
        for action in () if arguments.log else run.actions:
            into = f" (into {action.others[0]})" if action.step == "merge" else ""
            say(f"{action.step:9}  {action.id}  {one_line(report.texts.get(action.id, ''), 70)}{into}")
        title = f"Run {run.id}{' (undone)' * run.undone}" if run.id else "Preview (nothing was changed)"
        say(f"{title}, {run.at}, {' + '.join(run.jobs)}: {run.outcome}.")
    if not report.runs:
        say("Upkeep has not run yet.")


def pin(arguments: Arguments) -> None:
    """Pin a memory: it opens each brief, and never ages.

    With no ID, list the project's pinned memories.
    """
    if arguments.id is not None:
        _move(arguments, PIN, PinRequest(id=arguments.id, reason=arguments.reason or None), "is pinned")
        return
    if arguments.reason:
        raise InputError("--reason needs the ID of the memory to pin.")
    listing = connect().call(PINNED, InProject(folder=here(), project=arguments.project))
    if not printed_json(arguments, listing):
        rows = (f"{hit.id}  {one_line(hit.text, 80)}  ({hit.pinned})" for hit in listing.memories)
        say("\n".join(rows) or "Nothing is pinned here.")


def unpin(arguments: Arguments) -> None:
    """Take a memory's pin away."""
    _move(arguments, UNPIN, ById(id=arguments.id), "is not pinned")


def archive(arguments: Arguments) -> None:
    """Put a memory into the archive. It is not injected, and can be restored."""
    _move(arguments, ARCHIVE, ById(id=arguments.id), "is in the archive")


def restore(arguments: Arguments) -> None:
    """Bring a memory back from the archive."""
    _move(arguments, RESTORE, ById(id=arguments.id), "is out of the archive")


def _move(arguments: Arguments, operation: Operation[Any, Hit], request: Request, outcome: str) -> None:
    hit = connect().call(operation, request)
    if not printed_json(arguments, hit):
        say(f"{hit.id} {outcome}: {one_line(hit.text, 80)}")
