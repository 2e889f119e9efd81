"""Writes small OpenCode databases, in the tables of version 1 or 2, from messages as version 2 has them."""

import contextlib
import json
import sqlite3

_SESSION = "id TEXT PRIMARY KEY, parent_id, directory, title, time_updated, time_created, permission"
_ROW = "id TEXT PRIMARY KEY, session_id, time_created, time_updated, data"
_TABLES = {
    1: {"session": _SESSION, "message": _ROW, "part": f"{_ROW}, message_id"},
    2: {"session_v2": _SESSION, "session_message": f"{_ROW}, type, seq"},
}


def prompt(text, at):
    return {"type": "user", "text": text, "time": {"created": at}}


def reply(*content, at, is_finished=True):
    parts = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return {"type": "assistant", "content": parts, "time": {"created": at, "completed": at if is_finished else None}}


def call(name, given, output="", error=None, **metadata):
    outcome = {"error": {"message": error}} if error else {"content": [{"type": "text", "text": output}]}
    state = {"status": "error" if error else "completed", "input": given, "metadata": metadata, **outcome}
    return {"type": "tool", "id": "call_0", "name": name, "state": state}


class OpenCode:
    def __init__(self, path, version):
        self.path, self.version, self._writes = path, version, 0
        path.parent.mkdir(parents=True, exist_ok=True)

    def connect(self):
        connection = sqlite3.connect(self.path, timeout=0)
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = OFF")
        for table, columns in _TABLES[self.version].items():
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} ({columns})")
        return contextlib.closing(connection)

    def save(self, id, messages, *, parent=None, folder="/work/shop", title="New session - 2026-02-02", denied=()):
        """Make these a conversation's messages, and return its path. Rows keep their ids, as if updated in place."""
        self._writes += 1
        now = max(each["time"]["created"] for each in messages) + self._writes
        sessions, *others = _TABLES[self.version]
        with self.connect() as connection, connection:
            rules = json.dumps([{"permission": tool, "pattern": "*", "action": "deny"} for tool in denied])
            session = (id, parent, str(folder), title, now, messages[0]["time"]["created"], rules)
            connection.execute(f"REPLACE INTO {sessions} VALUES (?,?,?,?,?,?,?)", session)
            for table in others:
                connection.execute(f"DELETE FROM {table} WHERE session_id = ?", (id,))
            for number, message in enumerate(messages):
                for table, row_id, data, *more in self._rows(f"msg_{id}_{number:03}", number, message):
                    values = (row_id, id, message["time"]["created"], now, json.dumps(data), *more)
                    connection.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(values))})", values)
        return self.path / id

    def _rows(self, id, number, message):
        if self.version == 2:
            yield "session_message", id, {k: v for k, v in message.items() if k != "type"}, message["type"], number
            return
        yield "message", id, {"role": message["type"], "time": message["time"]}
        attached = {"type": "text", "text": "The text of an attached file.", "synthetic": True}
        typed = {"type": "text", "text": message.get("text"), "metadata": message.get("metadata")}
        parts = message.get("content") or [typed, attached]
        for at, part in enumerate([{"type": "step-start"}, *parts]):
            if state := part.get("state"):
                older = {"output": state["content"][0]["text"]} if "content" in state else {}
                older |= {"error": state["error"]["message"]} if "error" in state else {}
                kept = {name: state[name] for name in ("status", "input", "metadata")}
                part = {"type": "tool", "tool": part["name"], "callID": part["id"], "state": kept | older}
            yield "part", f"{id}_{at:03}", part, id
