"""Tells a script's prompts from a person's. OpenCode has no field for it, but `opencode run` leaves signs."""

from collections.abc import Iterable

from betterdb.clients.installers.documents import nested
from betterdb.core.decoding import Json, decode_json

_DENIED_IN_A_RUN = ("question", "plan_enter", "plan_exit")


def is_headless(parts: Iterable[Json], *, default: bool) -> bool:
    """Return what our plugin noted on a prompt or on one of its parts, or else the default."""
    marks = (nested(each, "metadata", "betterdb", "headless") for each in parts)
    return next((mark for mark in marks if isinstance(mark, bool)), default)


def began_as_run(permission: object) -> bool:
    """Read a session's `permission` in version 1, where `run` denies the tools that would wait for a person."""
    rules = decode_json(str(permission).encode())
    denied = ({"permission": tool, "pattern": "*", "action": "deny"} for tool in _DENIED_IN_A_RUN)
    return isinstance(rules, list) and all(rule in rules for rule in denied)


def is_scripted(prompt: Json) -> bool:
    """Say whether a prompt of version 2 came from `run` or from a schedule.

    `run` always lists files, and never agents. The terminal and the app list both, and `mini` only what was mentioned.
    """
    files = prompt.get("files")
    is_run = isinstance(files, list) and "agents" not in prompt and not any(nested(each, "mention") for each in files)
    return is_run or nested(prompt, "metadata", "schedule") is not None
