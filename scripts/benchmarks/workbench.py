"""What the benchmarks share: a data folder of their own, and the product's ingest steps run in this process."""

import contextlib
import hashlib
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median

import msgspec
import numpy as np
import structlog

from betterdb.core.errors import NotATranscriptError
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import SearchRequest
from betterdb.core.records import LOCAL_OWNER, Filters, Generation, Memory, ProjectLocation, Visibility
from betterdb.derive.extracting import extract_next
from betterdb.derive.linking import link_next
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.frontends import launcher
from betterdb.host.home import Home
from betterdb.ingest.embedding import embed_next
from betterdb.ingest.storing import store_next
from betterdb.ingest.transcript_files import find_transcripts
from betterdb.providers.builtin import BuiltinEmbedder
from betterdb.providers.choice import Models
from betterdb.providers.models import Floats
from betterdb.service.context import Context
from betterdb.service.handlers import search as searching
from betterdb.text.terms import terms

BETTERDB = str(Path(sys.executable).with_name("betterdb"))

structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("warning"))


@contextlib.contextmanager
def data_folder(path: Path, *, keep: bool = False) -> Iterator[Home]:
    """Point the product at this folder, with default settings, the built-in embedder and no chat model."""
    for name in [name for name in os.environ if name.startswith("BETTERDB_")]:
        del os.environ[name]
    os.environ.update(BETTERDB_HOME=str(path), BETTERDB_EMBED_PROVIDER="builtin", BETTERDB_SUMMARIZE_MODEL="none")
    home = Home.from_environment()
    if not keep:
        shutil.rmtree(path, ignore_errors=True)
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        yield home
    finally:
        launcher.stop(home)


@contextlib.contextmanager
def in_process(home: Home) -> Iterator[Context]:
    """The service's parts without its workers, on the folder's own Valkey."""
    context = Context(home, home.settings())
    if context.valkey:
        context.valkey.keep_running()
    try:
        context.store.database.call("CONFIG", "SET", "appendfsync", "no")
        context.open()
        yield context
    finally:
        if context.valkey:
            context.valkey.stop()


class CachedEmbedder:
    """The built-in embedder, which embeds no text twice from one run to the next."""

    batch_size = 500

    def __init__(self, folder: Path) -> None:
        self._embedder = BuiltinEmbedder()
        model = hashlib.sha256(self.identify().digest.encode()).hexdigest()[:8]
        self._cache = sqlite3.connect(folder / f"vectors-{model}.sqlite", timeout=600)
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")

    def identify(self) -> Generation:
        return self._embedder.identify()

    def embed(self, texts: Sequence[str]) -> Floats:
        keys = [hashlib.sha256(text.encode()).digest()[:16] for text in texts]
        found = dict(self._cache.execute(f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(keys))})", keys))
        new = {k: self._embedder.embed([text]).tobytes() for k, text in zip(keys, texts, strict=True) if k not in found}
        with self._cache:
            self._cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
        return np.array([np.frombuffer(new.get(key) or found[key], np.float32) for key in keys])


def push_transcripts(context: Context, path: Path, project: str | None = None) -> None:
    store, location = context.store, ProjectLocation(name=project) if project else None
    for file in find_transcripts(path):
        with contextlib.suppress(NotATranscriptError):
            context.capture.read(
                file,
                lambda batch: store.inbox.push(msgspec.json.encode(batch)),
                project=location,
                fallback=ProjectLocation(name="benchmark"),
                ended=True,
            )


def ingest(context: Context, path: Path, embedder: CachedEmbedder, project: str | None = None) -> None:
    """What `betterdb ingest --wait` and the workers do."""
    push_transcripts(context, path, project)
    work_off(context, embedder)


def work_off(context: Context, embedder: CachedEmbedder) -> None:
    store, models = context.store, Models(context.settings, lambda *_: embedder, context.models.chat)
    steps = (store_next, extract_next, mistakes_next, link_next)
    while any(step(store) for step in steps) or decisions_next(store) or embed_next(store, models):
        pass
    context.indexes.catch_up()


def search(
    context: Context,
    query: str,
    project: str | None,
    limit: int,
    *,
    related: bool = False,
    as_of: str | None = None,
) -> list[Hit]:
    request = SearchRequest(
        folder="/",
        project=project,
        all_projects=project is None,
        query=query,
        limit=limit,
        related=related,
        as_of=as_of,
    )
    result = searching.search(context, request, LOCAL_OWNER)
    if result.notices:
        raise SystemExit(f"The search was degraded: {result.notices}")
    return result.hits


def baselines(context: Context, query: str, project: str | None, limit: int) -> dict[str, list[Memory]]:
    """Each index by itself, over the same memories."""
    visibility = Visibility(project=context.store.catalog.named(project)[0].pk if project else None)
    reader, index = context.indexes.keywords.reader(visibility), context.indexes.vectors
    assert index
    vector = context.models.embedder(index.generation).embed([query])[0]
    scores: dict[str, Mapping[str, object]] = {
        "BM25 alone": reader.search((), reader.usages(terms(query)), Filters(), limit),
        "vectors alone": index.nearest(vector, visibility, limit),
    }
    return {name: list(context.store.memories.get(list(ids)).values()) for name, ids in scores.items()}


def betterdb(*arguments: str, given: str = "") -> str:
    return subprocess.run([BETTERDB, *arguments], input=given, text=True, stdout=subprocess.PIPE, check=True).stdout


def interleaved(actions: Mapping[str, Callable[[str], object]], queries: Sequence[str]) -> dict[str, float]:
    """Return each action's median milliseconds. They take turns, so that a busy machine slows them all alike."""
    times: dict[str, list[float]] = {name: [] for name in actions}
    for query in queries:
        for name, action in actions.items():
            start = time.perf_counter()
            action(query)
            times[name].append(1000 * (time.perf_counter() - start))
    return {name: median(each) for name, each in times.items()}


def print_table(title: str, rows: Mapping[str, Mapping[str, object]]) -> None:
    """In Markdown, as docs/benchmarks.md has it."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    lines = [[title, *columns], ["---"] * (len(columns) + 1)]
    lines += ([name, *(_cell(row.get(column, "")) for column in columns)] for name, row in rows.items())
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n", flush=True)


def _cell(value: object) -> str:
    return f"{value:.3f}" if isinstance(value, float) else str(value)
