"""Move data in and out: reading transcripts."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.cli.descriptions import describe_ingest, describe_learned
from betterdb.clients.table import known_clients
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.ingest import INGEST


def register(commands: Commands) -> None:
    parser = add_command(commands, "ingest", ingest, "ingest ~/.claude/projects --wait")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a transcript, or a folder of them")
    parser.add_argument("--project", metavar="NAME", help="file them under this project, not the folder they record")
    parser.add_argument("--wait", action="store_true", help="also wait for vectors and summaries")


def ingest(arguments: Arguments) -> None:
    """Read transcripts, and your agents' own memory files. Returns when their text is searchable."""
    result = ask(arguments, INGEST, client_folders={name: str(each.folder) for name, each in known_clients().items()})
    report(arguments, result, describe_ingest(result), *describe_learned(result), notices=result.notices)
    if result.errors:
        more = f" ({len(result.errors) - 1} more errors; --json lists them.)" if result.errors[1:] else ""
        raise BetterDBError(result.errors[0] + more)
