"""Move data in and out: export and import."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.backup import EXPORT, IMPORT


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", export, "export backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="JSON Lines, or Markdown for reading if it ends in .md")
    parser = add_command(commands, "import", import_, "import backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="an export, or the redis:// address of a TypeScript store")


def export(arguments: Arguments) -> None:
    """Write everything to a file."""
    result = ask(arguments, EXPORT)
    report(arguments, result, f"Exported to {arguments.file}. Memories: {result.memories}, turns: {result.turns}.")


def import_(arguments: Arguments) -> None:
    """Merge an export, or a store of the TypeScript version, into this one. Nothing is stored twice."""
    result = ask(arguments, IMPORT)
    report(arguments, result, f"New memories: {result.memories}, new turns: {result.turns}.")
    if result.errors:
        more = " (--json lists more errors.)" if result.errors[1:] else ""
        raise BetterDBError(result.errors[0] + more)
