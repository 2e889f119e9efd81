"""What the commands share: their parsers' shape, and how they talk to the user."""

import argparse
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from betterdb.cli.progress import showing_downloads
from betterdb.core import limits
from betterdb.core.strings import printable
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home

if TYPE_CHECKING:
    Commands = argparse._SubParsersAction[argparse.ArgumentParser]
else:
    Commands = object

Arguments = argparse.Namespace


def add_command(
    commands: Commands, name: str, run: Callable[[Arguments], None], example: str, *, json: bool = True
) -> argparse.ArgumentParser:
    """The command's help is the docstring of `run`."""
    text = "\n".join(line.strip() for line in (run.__doc__ or "").splitlines())
    parser = commands.add_parser(
        name,
        help=text.partition("\n")[0],
        description=text,
        epilog=f"example:\n  betterdb {example}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.set_defaults(run=run)
    if json:
        parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print the result as JSON")
    return parser


def add_project(parser: argparse.ArgumentParser, *, or_all: bool = False) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--project", metavar="NAME", help="a project's name or folder (default: this folder's)")
    if or_all:
        group.add_argument("--all", action="store_true", help="every project")


def add_limit(parser: argparse.ArgumentParser, default: int) -> None:
    def count(text: str) -> int:
        if not text.isdecimal() or not 1 <= int(text) <= limits.HITS:
            raise argparse.ArgumentTypeError(f"give a number from 1 to {limits.HITS}")
        return int(text)

    parser.add_argument("--limit", type=count, default=default, metavar="N", help=f"at most N (default: {default})")


def connect(home: Home | None = None, may_differ: Collection[str] = ()) -> Connection:
    return Connection(home or Home.from_environment(), remark, may_differ, while_waiting=showing_downloads)


def here() -> str:
    return str(Path.cwd())


def say(text: str = "") -> None:
    print(printable(text))


def remark(text: str) -> None:
    print(printable(text), file=sys.stderr)


def printed_json(arguments: Arguments, answer: object) -> bool:
    """Print the answer as JSON if that was asked for."""
    if arguments.json:
        print(msgspec.json.format(msgspec.json.encode(answer)).decode())
    return bool(arguments.json)


def confirm(question: str) -> bool:
    """Ask on the terminal. With no terminal the answer is no."""
    if not sys.stdin.isatty():
        return False
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
