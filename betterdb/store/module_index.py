"""The vector index in Valkey's search module, which indexes the stored vectors by itself."""

import contextlib
from collections.abc import Sequence
from typing import Any

from valkey.exceptions import ResponseError

from betterdb.core.ids import team_of
from betterdb.core.records import Generation, Visibility
from betterdb.host.waiting import wait_until
from betterdb.store import keys
from betterdb.store.database import Database
from betterdb.store.floats import Floats
from betterdb.store.vectors import Vectors

_EF_RUNTIME = 200
"""The module's default of 10 misses many true neighbours."""
_MOST_NEIGHBOURS = 10_000
_BACKFILL_TIMEOUT_S = 3


def has_search_module(database: Database) -> bool:
    """Say whether Valkey has a search module that this user may call.

    Managed servers often forbid MODULE LIST and FT._LIST, so this asks about an index that does not exist.
    """
    try:
        database.call_optional("FT.INFO", keys.vector_index(0))
    except ResponseError as error:
        reason = str(error).lower()
        return "index" in reason and "unknown command" not in reason
    return True


def open_module_index(database: Database, generation: Generation, vectors: Vectors) -> "ModuleIndex | None":
    """Return the generation's index, or None if there is no search module, or it refuses to make the index."""
    with contextlib.suppress(ResponseError):
        if has_search_module(database):
            return ModuleIndex(database, generation, vectors)
    return None


def drop_index(database: Database, generation: int) -> None:
    with contextlib.suppress(ResponseError):  # there is no module, or no such index
        database.call_optional("FT.DROPINDEX", keys.vector_index(generation))


class ModuleIndex:
    name = "valkey-search"

    def __init__(self, database: Database, generation: Generation, vectors: Vectors) -> None:
        self.generation = generation
        self._database = database
        self._vectors = vectors
        self._key = keys.vector_index(generation.number)
        self._create()

    def _create(self) -> None:
        if self._info():
            return
        source = ("ON", "HASH", "PREFIX", 1, keys.vector(self.generation.number, ""))
        vector = ("vector", "VECTOR", "HNSW", 6, "TYPE", "FLOAT32", "DIM", self.generation.dim)
        tags = ("project", "TAG", "owner", "TAG", "scope", "TAG")
        schema = ("SCHEMA", *vector, "DISTANCE_METRIC", "COSINE", *tags)
        try:
            self._database.call_optional("FT.CREATE", self._key, *source, *schema)
        except ResponseError as error:
            if "already exists" not in str(error):
                raise
        if self.generation not in self._vectors.generations().in_use:  # a migration has just retired it
            drop_index(self._database, self.generation.number)
            return
        # Until it has taken in what is already stored, it answers with too little and no error.
        wait_until(self.is_ready, _BACKFILL_TIMEOUT_S)

    def is_ready(self) -> bool:
        """Say whether it has taken in the vectors that were stored before it was made."""
        info = self._info()
        return not _number(info, b"backfill_in_progress") and not _number(info, b"indexing")

    def _info(self) -> list[Any]:
        """Return the index's FT.INFO, which is empty if there is no such index."""
        try:
            return list(self._database.call("FT.INFO", self._key))
        except ResponseError:
            return []

    def fault(self) -> str | None:
        """Say what is wrong with the index, if anything. The module only counts the vectors that it cannot index."""
        if not (info := self._info()):
            return f"Valkey's vector index {self._key} is missing."
        failures = _number(info, b"hash_indexing_failures")
        return f"Valkey failed {failures} times to add a vector to its index {self._key}." if failures else None

    def rebuild(self) -> None:
        drop_index(self._database, self.generation.number)
        self._create()

    def nearest(self, query: Floats, visibility: Visibility, most: int) -> dict[str, float]:
        # Only opaque ids go into the filter: tags ignore case and split on commas.
        where = f"(@owner:{{{visibility.owner}}} | (@scope:{{shared}} @owner:{{{team_of(visibility.owner)}*}}))"
        if visibility.project is not None:
            where = f"(@project:{{{visibility.project}}} {where})"
        most = min(most, _MOST_NEIGHBOURS)
        knn = f"{where}=>[KNN {most} @vector $query EF_RUNTIME {max(most, _EF_RUNTIME)} AS distance]"
        options = ("PARAMS", 2, "query", query.astype("<f4").tobytes(), "RETURN", 1, "distance", "LIMIT", 0, most)
        with contextlib.suppress(ResponseError):
            return self._search(knn, *options)
        if self.generation not in self._vectors.generations().in_use:
            return {}
        self._create()  # it was dropped, or the database was flushed
        return self._search(knn, *options)

    def _search(self, *arguments: str | bytes | int) -> dict[str, float]:
        reply = self._database.call("FT.SEARCH", self._key, *arguments, "DIALECT", 2)
        rows = zip(reply[1::2], reply[2::2], strict=True)
        pairs = sorted((float(fields[1]), key.decode().rpartition(":")[2]) for key, fields in rows if fields)
        return {id: 1 - distance for distance, id in pairs}

    def similarities(self, query: Floats, visibility: Visibility, ids: Sequence[str]) -> dict[str, float]:
        return self._vectors.similarities(self.generation, query, visibility, ids)


def _number(info: list[Any], field: bytes) -> int:
    """Return a field of FT.INFO, or 0 if it is not there: each kind of server has fields of its own."""
    return int(float(info[info.index(field) + 1])) if field in info else 0
