"""Rewrites the files of a Valkey that someone else runs, as far as it lets us."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from valkey.exceptions import ResponseError

from betterdb.core.errors import StoreUnavailableError
from betterdb.store.database import Database

T = TypeVar("T")

_POLL_S = 0.02
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")


def rewrite_files(database: Database) -> list[str]:
    """Rewrite the append-only file and the snapshot, where there is one. Return a notice for each copy that is left."""
    state = _if_allowed(database, partial(_await_idle, database))
    if state is None:
        return [_notice("append-only file and snapshot", "INFO", "BGREWRITEAOF and BGSAVE")]
    notices = []
    if state.get("aof_enabled") and not _rewrite(database, "BGREWRITEAOF", "aof_last_bgrewrite_status"):
        notices.append(_notice("append-only file", "BGREWRITEAOF", "BGREWRITEAOF"))
    has_snapshot = state.get("rdb_saves") or state.get("rdb_last_load_keys_loaded") or _setting(database, "save") != ""
    if has_snapshot and not _rewrite(database, "BGSAVE", "rdb_last_bgsave_status"):
        notices.append(_notice("snapshot", "BGSAVE", "BGSAVE"))
    if (_if_allowed(database, partial(database.call, "INFO", "replication")) or {}).get("connected_slaves"):
        notices.append("The files of Valkey's replicas may still hold the text. Run BGREWRITEAOF and BGSAVE on each.")
    return notices


def keeps_files_in(database: Database, folder: Path) -> bool:
    where = _setting(database, "dir")
    return where is not None and Path(where).resolve() == folder.resolve()


def _notice(file: str, failed: str, remedy: str) -> str:
    return (
        f"The Valkey server's {file} may still hold the text, as {failed} was refused or failed. "
        f"Have its administrator run {remedy}."
    )


def _rewrite(database: Database, command: str, status: str) -> bool:
    def run() -> bool:
        _await_idle(database)  # one that is under way may have begun before the forget
        database.call(command)
        return bool(_await_idle(database).get(status) == "ok")

    return bool(_if_allowed(database, run))


def _await_idle(database: Database) -> dict[str, Any]:
    while True:
        state: dict[str, Any] = database.call("INFO", "persistence")
        if not any(state.get(name) for name in _BUSY):
            return state
        time.sleep(_POLL_S)


def _setting(database: Database, name: str) -> str | None:
    reply = _if_allowed(database, partial(database.call, "CONFIG", "GET", name))
    return str(reply[1].decode()) if reply else None


def _if_allowed(database: Database, action: Callable[[], T]) -> T | None:
    """Return None if the server refuses the action. If the server is away, raise, so that the purge is tried again."""
    try:
        return action()
    except (ResponseError, StoreUnavailableError):
        database.call("PING")
        return None
