"""Run and check the service: the MCP adapter."""

import contextlib
import os
import select
import sys
import threading
import time
from pathlib import Path
from typing import Any

from betterdb.cli.common import Arguments, Commands, add_command, ask, remark
from betterdb.clients.installers.checks import require_data_folder
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Operation, Request, ToolAnswer
from betterdb.core.operations.hooks import BRIEF
from betterdb.frontends.connection import Connection
from betterdb.frontends.context_file import context_file
from betterdb.host.home import Home

_FOLDER_VARIABLES = ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS")
_LAST_ANSWERS_S = 5


def register(commands: Commands) -> None:
    add_command(commands, "mcp", mcp, "mcp", json=False)


def mcp(arguments: Arguments) -> None:
    """Serve the MCP tools on stdin and stdout."""
    folders = (os.environ.get(name, "").partition(",")[0] for name in _FOLDER_VARIABLES)
    folder = next((folder for folder in folders if folder.startswith("/")), str(Path.cwd()))
    said: set[str] = set()

    def call(tool: Operation[Any, Any], request: Request) -> Any:
        remarks: list[str] = []
        require_data_folder(Home.from_environment())
        answer = Connection(Home.from_environment(), remarks.append).call(tool, request)
        fresh = [remark for remark in remarks if remark not in said]
        said.update(fresh)
        notes = "".join(f"\n\nNote: {remark}" for remark in fresh)
        return ToolAnswer(answer.text + notes, answer.data) if isinstance(answer, ToolAnswer) else answer + notes

    # Until the SDK has claimed stdout for the protocol, whatever an import prints must go elsewhere.
    sys.stdout.reconfigure(write_through=True, line_buffering=True)  # type: ignore[union-attr]
    wire = os.dup(1)
    os.dup2(2, 1)
    from betterdb.frontends.mcp_server import build_server  # takes a second

    code_tools = False
    with contextlib.suppress(BetterDBError):  # bad settings are reported below
        code_tools = Home.from_environment().settings().code_tools
    server = build_server(call, folder, code_tools=code_tools)
    with contextlib.ExitStack() as cleanup:
        threading.Thread(target=_end_after_hangup, args=(os.dup(0), cleanup), daemon=True).start()
        try:
            if name := Home.from_environment().settings().context_file:
                require_data_folder(Home.from_environment())
                brief = ask(arguments, BRIEF, folder=folder)
                cleanup.enter_context(context_file(Path(folder, name).absolute(), brief.text))
        except (BetterDBError, OSError) as error:
            remark(f"betterdb: {error}")  # the tools still work, or say why not
        sys.stdout.flush()
        os.dup2(wire, 1)
        os.close(wire)
        server.run()


def _end_after_hangup(stdin: int, cleanup: contextlib.ExitStack) -> None:
    """End the process soon after the client has closed stdin. The SDK would wait for calls that may never return."""
    poll = select.poll()
    poll.register(stdin, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
    poll.poll()
    time.sleep(_LAST_ANSWERS_S)
    try:
        cleanup.close()
    finally:
        os._exit(0)
