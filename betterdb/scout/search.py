"""Searches a checkout: brings its index up to date, has vectors made in the background, and ranks."""

import contextlib
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.errors import BetterDBError, InputError, ModelReplyError
from betterdb.core.ids import derive_id
from betterdb.core.operations.base import Progress
from betterdb.core.records import Generation
from betterdb.core.redaction import redact
from betterdb.core.strings import printable
from betterdb.git.files import list_files, tracked_but_ignored
from betterdb.git.locations import is_home
from betterdb.git.repository import find_repository
from betterdb.git.source_files import is_source
from betterdb.host.files import modified_at
from betterdb.ingest.switches import Switches
from betterdb.providers.choice import Models
from betterdb.providers.models import Embedder, Floats
from betterdb.scout.chunks import Chunk
from betterdb.scout.index import VERSION, CodeIndex, Place, read_chunks
from betterdb.scout.ranking import files_first, rank

OnProgress = Callable[[Progress], None]

_EMBEDDER_S = 10.0
"""How long a search waits for its query's vector, and for those of a small change."""
_SMALL_CHANGE = 100
"""In chunks."""
_ENOUGH_VECTORS = 0.9
"""With a smaller share, the chunks that have a vector would push out the others."""
_PROGRESS_S = 0.3
_UNUSED_S = 30 * 86_400
_KEYWORDS_ONLY = "Only keywords were searched"


@dataclass(frozen=True)
class Checkout:
    root: Path
    repository: Path
    """The same for all of a repository's worktrees, which share one index."""

    @classmethod
    def around(cls, folder: str) -> "Checkout":
        """Return the repository that `folder` is in, or outside git the folder itself."""
        here = Path(folder).resolve()
        if repository := find_repository(here):
            return cls(repository.worktree.resolve(), repository.main_worktree)
        if is_home(str(here)) or not here.is_dir():
            raise InputError(f"{here} is no project's folder. Run `scout` inside a repository.")
        return cls(here, here)


@dataclass(frozen=True)
class Found:
    chunks: list[Chunk]
    notices: list[str]


@dataclass
class _Cache:
    """An index's file, with the lock of its searches and the one thread that makes its vectors."""

    file: Path
    lock: threading.Lock = field(default_factory=threading.Lock)
    embedding: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "scout-vectors"))

    @contextlib.contextmanager
    def opened(self) -> Iterator[CodeIndex]:
        with contextlib.closing(CodeIndex(self.file)) as index:
            yield index


class Scout:
    """Searches code for as long as the service runs.

    `stores_embedder` names the embedder of the memories, and `on_work` is called while vectors are made.
    """

    def __init__(
        self,
        folder: Path,
        switches: Switches,
        models: Models,
        stores_embedder: Callable[[], Generation],
        on_work: Callable[[], None] = lambda: None,
    ) -> None:
        self._folder = folder
        self._switches = switches
        self._models = models
        self._stores_embedder = stores_embedder
        self._on_work = on_work
        self._caches: dict[Path, _Cache] = {}
        self._queries = ThreadPoolExecutor(4, "scout-query")

    def search(self, checkout: Checkout, query: str, limit: int, on_progress: OnProgress, *, waits: bool) -> Found:
        """Return the best chunks of different files. Unless it `waits`, keywords answer while vectors are made."""
        file = self._folder / f"{derive_id(checkout.repository)}.{VERSION}.sqlite"
        cache, root = self._caches.setdefault(file, _Cache(file)), checkout.root
        paths = self.readable_files(root)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        self._drop_unused(file)
        with _explaining_faults(file):
            try:
                ranked, notices = self._rank(cache, root, paths, query, on_progress, waits)
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.OperationalError):  # a full disk or a lock, and no damage
                    raise
                _remove(file)
                ranked, notices = self._rank(cache, root, paths, query, on_progress, waits)
        return Found(_read(root, files_first(ranked, limit)), notices)

    def search_file(self, root: Path, path: str, query: str, on_progress: OnProgress) -> Found:
        """Return one file's chunks, the best first. The repository's index is neither needed nor made."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=".sqlite") as file, _explaining_faults(self._folder):
            ranked, notices = self._rank(_Cache(Path(file.name)), root, [path], query, on_progress, True)
        return Found(_read(root, ranked), notices)

    def readable_files(self, root: Path) -> list[str]:
        """List the source files that no .gitignore and no off switch excludes."""
        paths = {path for path in list_files(root) if printable(path) == path and is_source(path)}
        paths -= tracked_but_ignored(root)
        return sorted(paths - self._switches.files_off(root, paths))

    def _rank(
        self, cache: _Cache, root: Path, paths: Sequence[str], query: str, on_progress: OnProgress, waits: bool
    ) -> tuple[list[Place], list[str]]:
        query = redact(query)
        embedded_query = self._queries.submit(self._embed_query, query)
        with cache.lock, cache.opened() as index:
            index.refresh(root, paths, on_progress)
            job = cache.embedding.submit(self._embed_chunks, cache, root)
        with cache.opened() as index:  # unlocked, so that waiting for vectors keeps no other search waiting
            _await_vectors(index, (job, embedded_query), on_progress, waits)
        with cache.lock, cache.opened() as index:
            index.refresh(root, paths, on_progress)  # another worktree may have had its turn meanwhile
            places, (by_chunk, by_file) = index.places(), index.keyword_scores(query)
            cosines, notices = _cosines(index, len(places), embedded_query, job)
        if cosines and not by_chunk:
            notices.append("No code has any of these words. The hits are only the nearest in meaning.")
        return rank(query, places, by_chunk, by_file, cosines), notices

    def _embed_query(self, query: str) -> tuple[Floats, str]:
        generation = self._generation()
        return self._models.embedder(generation).embed([generation.query_prefix + query])[0], _id(generation)

    def _embed_chunks(self, cache: _Cache, root: Path) -> None:
        generation = self._generation()
        embedder = self._models.embedder(generation)
        with cache.opened() as index:
            index.use_embedder(_id(generation))
            texts = index.unembedded(root, lambda path: not self._switches.files_off(root, [path]))
            for batch in batched(texts, embedder.batch_size):
                self._on_work()
                _put_vectors(index, batch, embedder, generation.document_prefix)

    def _generation(self) -> Generation:
        return self._models.on_this_machine(self._stores_embedder())

    def _drop_unused(self, in_use: Path) -> None:
        """Mark one index as used, and delete those that were not for a month."""
        in_use.touch(mode=0o600)
        for file in self._folder.glob("*.sqlite"):
            if modified_at(file) < time.time() - _UNUSED_S:
                _remove(file)


def _put_vectors(index: CodeIndex, texts: Sequence[str], embedder: Embedder, prefix: str) -> None:
    """Embed the texts. One that the model refuses is left without a vector, and does not hold up the others."""
    try:
        index.put_vectors(texts, embedder.embed([prefix + text for text in texts]))
    except ModelReplyError:
        for text in texts if len(texts) > 1 else ():
            _put_vectors(index, [text], embedder, prefix)


def _await_vectors(index: CodeIndex, jobs: Collection[Future[Any]], on_progress: OnProgress, waits: bool) -> None:
    deadline = time.monotonic() + _EMBEDDER_S
    while wait(jobs, _PROGRESS_S).not_done:
        on_progress(progress := index.embedding_progress())
        if not waits and (progress.total - progress.done > _SMALL_CHANGE or time.monotonic() > deadline):
            return


def _cosines(
    index: CodeIndex, total: int, embedded_query: Future[tuple[Floats, str]], job: Future[None]
) -> tuple[dict[int, float], list[str]]:
    """Return the chunks' cosines if enough have one, and a notice if any lacks it."""
    try:
        cosines = index.cosines(*embedded_query.result(0))
        if len(cosines) < total and job.done():
            job.result()
    except TimeoutError:
        return {}, [f"{_KEYWORDS_ONLY}: the embedder is not ready yet. `scout --wait` waits for it."]
    except BetterDBError as error:
        return {}, [f"{_KEYWORDS_ONLY}. {error}"]
    if len(cosines) == total:
        return cosines, []
    share = f"{len(cosines):,} of {total:,} vectors are made"
    share += "." if job.done() else " so far. `scout --wait` waits for the rest."
    return (cosines, [share]) if len(cosines) >= _ENOUGH_VECTORS * total else ({}, [f"{_KEYWORDS_ONLY}: {share}"])


def _read(root: Path, places: Sequence[Place]) -> list[Chunk]:
    paths = {place.path for place in places}
    chunks = {(path, chunk.line): chunk for path in paths for chunk in read_chunks(root, path)}
    return [chunks[place.path, place.line] for place in places if (place.path, place.line) in chunks]


def _id(generation: Generation) -> str:
    return derive_id(repr(replace(generation, number=0)))


def _remove(index_file: Path) -> None:
    for file in index_file.parent.glob(f"{index_file.name}*"):
        file.unlink(missing_ok=True)


@contextlib.contextmanager
def _explaining_faults(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise BetterDBError(f"The code index failed: {error}. Check the free disk space, or delete {file}.") from error
