"""Prints docs/commands.md from the code: .venv/bin/python scripts/reference.py > docs/commands.md"""

import argparse
import asyncio
import inspect
from collections.abc import Iterator

from betterdb import MemoryStore
from betterdb.cli.completion import all_parsers
from betterdb.cli.main import build_parser
from betterdb.frontends.mcp_server import build_server

OPENING = """\
# Commands

<!-- Written by scripts/reference.py. -->

Exit status is 0 when done, 1 on a failure, with its cause and remedy in one line on stderr, and 2 for wrong usage.
`--project` takes a project's name, id or folder. `betterdb COMMAND --help` explains each option, with an example.

| command | does |
| --- | --- |"""


def usage(command: argparse.ArgumentParser) -> str:
    words = [command.prog.removeprefix("betterdb ")]
    for action in command._actions:
        value = action.metavar or action.dest.upper()
        if action.option_strings and action.dest != "help":
            words.append(f"[{action.option_strings[-1]}{'' if action.nargs == 0 else f' {value}'}]")
        elif not action.option_strings and not isinstance(action, argparse._SubParsersAction):
            words.append({"?": "[{}]", "*": "[{}…]", "+": "{}…"}.get(str(action.nargs), "{}").format(value))
    return " ".join(words)


def sentence(text: str | None) -> str:
    return " ".join((text or "").partition("\n\n")[0].split()).replace("|", "\\|")


def lines() -> Iterator[str]:
    yield OPENING
    _, *commands = all_parsers(build_parser())
    yield from (f"| `{usage(command)}` | {sentence(command.description)} |" for command in commands)

    server = build_server(lambda *_: "", "/", code_tools=True)
    yield "\n## MCP tools\n\n| tool | does |\n| --- | --- |"
    for tool in asyncio.run(server.list_tools()):
        required = tool.input_schema.get("required", [])
        arguments = ", ".join(name if name in required else f"{name}?" for name in tool.input_schema["properties"])
        yield f"| `{tool.name}({arguments})` | {sentence(tool.description)} |"
    yield "\nThe last three are there only with `BETTERDB_CODE_TOOLS=1`."
    yield "\n| resource | holds |\n| --- | --- |"
    yield from (f"| `{each.uri}` | {sentence(each.description)} |" for each in asyncio.run(server.list_resources()))

    yield f"\n## Python\n\n{inspect.getdoc(MemoryStore)}\n\n| `betterdb.MemoryStore(home?)` | does |\n| --- | --- |"
    for name, method in vars(MemoryStore).items():
        if not name.startswith("_"):
            parameters = list(inspect.signature(method).parameters.values())[1:]
            arguments = ", ".join(each.name if each.default is each.empty else f"{each.name}?" for each in parameters)
            yield f"| `{name}({arguments})` | {sentence(inspect.getdoc(method))} |"


if __name__ == "__main__":
    print("\n".join(lines()))
