"""Tells the service which agent is calling, so that what it saves obeys the off switches."""

import os

from betterdb.core.operations.base import Caller

_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_THREAD_ID")
_AGENT_VARIABLES = (*_SESSION_VARIABLES, "CLAUDECODE", "CODEX_SANDBOX", "GEMINI_CLI", "CURSOR_AGENT")
"""Clients set these for the commands that their agent runs."""


def agent_caller(folder: str, session_id: str = "") -> Caller:
    """Describe the agent that works in `folder`, and that started this process."""
    inherited = next(filter(None, map(os.environ.get, _SESSION_VARIABLES)), "")
    is_off = os.environ.get("BETTERDB_OFF", "").lower() not in ("", "0", "false", "no")
    return Caller(folder=folder, session_id=session_id or inherited, is_off=is_off)


def command_caller(folder: str) -> Caller | None:
    """Describe who runs this command. None stands for the user, who may save while capture is off."""
    caller = agent_caller(folder)
    return caller if caller.is_off or any(map(os.environ.get, _AGENT_VARIABLES)) else None
