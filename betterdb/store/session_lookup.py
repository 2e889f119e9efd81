"""Turns a session's id, or the start of one, into its conversations."""

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.records import Visibility
from betterdb.core.strings import one_line
from betterdb.store import keys
from betterdb.store.catalog import Conversation, load_entries
from betterdb.store.database import texts
from betterdb.store.store import Store

_CHOICES = 5


def find_session(store: Store, prefix: str, owner: str) -> list[Conversation]:
    """Return the conversations of one session of the owner: one for each project that it was in, and its subagents'."""
    found = _starting_with(store, prefix, owner) if prefix else []
    exact = {each.session_id for each in found if each.session_id == prefix}
    of_person = {each.session_id for each in found if not each.is_subagent}
    sessions = sorted(exact or of_person or {each.session_id for each in found})
    if not sessions:
        raise NotFoundError(
            f"There is no memory or conversation with the id {one_line(prefix, 60)}. "
            "Take an id from a search, or from `betterdb conversations`."
        )
    if len(sessions) > 1:
        choices = ", ".join(one_line(each, 80) for each in sessions[:_CHOICES])
        raise InputError(
            f"The id {one_line(prefix, 60)} is ambiguous: {len(sessions)} conversations start with it, "
            f"such as {choices}. Give more of it."
        )
    return [each for each in found if each.session_id == sessions[0]]


def _starting_with(store: Store, prefix: str, owner: str) -> list[Conversation]:
    database = store.database
    projects = {each.project for each in store.memories.partitions(Visibility(project=None, owner=owner))}
    lists = database.call_many([("ZRANGE", keys.conversations_of(project), 0, -1) for project in sorted(projects)])
    ids = [id for each in lists for id in texts(each)]
    key_start = Conversation.make_primary_key("")
    sessions = database.call_many([("HGET", key_start + id, "session_id") for id in ids])
    matching = [
        id for id, session in zip(ids, sessions, strict=True) if session and session.decode().startswith(prefix)
    ]
    return [each for each in load_entries(database, Conversation, matching) if each.owner == owner and each.project]
