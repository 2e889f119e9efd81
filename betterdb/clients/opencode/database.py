"""OpenCode's tables. Both versions are given as the same records: the session, then its messages as version 2 has them.

Version 1 has `session`, `message` and `part`. Version 2 copies those to `session_v2` and `session_message`, and leaves
them behind, so a conversation is read from the tables in which it changed last.
"""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterator
from sqlite3 import Connection

from betterdb.clients.databases import DatabaseFormat
from betterdb.clients.installers.documents import nested
from betterdb.clients.opencode.headless import began_as_run, is_headless, is_scripted
from betterdb.core.decoding import Json, decode_json
from betterdb.core.errors import InputError
from betterdb.core.times import parse_time

_MESSAGE_TABLES = {"session_v2": ("session_message",), "session": ("message", "part")}
"""By the table of sessions, the newer first."""
_HEADER = ("parent_id", "directory", "title", "time_updated")
_GENERATIONS = 50


def _layouts(connection: Connection) -> list[str]:
    tables = {row["name"] for row in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    # Other programs have a table `session`. Without its messages, `session_v2` is a fault that reading must report.
    return [
        name for name, others in _MESSAGE_TABLES.items() if tables >= {name, *(others if name == "session" else ())}
    ]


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


def _session(connection: Connection, id: str) -> tuple[str, Json] | None:
    """Return the table that a session is read from, and its row there."""
    query = "SELECT *, parent_id, directory, time_updated FROM {} WHERE id = ?"  # the other columns may be missing
    rows = [(each, dict(row)) for each in _layouts(connection) for row in connection.execute(query.format(each), (id,))]
    return max(rows, key=lambda each: each[1]["time_updated"], default=None)


def _stamp(connection: Connection, id: str) -> tuple[int, int] | None:
    if (found := _session(connection, id)) is None:
        return None
    layout, session = found
    query = "SELECT count(*), total(time_updated % 1000000007), max(time_updated) FROM {} WHERE session_id = ?"
    sums = [tuple(connection.execute(query.format(table), (id,)).fetchone()) for table in _MESSAGE_TABLES[layout]]
    changed_ms = max(session["time_updated"], *(latest or 0 for _, _, latest in sums))
    return zlib.crc32(ascii((layout, tuple(map(session.get, _HEADER)), sums)).encode()), changed_ms * 10**6


def _records(connection: Connection, id: str) -> Iterator[Json | None]:
    if (found := _session(connection, id)) is None:
        raise InputError("The conversation was deleted while it was read.")
    layout, session = found
    top = _top_session(connection, id)
    header = {
        "type": "session",
        "layout": layout,
        "id": id,
        "top_id": top,
        **{name: session.get(name) for name in _HEADER},
    }
    header["is_headless"] = top != id and _was_headless(connection, top, session.get("time_created") or 0)
    return itertools.chain([header], _messages(connection, layout, session))


def _was_headless(connection: Connection, id: str, at_ms: int) -> bool:
    """Say whether a script sent the prompt that a conversation was answering at that time."""
    found, was_headless = _session(connection, id), False
    for message in _messages(connection, *found) if found else ():
        if message and message["type"] == "user":
            if (parse_time(nested(message, "time", "created")) or 0) > at_ms:
                break
            was_headless = message["is_headless"]
    return was_headless


def _messages(connection: Connection, layout: str, session: Json) -> Iterator[Json | None]:
    id = session["id"]
    if layout == "session_v2":
        rows = connection.execute("SELECT type, data FROM session_message WHERE session_id = ? ORDER BY seq", (id,))
        return (_from_version_2(row["type"], row["data"]) for row in rows.fetchall())
    parts: defaultdict[str, list[str]] = defaultdict(list)
    for row in connection.execute("SELECT message_id, data FROM part WHERE session_id = ? ORDER BY id", (id,)):
        parts[row["message_id"]].append(row["data"])
    rows = connection.execute("SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id", (id,))
    is_run = began_as_run(session.get("permission"))
    return (each for row in rows.fetchall() for each in _from_version_1(row["data"], parts[row["id"]], is_run=is_run))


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


def _from_version_2(kind: str, data: str) -> Json | None:
    if not (message := _decoded(data)):
        return None
    return message | {"type": kind, "is_headless": is_headless([message], default=is_scripted(message))}


def _from_version_1(data: str, raw_parts: list[str], *, is_run: bool) -> Iterator[Json | None]:
    """Yield a message with its parts, after a None for each row that is damaged."""
    message, decoded = _decoded(data), [_decoded(each) for each in raw_parts]
    yield from (None for each in (message, *decoded) if each is None)
    if message is None:
        return
    parts = [each for each in decoded if each and not (each.get("synthetic") or each.get("ignored"))]
    text = "\n\n".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    if message.get("role") == "user":
        yield {
            "type": "user",
            "time": message.get("time"),
            "text": text,
            "is_headless": is_headless(parts, default=is_run),
        }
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
