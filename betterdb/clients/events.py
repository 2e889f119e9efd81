"""Reads a hook event of any client into one form."""

from dataclasses import dataclass
from typing import Any

from betterdb.clients.client import Client, Moment
from betterdb.clients.cursor.workspace import workspace_folders
from betterdb.clients.relay import sender_and_folder
from betterdb.clients.table import known_clients
from betterdb.core.strings import printable

CLIENTS = known_clients()
MOMENTS = {name.lower(): moment for client in CLIENTS.values() for name, moment in client.events.items()}
"""All clients' events together, as one client may run another's hooks. No name has two meanings."""


@dataclass(frozen=True)
class Event:
    client: Client
    name: str
    moment: Moment
    session_id: str
    transcript: str
    folder: str
    roots: tuple[str, ...]
    """All folders of the window, for a client that has several."""
    is_off: bool
    """BETTERDB_OFF is set for this session."""
    payload: dict[str, Any]

    def text(self, field: str) -> str:
        return _text(self.payload.get(field))

    @property
    def folders(self) -> tuple[str, ...]:
        """Where the agent is at this moment."""
        return tuple(dict.fromkeys(filter(None, (*self.roots, self.text("cwd")))))

    @property
    def is_about_tool(self) -> bool:
        return self.moment in ("tool", "result", "failure")

    @property
    def agent(self) -> str:
        """The subagent's id, if any. Its events carry its parent's session id, but it has a context of its own."""
        return self.text("agent_id") if self.is_about_tool or self.moment == "prompt" else ""

    def in_context(self, id: str) -> str:
        """Return the key under which an item counts as shown to this agent."""
        return f"{self.agent}/{id}" if self.agent else id


def parse_event(client: str, payload: object, *, off: str, launched_in: str) -> Event | None:
    """Return None for anything that is not an event we act on."""
    if not isinstance(payload, dict) or client not in CLIENTS:
        return None
    payload = CLIENTS[client].as_standard(payload)
    name = _text(payload.get("hook_event_name"))
    session_id = _text(payload.get("conversation_id") or payload.get("session_id"))
    if name.lower() not in MOMENTS or not session_id:
        return None
    sender, folder = sender_and_folder(client, payload, launched_in)
    named = payload.get("workspace_roots")
    roots = workspace_folders([_text(root) for root in named if _text(root)] if isinstance(named, list) else [])
    return Event(
        client=CLIENTS[sender],
        name=name,
        moment=MOMENTS[name.lower()],
        session_id=session_id,
        transcript=_text(payload.get("transcript_path")),
        folder=printable(roots[0] if roots else folder),
        roots=tuple(map(printable, roots)),
        is_off=off.lower() not in ("", "0", "false", "no"),
        payload=payload,
    )


def _text(value: object) -> str:
    return printable(value) if isinstance(value, str) else ""
