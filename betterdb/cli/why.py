"""Find and read: the conversations behind code."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.operations.why import WHY
from betterdb.text.why_report import report_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "why", why, "why src/cart.py:42")
    parser.add_argument("target", metavar="TARGET", help="FILE, FILE:LINE, a commit, '#NUMBER' or its address")


def why(arguments: Arguments) -> None:
    """Show the conversations behind a line, a file, a commit, an issue or a pull request.

    Each comes with how sure the match is, and the reasons that were given there.
    """
    answer = ask(arguments, WHY)
    report(arguments, answer, *report_lines(answer), notices=answer.notices)
