"""Save and change: forgetting."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, confirm, remark, report, say
from betterdb.cli.descriptions import describe_row
from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.forget import FORGET, ForgetResult
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home

_CONDITIONS = {
    "project": ("NAME", "only this project (default: every project)"),
    "conversation": ("ID", "only the conversation with this session id, and its subagents"),
    "since": ("DATE", "only what was said from then on: 2026-03-05 or 2026-03-05T10:00, in your time zone"),
    "until": ("DATE", "only what was said up to then"),
    "matching": ("TEXT", "only what holds these whole words, in any case"),
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "forget", forget, 'forget --matching "Project Heron" --since 2026-03-01')
    parser.add_argument("ids", nargs="*", metavar="ID")
    for name, (metavar, text) in _CONDITIONS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=text)
    parser.add_argument("--yes", action="store_true", help="do not show a preview and ask first")


def forget(arguments: Arguments) -> None:
    """Remove memories for good. Importing their transcript again does not bring them back.

    Give ids, or conditions that must all hold.
    """
    if bool(arguments.ids) == any(getattr(arguments, name) is not None for name in _CONDITIONS):
        arguments.usage_error(f"give either ids, or some of {', '.join(f'--{name}' for name in _CONDITIONS)}")
    service = Connection(Home.from_environment(), remark)
    result = ask(arguments, FORGET, service, confirmed=arguments.yes)
    if _counts(result) and not arguments.yes:
        if not arguments.json:
            say("\n".join(_preview(result)))
        if not confirm("Forget for good?"):
            report(arguments, result)
            raise InputError("Nothing was removed. Add --yes to forget these memories.")
        result = ask(arguments, FORGET, service, confirmed=True)
    lines = [f"Forgotten: {_counts(result)}."] if _counts(result) else []
    report(arguments, result, *lines, notices=result.notices if lines else ())
    if result.missing:
        raise NotFoundError(f"Nothing was removed for {', '.join(result.missing)}: no such memory. Check the id.")
    if not _counts(result):
        raise NotFoundError("Nothing was removed: nothing matches. Check the conditions.")


def _preview(result: ForgetResult) -> list[str]:
    lines = [describe_row(hit) for hit in result.matched]
    if result.shortened:
        lines += ["These stay, and lose only the forgotten words:", *map(describe_row, result.shortened)]
    if result.labels:
        lines += ["These branch names and marks are taken off what stays:", *result.labels]
    return [*lines, *result.notices, f"To forget: {_counts(result)}."]


def _counts(result: ForgetResult) -> str:
    counts = [
        (result.memories, "memory", "memories"),
        (result.turns, "turn", "turns"),
        (result.queued, "queued item", "queued items"),
        (len(result.labels), "branch name or mark", "branch names or marks"),
    ]
    return ", ".join(f"{count} {one if count == 1 else many}" for count, one, many in counts if count)
