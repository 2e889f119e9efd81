"""Look after the store: merging, summarizing and archiving."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.errors import InputError
from betterdb.core.operations.upkeep import JOBS, MAINTAIN, UNDO_UPKEEP, UPKEEP_LOG
from betterdb.core.strings import one_line
from betterdb.core.times import time_of

_RUNS_LISTED = 120


def register(commands: Commands) -> None:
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
    if arguments.log:
        answer = ask(arguments, UPKEEP_LOG, limit=_RUNS_LISTED)
    elif arguments.undo is not None:
        answer = ask(arguments, UNDO_UPKEEP, run=arguments.undo or None)
    else:
        answer = ask(arguments, MAINTAIN, jobs=arguments.job)
    lines = []
    for run in answer.runs:
        for action in () if arguments.log else run.actions:
            into = f" (into {action.others[0]})" if action.step == "merge" else ""
            lines.append(f"{action.step:9}  {action.id}  {one_line(answer.texts.get(action.id, ''), 70)}{into}")
        title = f"Run {run.id}{' (undone)' if run.undone else ''}" if run.id else "Preview (nothing was changed)"
        lines.append(f"{title}, {time_of(run.at)}, {' + '.join(run.jobs)}: {run.outcome}.")
    report(arguments, answer, "\n".join(lines) or "Upkeep has not run yet.")
