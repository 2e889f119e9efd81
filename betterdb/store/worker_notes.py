"""What `betterdb worker` tells the services of its store. A note expires soon after its last writer has ended."""

import msgspec

from betterdb.core.records import EmbedderChoice
from betterdb.store import keys
from betterdb.store.database import Database

RENEW_S = 2

_EXPIRY_S = 5 * RENEW_S
_CHOICE = f"{keys.PREFIX}:workers-embedder"
_STALL = f"{keys.PREFIX}:workers-stall"
_PRESENCE = f"{keys.PREFIX}:workers-running"


def announce_presence(database: Database) -> None:
    database.call("SET", _PRESENCE, "", "EX", _EXPIRY_S)


def workers_are_present(database: Database) -> bool:
    return bool(database.call("EXISTS", _PRESENCE))


def announce_choice(database: Database, choice: EmbedderChoice) -> None:
    database.call("SET", _CHOICE, msgspec.json.encode(choice), "EX", _EXPIRY_S)


def workers_choice(database: Database) -> EmbedderChoice | None:
    """Return the embedder that workers are set up for, while the store has none."""
    raw = database.call("GET", _CHOICE)
    return msgspec.json.decode(raw, type=EmbedderChoice) if raw else None


def report_stall(database: Database, problem: str) -> None:
    database.call("SET", _STALL, problem, "EX", _EXPIRY_S)


def workers_stall(database: Database) -> str | None:
    """Return why some workers embed nothing. A lane's own stall ends as soon as other workers do its work."""
    raw: bytes | None = database.call("GET", _STALL)
    return raw.decode() if raw else None
