"""The command that forgets."""

from msgspec.structs import replace

from betterdb.cli.common import Arguments, Commands, add_command, confirm, connect, here, printed_json, remark, say
from betterdb.cli.memories import describe_row
from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.forget import FORGET, ForgetRequest, ForgetResult

_CONDITIONS = {
    "project": ("NAME", "only this project (default: every project)"),
    "conversation": ("ID", "only the conversation with this session id, and its subagents"),
    "since": ("DATE", "only what was said from then on: 2026-03-05, or a time, which is UTC unless it has a zone"),
    "until": ("DATE", "only what was said up to then"),
    "matching": ("TEXT", "only what holds this text, in any case"),
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "forget", forget, 'forget --matching "Project Heron" --since 2026-03-01')
    parser.add_argument("ids", nargs="*", metavar="ID")
    for name, (metavar, text) in _CONDITIONS.items():
        parser.add_argument(f"--{name}", metavar=metavar, help=text)
    parser.add_argument("--yes", action="store_true", help="do not show a preview and ask first")
    parser.set_defaults(wrong_usage=parser.error)


def forget(arguments: Arguments) -> None:
    """Remove memories for good. Importing their transcript again does not bring them back.

    Give ids, or conditions that must all hold.
    """
    conditions = {name: value for name in _CONDITIONS if (value := getattr(arguments, name)) is not None}
    if bool(arguments.ids) == bool(conditions):
        arguments.wrong_usage(f"give either ids, or some of {', '.join(f'--{name}' for name in _CONDITIONS)}")
    connection = connect()
    request = ForgetRequest(ids=tuple(arguments.ids), folder=here(), confirmed=arguments.yes, **conditions)
    result = connection.call(FORGET, request)
    if _counts(result) and not arguments.yes:
        if not arguments.json:
            more = ["…"] * (result.memories > len(result.matched))
            say("\n".join([*map(describe_row, result.matched), *more, f"To forget: {_counts(result)}."]))
        if not confirm("Forget for good?"):
            printed_json(arguments, result)
            raise InputError("Nothing was removed. Add --yes to forget these memories.")
        result = connection.call(FORGET, replace(request, confirmed=True))
    if not printed_json(arguments, result) and _counts(result):
        say(f"Forgotten: {_counts(result)}.")
        for notice in result.notices:
            remark(notice)
    if result.missing:
        raise NotFoundError(f"Nothing was removed for {', '.join(result.missing)}: no such memory. Check the id.")
    if not _counts(result):
        raise NotFoundError("Nothing was removed: nothing matches. Check the conditions.")


def _counts(result: ForgetResult) -> str:
    counts = [
        (result.memories, "memory", "memories"),
        (result.turns, "turn", "turns"),
        (result.queued, "queued item", "queued items"),
    ]
    return ", ".join(f"{count} {one if count == 1 else many}" for count, one, many in counts if count)
