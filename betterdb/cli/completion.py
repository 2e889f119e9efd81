"""Set up: shell completion, generated from the parsers."""

import argparse
from collections.abc import Iterator

import shtab

from betterdb.cli.common import Arguments, Commands, add_command
from betterdb.cli.main import build_parser


def register(commands: Commands) -> None:
    example = "completion bash > ~/.local/share/bash-completion/completions/betterdb"
    parser = add_command(commands, "completion", completion, example, json=False)
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), metavar="SHELL", help="bash, zsh or fish")


def completion(arguments: Arguments) -> None:
    """Print a completion script, to be saved where your shell looks for them."""
    root = build_parser()
    for parser in all_parsers(root):
        for action in parser._actions:
            if str(action.metavar).startswith(("PATH", "FILE")):
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(root, arguments.shell))


def all_parsers(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """Yield the parser, and those of its commands at every depth."""
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from all_parsers(command)
