"""Run and check the service: the MCP adapter."""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

from betterdb.cli.common import Arguments, Commands, add_command, ask, remark
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Operation, Request
from betterdb.core.operations.hooks import BRIEF
from betterdb.frontends.connection import Connection
from betterdb.frontends.context_file import context_file
from betterdb.host.home import Home

_FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS")


def register(commands: Commands) -> None:
    add_command(commands, "mcp", mcp, "mcp", json=False)


def mcp(arguments: Arguments) -> None:
    """Serve the MCP tools on stdin and stdout."""
    folders = (os.environ.get(name, "").partition(",")[0] for name in _FOLDER_VARIABLES)
    folder = next((folder for folder in folders if folder.startswith("/")), str(Path.cwd()))
    said: set[str] = set()

    def call(tool: Operation[Any, str], request: Request) -> str:
        remarks: list[str] = []
        text = Connection(Home.from_environment(), remarks.append).call(tool, request)
        fresh = [remark for remark in remarks if remark not in said]
        said.update(fresh)
        return "\n\n".join([text, *(f"Note: {remark}" for remark in fresh)])

    # Until the SDK has claimed stdout for the protocol, whatever an import prints must go elsewhere.
    sys.stdout.reconfigure(write_through=True, line_buffering=True)  # type: ignore[union-attr]
    wire = os.dup(1)
    os.dup2(2, 1)
    from betterdb.frontends.mcp_server import build_server  # takes a second

    server = build_server(call, folder)
    with contextlib.ExitStack() as cleanup:
        try:
            if name := Home.from_environment().settings().context_file:
                brief = ask(arguments, BRIEF, folder=folder)
                cleanup.enter_context(context_file(Path(folder, name).absolute(), brief.text))
        except (BetterDBError, OSError) as error:
            remark(f"betterdb: {error}")  # the tools still work, or say why not
        sys.stdout.flush()
        os.dup2(wire, 1)
        os.close(wire)
        server.run()
