"""Each client's way of naming events and taking answers."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from betterdb.core.strings import printable

Moment = Literal["start", "prompt", "reply", "end", "tool", "result", "failure"]
"""`tool` comes before a tool runs, and `result` or `failure` after it."""

CLIENTS = ("claude-code", "codex", "gemini", "cursor")

# By the event's name in small letters, as no two clients use one name for different things.
_MOMENTS: dict[str, Moment] = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforeagent": "prompt",
    "beforesubmitprompt": "prompt",
    "stop": "reply",
    "subagentstop": "reply",
    "afteragent": "reply",
    "afteragentresponse": "reply",
    "precompact": "reply",
    "sessionend": "end",
    "pretooluse": "tool",
    "posttooluse": "result",
    "aftertool": "result",
    "posttoolusefailure": "failure",
}


@dataclass(frozen=True)
class Event:
    client: str
    name: str
    moment: Moment
    session_id: str
    transcript: str
    folder: str
    is_off: bool
    """BETTERDB_OFF is set for this session."""
    payload: dict[str, Any]

    def text(self, field: str) -> str:
        return _text(self.payload.get(field))

    @property
    def is_about_tool(self) -> bool:
        return self.moment in ("tool", "result", "failure")

    @property
    def agent(self) -> str:
        """A subagent's events carry its parent's session id, but it has a context of its own."""
        return self.text("agent_id") if self.is_about_tool or self.moment == "prompt" else ""

    def in_context(self, id: str) -> str:
        return f"{self.agent}/{id}" if self.agent else id


def parse_event(client: str, payload: object, *, off: str, launched_in: str) -> Event | None:
    """Return None for anything that is not an event we act on."""
    if not isinstance(payload, dict) or client not in CLIENTS:
        return None
    name = _text(payload.get("hook_event_name"))
    session_id = _text(payload.get("conversation_id") or payload.get("session_id"))
    if name.lower() not in _MOMENTS or not session_id:
        return None
    roots = payload.get("workspace_roots")
    root = _text(roots[0]) if isinstance(roots, list) and roots else ""
    return Event(
        client="cursor" if "cursor_version" in payload or root else client,  # Cursor runs Claude Code's hooks too
        name=name,
        moment=_MOMENTS[name.lower()],
        session_id=session_id,
        transcript=_text(payload.get("transcript_path")),
        # Claude Code's `cwd` follows the agent around.
        folder=root or (launched_in if client == "claude-code" else "") or _text(payload.get("cwd")),
        is_off=off.lower() not in ("", "0", "false", "no"),
        payload=payload,
    )


def answer(event: Event, context: str) -> bytes:
    """Codex discards an answer with a key that it does not know, so each client gets only its own form."""
    if not context:
        return b""
    if event.client == "cursor":
        return json.dumps({"additional_context": context}, ensure_ascii=False).encode()
    output = {"hookEventName": event.name, "additionalContext": context}
    return json.dumps({"hookSpecificOutput": output}, ensure_ascii=False).encode()


def _text(value: object) -> str:
    return printable(value) if isinstance(value, str) else ""
