"""The command line's entry point. Exit status: 0 done, 1 failed, 2 wrong usage."""

import argparse
import importlib
import importlib.util
import io
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from betterdb.core.errors import BetterDBError
from betterdb.core.strings import one_line, printable
from betterdb.core.version import __version__
from betterdb.host.footprint import lean_imports

if TYPE_CHECKING:
    from betterdb.cli.common import Commands

_WITHOUT_OPERATION = {
    "completion": ("completion",),
    "demo": ("demo",),
    "hooks": ("pause", "resume", "off", "on"),
    "install": ("install", "uninstall"),
    "mcp": ("mcp",),
    "rules": ("rules",),
    "status": ("start", "stop", "worker"),
    "team": ("serve", "token"),
}
"""The commands with no operation of their name, by module. Any other is in the module named like its subject."""
_NAMED_LIKE_THEIR_MODULE = ("search", "conversations", "why", "status", "ingest", "forget")
"""These start sooner, as they need no table of operations to be found."""
_EVERYDAY = "demo install search conversations show why list ui remember forget brief pause resume status doctor"
_TITLE = "BetterDB Memory: long-term memory for coding agents."
_MORE_HELP = "`betterdb COMMAND --help` explains a command, for example:\n  betterdb search --help"
_NEXT_STEP = "Next: try `betterdb demo`, then run `betterdb install`. `betterdb --help` lists every command."


class _RootParser(argparse.ArgumentParser):
    def format_help(self) -> str:
        """List every command under the title of its module."""
        groups: dict[str, list[str]] = {}
        module_of = _module_of()
        for name, row in _rows(_modules()).items():
            title = str(sys.modules[f"betterdb.cli.{module_of[name]}"].__doc__).partition(":")[0]
            groups.setdefault(title, []).append(row)
        listing = "\n\n".join("\n".join([f"{title}:", *rows]) for title, rows in groups.items())
        return f"{self.format_usage()}\n{_TITLE}\n\n{listing}\n\n{_MORE_HELP}\n"


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of every command."""
    return _parser_for(_modules())[0]


def _module_of() -> dict[str, str]:
    """Return the module of each command. This imports every operation."""
    from betterdb.core.operations.table import SUBJECTS

    return SUBJECTS | {name: module for module, names in _WITHOUT_OPERATION.items() for name in names}


def _modules() -> list[str]:
    """Return every module in the order of the help: those of the everyday commands come first."""
    module_of = _module_of()
    return list(dict.fromkeys(module_of[name] for name in (*_EVERYDAY.split(), *module_of)))


def _parser_for(modules: Iterable[str]) -> tuple[argparse.ArgumentParser, "Commands"]:
    parser = _RootParser(prog="betterdb")
    parser.add_argument("--version", action="version", version=__version__)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.set_defaults(run_command=_show_everyday_commands)
    commands = parser.add_subparsers(metavar="COMMAND", parser_class=argparse.ArgumentParser)
    for module in modules:
        if importlib.util.find_spec(f"betterdb.cli.{module}"):  # a subject need not have commands
            importlib.import_module(f"betterdb.cli.{module}").register(commands)
    return parser, commands


def _rows(modules: Iterable[str]) -> dict[str, str]:
    """Return a line for each command of these modules: its name, and the first sentence of its help."""
    _, commands = _parser_for(modules)
    texts = {name: str(command.description).splitlines()[0] for name, command in commands.choices.items()}
    return {name: f"  {name:20}{text.partition('. ')[0].removesuffix('.')}" for name, text in texts.items()}


def _show_everyday_commands(arguments: argparse.Namespace) -> None:
    rows = _rows({module for name, module in _module_of().items() if name in _EVERYDAY.split()})
    print(_TITLE, "\n".join(rows[name] for name in _EVERYDAY.split()), _NEXT_STEP, sep="\n\n")


def _parse(words: list[str]) -> argparse.Namespace:
    """Parse a command line, importing only the module of the command that it names."""
    name = next((word for word in words if not word.startswith("-")), None)
    module = name if name in _NAMED_LIKE_THEIR_MODULE else _module_of().get(name or "")
    parser, commands = _parser_for([module] if module else [])
    if name is not None and name not in commands.choices:
        parser.error(f"there is no command {name!r}. `betterdb --help` lists them.")
    return parser.parse_args(words)


def main() -> int:
    """Run the command line, and return its exit status. Arguments and output are UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    with lean_imports("typing_extensions"):  # msgspec does without it, and it is slow to import
        arguments = _parse([os.fsencode(word).decode(errors="replace") for word in sys.argv[1:]])
    try:
        arguments.run_command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except BetterDBError as error:
        return _fail(one_line(str(error), 2_000))
    except OSError as error:
        return _fail(f"{error}. Check the path, its rights and the free disk space.")
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str) -> int:
    print(printable(f"betterdb: {message}"), file=sys.stderr)
    return 1
