"""OpenCode's tables. Both versions are given as the same records: the session, then its messages as version 2 has them.

Version 1 has `session`, `message` and `part`. Version 2 copies those to `session_v2` and `session_message`, and leaves
them behind, so a conversation is read from the tables in which it changed last.
"""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from sqlite3 import Connection, Row

from betterdb.clients.databases import DatabaseFormat
from betterdb.core.decoding import Json, decode_json
from betterdb.core.errors import InputError

_MESSAGE_TABLES = {"session_v2": ("session_message",), "session": ("message", "part")}
"""By the table of sessions, the newer first."""
_GENERATIONS = 50


def _layouts(connection: Connection) -> list[str]:
    tables = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    return [name for name, others in _MESSAGE_TABLES.items() if tables >= {name, *others}]


def _sessions(connection: Connection) -> dict[str, int]:
    found: dict[str, int] = {}
    for table in _layouts(connection):
        without_parent = f"parent_id IS NULL OR parent_id NOT IN (SELECT id FROM {table})"
        for id, changed_ms in connection.execute(f"SELECT id, time_updated FROM {table} WHERE {without_parent}"):
            found[id] = max(found.get(id, 0), changed_ms)
    return found


def _subagents(connection: Connection, id: str) -> list[str]:
    query = """
        WITH RECURSIVE below(id) AS (VALUES (?) UNION SELECT child.id FROM {} child JOIN below ON parent_id = below.id)
        SELECT id FROM below"""
    found = (row["id"] for table in _layouts(connection) for row in connection.execute(query.format(table), (id,)))
    return [each for each in dict.fromkeys(found) if each != id]


def _session(connection: Connection, id: str) -> tuple[str, Row] | None:
    """Return the table that a session is read from, and its row there."""
    query = "SELECT parent_id, directory, title, time_updated FROM {} WHERE id = ?"
    rows = [(table, row) for table in _layouts(connection) for row in connection.execute(query.format(table), (id,))]
    return max(rows, key=lambda each: each[1]["time_updated"], default=None)


def _stamp(connection: Connection, id: str) -> tuple[int, int] | None:
    if (found := _session(connection, id)) is None:
        return None
    layout, session = found
    query = "SELECT count(*), total(time_updated % 1000000007), max(time_updated) FROM {} WHERE session_id = ?"
    sums = [tuple(connection.execute(query.format(table), (id,)).fetchone()) for table in _MESSAGE_TABLES[layout]]
    changed_ms = max(session["time_updated"], *(latest or 0 for _, _, latest in sums))
    return zlib.crc32(ascii((layout, tuple(session), sums)).encode()), changed_ms * 10**6


def _records(connection: Connection, id: str) -> Iterator[Json | None]:
    if (found := _session(connection, id)) is None:
        raise InputError("The conversation was deleted while it was read.")
    layout, session = found
    header = {"type": "session", "layout": layout, "id": id, "top_id": _top_session(connection, id), **dict(session)}
    if layout == "session_v2":
        rows = connection.execute("SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq", (id,))
        messages = ((data := _decoded(row["data"])) and data | {"type": row["type"]} for row in rows.fetchall())
        return itertools.chain([header], (each or None for each in messages))
    parts: defaultdict[str, list[str]] = defaultdict(list)
    for row in connection.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (id,)):
        parts[row["message_id"]].append(row["data"])
    rows = connection.execute("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (id,))
    older = (each for row in rows.fetchall() for each in _from_version_1(row["data"], parts[row["id"]]))
    return itertools.chain([header], older)


def _top_session(connection: Connection, id: str) -> str:
    """Return the id of the person's conversation that a subagent works for."""
    for _ in range(_GENERATIONS):
        found = _session(connection, id)
        if found is None or not found[1]["parent_id"]:
            break
        id = found[1]["parent_id"]
    return id


def _decoded(data: object) -> Json | None:
    value = decode_json(data if isinstance(data, bytes) else str(data).encode())
    return value if isinstance(value, dict) else None


def _from_version_1(data: str, raw_parts: list[str]) -> Iterator[Json | None]:
    """Yield a message with its parts, after a None for each row that is damaged."""
    message, decoded = _decoded(data), [_decoded(each) for each in raw_parts]
    yield from (None for each in (message, *decoded) if each is None)
    if message is None:
        return
    parts = [each for each in decoded if each and not (each.get("synthetic") or each.get("ignored"))]
    text = "\n\n".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    if message.get("role") == "user":
        yield {"type": "user", "time": message.get("time"), "text": text}
    elif message.get("summary") is True:
        yield {"type": "compaction", "time": message.get("time"), "summary": text if message.get("finish") else ""}
    else:
        yield message | {"type": "assistant", "content": [_as_content(part) for part in parts]}


def _as_content(part: Json) -> Json:
    if part.get("type") != "tool" or not isinstance(state := part.get("state"), dict):
        return part
    outcome = {"content": state.get("output"), "error": {"message": state.get("error")}}
    return {"type": "tool", "id": part.get("callID"), "name": part.get("tool"), "state": state | outcome}


DATABASE = DatabaseFormat(lambda connection: bool(_layouts(connection)), _sessions, _subagents, _stamp, _records)
