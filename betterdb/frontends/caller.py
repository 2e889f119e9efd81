"""Tells the service which agent is calling, so that what it saves obeys the off switches."""

import os

from betterdb.clients.table import CLIENT_PACKAGES
from betterdb.core.operations.base import Caller


def agent_caller(folder: str, session_id: str = "") -> Caller:
    """Describe the agent that works in `folder`, and that started this process."""
    variables = (each.session_id for each in CLIENT_PACKAGES.values())
    inherited = next(filter(None, map(os.environ.get, variables)), "")
    is_off = os.environ.get("BETTERDB_OFF", "").lower() not in ("", "0", "false", "no")
    return Caller(folder=folder, session_id=session_id or inherited, is_off=is_off)


def command_caller(folder: str) -> Caller | None:
    """Describe who runs this command. None stands for the user, who may save while capture is off."""
    caller = agent_caller(folder)
    is_agent = caller.session_id or any(os.environ.get(each.marker) for each in CLIENT_PACKAGES.values())
    return caller if caller.is_off or is_agent else None
