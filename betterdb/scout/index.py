"""One repository's code index: a SQLite file of paths, digests of words, and vectors.

It holds no code. What a search shows, and what is embedded, is read from the files again and redacted.
"""

import contextlib
import hashlib
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.operations.base import Progress
from betterdb.core.redaction import redact
from betterdb.git.source_files import read_content, source_lines
from betterdb.providers.models import Floats
from betterdb.scout.chunks import Chunk, cut, outline
from betterdb.text.terms import terms

VERSION = 2
"""Part of the file's name. Raise it when the tables, the cutting or the terms change."""

OUTLINE = 0
"""The line under which a file's outline is kept among its chunks."""

_TABLES = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, digest TEXT);
    CREATE TABLE IF NOT EXISTS chunks (id INTEGER PRIMARY KEY, file INTEGER, line INTEGER, key TEXT, defines INTEGER);
    CREATE INDEX IF NOT EXISTS chunks_by_file ON chunks (file);
    CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS embedder (id TEXT);
    CREATE VIRTUAL TABLE IF NOT EXISTS chunk_terms USING fts5(names, text);
    CREATE VIRTUAL TABLE IF NOT EXISTS file_terms USING fts5(names, text);
"""
_LACKING = "FROM chunks JOIN files ON files.id = file WHERE key NOT IN (SELECT key FROM vectors)"
_NAMES_WEIGHT = 3.0
_SETTLED_NS = 2 * 10**9
"""A file that changed later than this may change again with no change of its times."""
_VECTORS_AT_ONCE = 2_000


class Place(NamedTuple):
    """A chunk or an outline, as the index knows it."""

    id: int
    file: int
    path: str
    line: int
    defines: int | None
    """The `name_digest` of the definition that starts in it."""


class CodeIndex:
    """A connection to the index, for one thread."""

    def __init__(self, file: Path) -> None:
        self._database = sqlite3.connect(file, timeout=60)
        try:
            self._database.executescript(_TABLES)
        except sqlite3.Error:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def refresh(self, root: Path, paths: Sequence[str], on_progress: Callable[[Progress], None]) -> None:
        """Make it the index of these files. Only one whose size or times changed is read, and cut if its digest did."""
        known = {path: rest for path, *rest in self._database.execute("SELECT path, id, stamp, digest FROM files")}
        gone = known.keys() - set(paths)
        with self._database:
            for path in gone:
                self._remove(known[path][0])
        stamps = {path: _stamp(root / path) for path in paths}
        changed = [path for path, stamp in stamps.items() if not stamp or path not in known or known[path][1] != stamp]
        for done, path in enumerate(changed):
            on_progress(Progress(step="Reading files", done=done, total=len(changed)))
            id, _, old_digest = known.get(path, (None, "", ""))
            content = _content(root, path)
            digest = hashlib.blake2b(content, digest_size=16).hexdigest()
            chunks = None if digest == old_digest else _chunks(path, content)
            with self._database:
                if chunks is None:
                    self._database.execute("UPDATE files SET stamp = ? WHERE id = ?", (stamps[path], id))
                else:
                    self._remove(id)
                    self._add(path, stamps[path], digest, chunks)
        # Unused vectors are kept for another branch or worktree, unless a file that is still there was shut out.
        if any((root / path).exists() for path in gone) or self._count("vectors") > 2 * self._count("chunks"):
            with self._database:
                self._database.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM chunks)")

    def places(self) -> list[Place]:
        select = "SELECT chunks.id, file, path, line, defines FROM chunks JOIN files ON files.id = file"
        return list(map(Place._make, self._database.execute(select)))

    def keyword_scores(self, query: str) -> tuple[dict[int, float], dict[int, float]]:
        """Return BM25 by chunk, and by file."""
        wanted = " OR ".join(dict.fromkeys(_digests(query).split()))
        select = "SELECT rowid, -bm25({0}, ?, 1) FROM {0} WHERE {0} MATCH ?"
        by_chunk, by_file = (
            dict(self._database.execute(select.format(table), (_NAMES_WEIGHT, wanted))) if wanted else {}
            for table in ("chunk_terms", "file_terms")
        )
        return by_chunk, by_file

    def cosines(self, vector: Floats, embedder_id: str) -> dict[int, float]:
        """Return the cosine of each chunk that has a vector by this embedder."""
        found: dict[int, float] = {}
        select = "SELECT id, vector FROM chunks JOIN vectors USING (key) WHERE (SELECT id FROM embedder) = ?"
        cursor = self._database.execute(select, (embedder_id,))
        while rows := cursor.fetchmany(_VECTORS_AT_ONCE):
            ids, packed = zip(*rows, strict=True)
            matrix = np.frombuffer(b"".join(packed), np.float16).reshape(len(ids), -1)
            found.update(zip(ids, (matrix.astype(np.float32) @ vector).tolist(), strict=True))
        return found

    def use_embedder(self, id: str) -> None:
        """Drop the vectors if another embedder made them."""
        if self._database.execute("SELECT id FROM embedder").fetchall() != [(id,)]:
            with self._database:
                self._database.execute("DELETE FROM vectors")
                self._database.execute("DELETE FROM embedder")
                self._database.execute("INSERT INTO embedder VALUES (?)", (id,))

    def embedding_progress(self) -> Progress:
        total = self._count("chunks")
        lacking = self._database.execute(f"SELECT count(*) {_LACKING}").fetchone()[0]
        return Progress(step="Making vectors", done=total - lacking, total=total)

    def unembedded(self, root: Path, may_read: Callable[[str], bool]) -> Iterator[str]:
        """Yield the texts that lack a vector. One that has changed since the last refresh waits for the next."""
        lacking: dict[str, set[str]] = {}
        for path, key in self._database.execute(f"SELECT path, key {_LACKING}").fetchall():
            lacking.setdefault(path, set()).add(key)
        for path, keys in lacking.items():
            if may_read(path) and (chunks := read_chunks(root, path)):
                texts = (outline(chunks), *(chunk.embedded_text for chunk in chunks))
                yield from (text for text in texts if derive_id(text) in keys)

    def put_vectors(self, texts: Iterable[str], vectors: Floats) -> None:
        rows = zip(map(derive_id, texts), (vector.tobytes() for vector in vectors.astype(np.float16)), strict=True)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _add(self, path: str, stamp: str, digest: str, chunks: Sequence[Chunk]) -> None:
        run, add_chunk = self._database.execute, "INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)"
        file = run("INSERT INTO files VALUES (NULL, ?, ?, ?)", (path, stamp, digest)).lastrowid
        of_path, texts = _digests(redact(path)), [_digests(chunk.text) for chunk in chunks]
        starts = {chunk.name: chunk.line for chunk in reversed(chunks) if chunk.name}
        for chunk, text in zip(chunks, texts, strict=True):
            defines = name_digest(chunk.own_name) if starts.get(chunk.name) == chunk.line else None
            id = run(add_chunk, (file, chunk.line, derive_id(chunk.embedded_text), defines)).lastrowid
            run("INSERT INTO chunk_terms (rowid, names, text) VALUES (?, ?, ?)", (id, _digests(chunk.name), text))
        if chunks:
            run(add_chunk, (file, OUTLINE, derive_id(outline(chunks)), None))
            run("INSERT INTO file_terms (rowid, names, text) VALUES (?, ?, ?)", (file, of_path, " ".join(texts)))

    def _remove(self, file: int | None) -> None:
        run = self._database.execute
        run("DELETE FROM chunk_terms WHERE rowid IN (SELECT id FROM chunks WHERE file = ?)", (file,))
        run("DELETE FROM chunks WHERE file = ?", (file,))
        run("DELETE FROM file_terms WHERE rowid = ?", (file,))
        run("DELETE FROM files WHERE id = ?", (file,))

    def _count(self, table: str) -> int:
        return int(self._database.execute(f"SELECT count(*) FROM {table}").fetchone()[0])


def name_digest(name: str) -> int:
    return zlib.crc32(name.encode())


def read_chunks(root: Path, path: str) -> list[Chunk]:
    """Cut a file as it is now. One that is unreadable, binary or too large has no chunks."""
    return _chunks(path, _content(root, path))


def _content(root: Path, path: str) -> bytes:
    """Read a file, unless a link on its way leads elsewhere."""
    file = root / path
    with contextlib.suppress(OSError, RuntimeError):
        if file.resolve() == file:
            return read_content(file)
    return b""


def _chunks(path: str, content: bytes) -> list[Chunk]:
    try:
        return cut(path, source_lines(content))
    except InputError:
        return []


def _stamp(file: Path) -> str:
    """Return what changes whenever the file does, or nothing if only its content can tell."""
    try:
        status = file.stat()
    except OSError:
        return ""
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if is_settled else ""


def _digests(text: str) -> str:
    return " ".join(f"{zlib.crc32(term.encode()):x}" for term in terms(text))
