"""What the commands share: their parsers' shape, and how they talk to the user."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import TypeAlias

import msgspec

from betterdb.cli.progress import progress_bar, showing_downloads
from betterdb.core import limits
from betterdb.core.operations.base import AnswerT, Operation, RequestT
from betterdb.core.strings import printable
from betterdb.frontends.connection import Connection
from betterdb.frontends.requests import build_request
from betterdb.host.home import Home

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"
Arguments = argparse.Namespace


def add_command(
    commands: Commands, name: str, run: Callable[[Arguments], None], example: str, *, json: bool = True
) -> argparse.ArgumentParser:
    """Add a command that calls `run`, and return its parser. Its help is the docstring of `run`, and the example."""
    text = "\n".join(line.strip() for line in (run.__doc__ or "").splitlines())
    parser = commands.add_parser(
        name,
        help=text.partition("\n")[0],
        description=text,
        epilog=f"example:\n  betterdb {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run_command=run, usage_error=parser.error)
    if json:
        parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")
    return parser


def add_project(parser: argparse.ArgumentParser, *, or_all: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--project", metavar="NAME", help="a project's name or folder (default: this folder's)")
    if or_all:
        group.add_argument("--all", dest="all_projects", action="store_true", help="every project")


def add_period(parser: argparse.ArgumentParser, what: str) -> None:
    parser.add_argument("--since", metavar="DATE", help=f"only {what} from then on: 2026-03-05, 'last week'")
    parser.add_argument("--until", metavar="DATE", help=f"only {what} up to then")


def add_limit(parser: argparse.ArgumentParser, default: int) -> None:
    count = number_between(int, 1, limits.HITS)
    parser.add_argument("--limit", type=count, default=default, metavar="N", help=f"at most N (default: {default})")


def number_between(convert: Callable[[str], float], low: int, high: int) -> Callable[[str], float]:
    """Return an argument type that takes a number from `low` to `high`."""

    def parse(text: str) -> float:
        with contextlib.suppress(ValueError):
            if low <= convert(text) <= high:
                return convert(text)
        raise argparse.ArgumentTypeError(f"give a number from {low} to {high}")

    return parse


def ask(
    arguments: Arguments, operation: Operation[RequestT, AnswerT], service: Connection | None = None, **fields: object
) -> AnswerT:
    """Call the service, with a request made of `fields` and of the arguments that are named like its other fields."""
    service = service or Connection(Home.from_environment(), remark)
    with progress_bar() as on_progress, showing_downloads():
        return service.call(operation, build_request(operation, vars(arguments), **fields), on_progress)


def say(text: str) -> None:
    print(printable(text))


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr)


def report(arguments: Arguments, answer: object, *lines: str, notices: Iterable[str] = ()) -> None:
    """Print the answer as JSON if that was asked for. Otherwise print the lines, and the notices on stderr."""
    if arguments.json:
        print(msgspec.json.format(msgspec.json.encode(answer)).decode())
        return
    for line in lines:
        say(line)
    for notice in notices:
        remark(notice)


def confirm(question: str) -> bool:
    """Ask on the terminal. With no terminal the answer is no."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
