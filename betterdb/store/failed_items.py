"""Finds what the id of an item in a lane stands for. The item may be unreadable, which is often why it failed."""

import contextlib

from betterdb.core.decoding import decode_json
from betterdb.core.errors import BetterDBError
from betterdb.core.messages_meta import read_meta
from betterdb.store.store import Store


def session_of(store: Store, lane: str, id: str) -> str | None:
    """Return the session that an item of a lane belongs to, if that can be told."""
    with contextlib.suppress(BetterDBError, ValueError):
        if lane == "store":
            return named_session(store.inbox.item(id) or b"")
        if found := store.catalog.conversation(id) or store.memories.get([id]).get(id):
            return found.session_id or None
    return None


def text_of(store: Store, lane: str, id: str) -> str | None:
    """Return a queue item as it is kept, or a memory's text. Other ids have no text of their own."""
    if lane == "store":
        return (store.inbox.item(id) or b"").decode(errors="replace")
    memory = store.memories.get([id]).get(id)
    return memory.text if memory else None


def named_session(raw: bytes) -> str | None:
    """Return the session that a queue item names, however wrong the rest of its shape is."""
    if not isinstance(item := decode_json(raw), dict):
        return None
    for part in (item.get("origin"), item.get("meta"), item):
        if isinstance(part, dict) and (session := read_meta(part)[0].session_id):
            return session
    return None
