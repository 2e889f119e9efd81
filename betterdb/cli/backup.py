"""Move data in and out: export and import."""

from msgspec.structs import replace

from betterdb.cli.common import Arguments, Commands, add_command, ask, confirm, remark, report
from betterdb.cli.sending import describe_sent
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.operations.backup import EXPORT, IMPORT
from betterdb.core.operations.send_history import SentHistory


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", export, "export backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="JSON Lines, or Markdown for reading if it ends in .md")
    parser.add_argument("--force", action="store_true", help="replace the file, whatever it holds")
    parser = add_command(commands, "import", import_, "import backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="an export, or the redis:// address of a TypeScript store")
    parser.add_argument("--yes", action="store_true", help="remove what the export has forgotten, without asking")


def export(arguments: Arguments) -> None:
    """Write everything to a file.

    An earlier export is replaced if nothing but what you forgot is lost by that. Any other file is asked about.
    """
    result = ask(arguments, EXPORT)
    if result.unconfirmed and confirm(f"{result.unconfirmed.summary} Replace it?"):
        result = ask(arguments, EXPORT, confirms=result.unconfirmed.id)
    if result.unconfirmed:
        raise InputError(f"Nothing was written. {result.unconfirmed.summary} Name another file, or add --force.")
    report(arguments, result, f"Exported to {arguments.file}. Memories: {result.memories}, turns: {result.turns}.")


def import_(arguments: Arguments) -> None:
    """Merge an export, or a store of the TypeScript version, into this one. Nothing is stored twice.

    What is here, and was forgotten where the export comes from, is listed and removed only if you agree.
    On a connected machine, what belongs to the chosen projects then goes on to the team's server.
    """
    result = ask(arguments, IMPORT, force=arguments.yes)
    if loss := result.unconfirmed:
        remark("\n".join([loss.summary, *loss.items]))
        if confirm("Forget that here too, for good?"):
            again = ask(arguments, IMPORT, confirms=loss.id)
            result = replace(
                again, memories=result.memories, turns=result.turns, notices=result.notices + again.notices
            )
    lines = [f"New memories: {result.memories}, new turns: {result.turns}."]
    if result.removed_memories or result.removed_turns:
        lines.append(f"Removed memories: {result.removed_memories}, turns with text removed: {result.removed_turns}.")
    if result.unconfirmed:
        lines.append("Nothing was removed: what the export has forgotten is kept. To remove it, import with --yes.")
    sent = result.sent or SentHistory()
    if sent.projects:
        lines.append(describe_sent(sent))
    report(arguments, result, *lines, notices=[*result.notices, *sent.notices])
    if result.errors:
        more = " (--json lists more errors.)" if result.errors[1:] else ""
        raise BetterDBError(result.errors[0] + more)
