"""The command line's entry point. Exit status: 0 done, 1 failed, 2 wrong usage."""

import argparse
import io
import os
import sys

from betterdb.cli import (
    backup,
    completion,
    demo,
    doctor,
    embeddings,
    forget,
    history,
    hooks,
    index,
    install,
    mcp,
    memories,
    projects,
    rules,
    status,
    team,
    upkeep,
    viewer,
)
from betterdb.cli.common import remark
from betterdb.core.errors import BetterDBError
from betterdb.core.strings import one_line
from betterdb.core.version import __version__


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="betterdb",
        description="Long-term memory for coding agents.",
        epilog="example:\n  betterdb demo",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(root=parser)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for group in (
        demo,
        install,
        memories,
        history,
        forget,
        projects,
        upkeep,
        viewer,
        backup,
        embeddings,
        hooks,
        rules,
        index,
        team,
        status,
        doctor,
        mcp,
        completion,
    ):
        group.register(commands)
    return parser


def main() -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    arguments = build_parser().parse_args([_as_utf8(argument) for argument in sys.argv[1:]])
    try:
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except BetterDBError as error:
        remark(f"betterdb: {one_line(str(error), 2_000)}")
        return 1
    except OSError as error:
        remark(f"betterdb: {error}. Check the path, its rights and the free disk space.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _as_utf8(argument: str) -> str:
    """Bytes that are valid UTF-8 are taken as UTF-8, whatever the locale says."""
    try:
        return os.fsencode(argument).decode()
    except UnicodeError:
        return argument
