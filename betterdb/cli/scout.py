"""Find and read: code, by meaning."""

from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, add_limit, ask, report
from betterdb.core.operations.scout import SCOUT
from betterdb.text.scout_report import report_lines

_SNIPPET_LINES = 6


def register(commands: Commands) -> None:
    parser = add_command(commands, "scout", scout, "scout 'where do we retry with backoff?'")
    parser.add_argument("query", nargs="+", metavar="QUERY")
    asking = parser.add_mutually_exclusive_group()
    asking.add_argument("--explain", action="store_true", help="have the chat model say how the hits fit together")
    asking.add_argument("--file", metavar="PATH", help="have the chat model answer the question from this file")
    parser.add_argument("--wait", action="store_true", help="wait until all the code has its vectors")
    add_limit(parser, 5)


def scout(arguments: Arguments) -> None:
    """Find code in this repository by meaning and by keyword, with the conversations behind it.

    The first search builds an index, and keywords answer until its vectors are made.
    """
    answer = ask(arguments, SCOUT, query=" ".join(arguments.query))
    report(arguments, answer, *report_lines(answer, str(Path.cwd()), _SNIPPET_LINES), notices=answer.notices)
