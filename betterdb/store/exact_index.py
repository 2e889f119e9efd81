"""The local vector index: an exact scan of memory-mapped files, one for each partition."""

import shutil
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np

from betterdb.core.records import Generation, Partition, Visibility
from betterdb.host.files import sync_to_disk, write_atomically
from betterdb.store.changes import Change
from betterdb.store.floats import Floats
from betterdb.store.vectors import Vectors

_FREE = 0
"""The id of a row that holds no vector."""
_TOLERANCE = 1e-3


class _Manifest(msgspec.Struct):
    generation: Generation
    position: str
    rows: list[tuple[Partition, int]]


class _PartitionFile:
    """Rows of an id and a vector. A removed row is zeroed and used again."""

    def __init__(self, path: Path, dim: int) -> None:
        self._path = path
        self._type = np.dtype([("id", "<u8"), ("vector", "<f4", (dim,))])
        if not path.exists():
            path.touch(mode=0o600)
        self._map()

    def _map(self) -> None:
        count = self._path.stat().st_size // self._type.itemsize
        self.rows = np.asarray(np.memmap(self._path, self._type, "r", shape=count) if count else [], self._type)

    @cached_property
    def _row_of(self) -> dict[int, int]:
        return {id: row for row, id in enumerate(self.rows["id"].tolist()) if id != _FREE}

    @cached_property
    def _free(self) -> list[int]:
        return [int(row) for row in np.flatnonzero(self.rows["id"] == _FREE)]

    def write(self, vectors: Mapping[str, Floats | None]) -> None:
        end, row_of, free = len(self.rows), self._row_of, self._free
        with self._path.open("r+b") as file:
            for id, vector in vectors.items():
                number = int(id, 16)
                if vector is not None:
                    if number not in row_of:
                        row_of[number] = free.pop() if free else end
                        end = max(end, row_of[number] + 1)
                    file.seek(row_of[number] * self._type.itemsize)
                    file.write(number.to_bytes(8, "little") + vector.tobytes())
                elif number in row_of:
                    free.append(row_of.pop(number))
                    file.seek(free[-1] * self._type.itemsize)
                    file.write(bytes(self._type.itemsize))
        self._map()

    def is_sound(self, least_rows: int) -> bool:
        """Say whether the file is undamaged: it is long enough, and each row is zero or a vector of unit length."""
        vectors, is_used = self.rows["vector"], self.rows["id"] != _FREE
        with np.errstate(all="ignore"):
            is_whole = np.abs(np.einsum("ij,ij->i", vectors, vectors) - np.where(is_used, 1, 0)) < _TOLERANCE
        return len(self.rows) >= least_rows and bool(is_whole.all() and (is_used.any() or not least_rows))

    def sync(self) -> None:
        with self._path.open("rb") as file:
            sync_to_disk(file.fileno())

    def nearest(self, query: Floats, most: int) -> list[tuple[float, int]]:
        rows = self.rows
        scores = rows["vector"] @ query
        if free := [row for row in self._free if row < len(rows)]:
            scores[free] = -np.inf
        best = np.argpartition(scores, -most)[-most:] if len(rows) > most else np.arange(len(rows))
        pairs = zip(scores[best].tolist(), rows["id"][best].tolist(), strict=True)
        return [pair for pair in pairs if pair[1] != _FREE]

    def similarities(self, query: Floats, ids: Mapping[int, str]) -> dict[str, float]:
        """`ids` has each id under its number."""
        rows, row_of = self.rows, self._row_of
        held = filter(row_of.__contains__, ids)
        found = {ids[number]: row for number in held if (row := row_of.get(number, len(rows))) < len(rows)}
        return dict(zip(found, (rows["vector"][list(found.values())] @ query).tolist(), strict=True)) if found else {}


class ExactIndex:
    name = "local"

    def __init__(self, folder: Path, generation: Generation, vectors: Vectors) -> None:
        self.generation = generation
        self._folder = folder
        self._vectors = vectors
        self._unsynced: set[_PartitionFile] = set()
        try:
            manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=_Manifest)
            self.position = manifest.position
            self._files = {partition: self._open(partition) for partition, _ in manifest.rows}
            if manifest.generation != generation or not all(self._files[p].is_sound(n) for p, n in manifest.rows):
                self.clear()
        except (OSError, ValueError):
            self.clear()

    def clear(self) -> None:
        self.position, self._files, self._unsynced = "", {}, set()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700, parents=True)

    def apply(self, changes: Sequence[Change]) -> None:
        stored = self._vectors.get(self.generation, list({change.id for change in changes}), cold=False)
        by_partition: defaultdict[Partition, dict[str, Floats | None]] = defaultdict(dict)
        for change in changes:
            where, vector = stored.get(change.id, (None, None))
            is_here = where == msgspec.structs.astuple(change.partition)
            by_partition[change.partition][change.id] = vector if is_here else None
        for partition, vectors in by_partition.items():
            if partition not in self._files:
                self._files = self._files | {partition: self._open(partition)}  # a new dict, as searches read the old
            self._files[partition].write(vectors)
            self._unsynced.add(self._files[partition])

    def commit(self, position: str) -> None:
        while self._unsynced:
            self._unsynced.pop().sync()
        rows = [(partition, len(file.rows)) for partition, file in self._files.items()]
        manifest = _Manifest(self.generation, position, rows)
        write_atomically(self._folder / "manifest.json", msgspec.json.encode(manifest), durable=False)
        self.position = position

    def nearest(self, query: Floats, visibility: Visibility, most: int) -> dict[str, float]:
        pairs = chain.from_iterable(file.nearest(query, most) for file in self._visible(visibility))
        return {number.to_bytes(8).hex(): score for score, number in sorted(pairs, reverse=True)[:most]}

    def similarities(self, query: Floats, visibility: Visibility, ids: Sequence[str]) -> dict[str, float]:
        held: dict[str, float] = {}
        by_number = {int(id, 16): id for id in ids}
        for file in self._visible(visibility):
            held |= file.similarities(query, by_number)
        cold = [id for id in ids if id not in held]
        return held | self._vectors.similarities(self.generation, query, visibility, cold) if cold else held

    def ids(self, partition: Partition) -> set[str]:
        rows = self._files[partition].rows["id"].tolist() if partition in self._files else []
        return {f"{id:016x}" for id in rows if id != _FREE}

    def _visible(self, visibility: Visibility) -> list[_PartitionFile]:
        return [file for partition, file in self._files.items() if visibility.includes(partition)]

    def _open(self, partition: Partition) -> _PartitionFile:
        name = f"{partition.project}.{partition.owner}.{partition.scope}"
        return _PartitionFile(self._folder / name, self.generation.dim)
