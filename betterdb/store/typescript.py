"""The keys under which the TypeScript BetterDB Memory keeps its memories. They are only ever read."""

from collections.abc import Iterator

from betterdb.store.database import Database

_PATTERNS = ("betterdb:mem:*", "betterdb:memory:*", "betterdb:knowledge:*")
_VECTORS = (b"vector", b"embedding")
_PAGE = 500


def typescript_hashes(database: Database) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each key with its fields: the memories of 0.4 and later, those of 0.2, and then the knowledge entries."""
    for pattern in _PATTERNS:
        for keys in database.scan_pages(("SCAN",), "MATCH", pattern, "COUNT", _PAGE, "TYPE", "hash"):
            for key, fields in zip(keys, database.call_many([("HGETALL", key) for key in keys]), strict=True):
                yield _text(key), {_text(name): _text(raw) for name, raw in fields.items() if name not in _VECTORS}


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")
