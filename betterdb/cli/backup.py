"""Commands that export and import."""

from betterdb.cli.common import Arguments, Commands, add_command, connect, here, printed_json, say
from betterdb.cli.progress import progress_bar
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.backup import EXPORT, IMPORT, Transferred, TransferRequest
from betterdb.core.operations.base import Operation


def register(commands: Commands) -> None:
    parser = add_command(commands, "export", export, "export backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="JSON Lines, or Markdown for reading if it ends in .md")
    parser = add_command(commands, "import", import_, "import backup.jsonl")
    parser.add_argument("file", metavar="FILE", help="an export, or the redis:// address of a TypeScript store")


def export(arguments: Arguments) -> None:
    """Write everything to a file."""
    result = _transfer(EXPORT, arguments.file)
    if not printed_json(arguments, result):
        say(f"Exported to {arguments.file}. Memories: {result.memories}, turns: {result.turns}.")


def import_(arguments: Arguments) -> None:
    """Merge an export, or a store of the TypeScript version, into this one. Nothing is stored twice."""
    result = _transfer(IMPORT, arguments.file)
    if not printed_json(arguments, result):
        say(f"New memories: {result.memories}, new turns: {result.turns}.")
    if result.errors:
        raise BetterDBError(result.errors[0] + " (--json lists more errors.)" * bool(result.errors[1:]))


def _transfer(operation: Operation[TransferRequest, Transferred], file: str) -> Transferred:
    with progress_bar() as on_progress:
        return connect().call(operation, TransferRequest(folder=here(), file=file), on_progress)
