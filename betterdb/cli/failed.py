"""Run and check the service: the items that were set aside."""

from betterdb.cli.common import Arguments, Commands, add_command, add_limit, ask, report
from betterdb.cli.descriptions import describe_failed
from betterdb.core.operations.failed import FAILED, FailedItems


def register(commands: Commands) -> None:
    parser = add_command(commands, "failed", failed, "failed 3f2b8c1e --replay")
    parser.add_argument("id", nargs="?", metavar="ID", help="show this item; the start of its id will do")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--replay", action="store_true", help="try it again, or all items if no ID is given")
    action.add_argument("--discard", action="store_true", help="give it up for good")
    add_limit(parser, 50)


def failed(arguments: Arguments) -> None:
    """List what was set aside, and why. Show, replay or discard one item by its id."""
    if arguments.discard and arguments.id is None:
        arguments.usage_error("--discard needs an ID")
    answer = ask(arguments, FAILED)
    left_out = answer.total - len(answer.items) if answer.outcome == "listed" else 0
    report(arguments, answer, *_lines(answer), notices=[f"{left_out} more are not shown."] if left_out else [])


def _lines(answer: FailedItems) -> list[str]:
    if not answer.total:
        return ["Nothing is set aside."]
    if answer.outcome != "listed":
        return [f"Items {'queued again' if answer.outcome == 'replayed' else 'discarded'}: {answer.total}."]
    texts = dict.fromkeys(f"\n{item.text}" for item in answer.items if item.text)
    return [*map(describe_failed, answer.items), *texts]
