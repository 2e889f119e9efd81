"""Find and read: listing and handing off conversations."""

from betterdb.cli.common import Arguments, Commands, add_command, add_period, add_project, ask, number_between, report
from betterdb.core import limits
from betterdb.core.operations.conversations import CONVERSATIONS, HANDOFF, LISTED, LISTED_IN_PERIOD
from betterdb.text import card_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "conversations", conversations, "conversations --all --since 'this week'")
    parser.add_argument("query", nargs="*", metavar="QUERY")
    add_project(parser, or_all=True)
    add_period(parser, "conversations that were active")
    parser.add_argument("--branch", metavar="NAME", help="only conversations on this branch")
    parser.add_argument(
        "--limit",
        type=number_between(int, 1, limits.HITS),
        metavar="N",
        help=f"at most N (default: {LISTED}, or {LISTED_IN_PERIOD} with --since and no query)",
    )

    parser = add_command(commands, "handoff", handoff, "handoff 3f2b8c1e")
    parser.add_argument("session_id", nargs="?", metavar="SESSION_ID", help="default: this project's latest")
    add_project(parser)


def conversations(arguments: Arguments) -> None:
    """List conversations and what came of them. The latest come first, or the best for a query."""
    found = ask(arguments, CONVERSATIONS, query=" ".join(arguments.query))
    nothing = "No conversations found." + ("" if arguments.all_projects else " --all looks in every project.")
    more = ["There are more. Raise --limit to see them."] if found.has_more else []
    text = "\n\n".join(map(card_lines.in_list, found.conversations))
    report(arguments, found, text or nothing, notices=[*found.notices, *more])


def handoff(arguments: Arguments) -> None:
    """Print what another agent needs to carry a conversation's work on."""
    result = ask(arguments, HANDOFF)
    report(arguments, result, result.text, notices=result.notices)
