"""Search: from a query to candidates, their ranking and their relevance. docs/search.md describes the steps."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import partial

from betterdb.core.errors import BetterDBError
from betterdb.core.records import Filters, Memory, Visibility
from betterdb.providers.choice import Models
from betterdb.recall import deep, succession
from betterdb.recall.archive import unarchived_first
from betterdb.recall.candidates import Meaning, Words, best_by_words, gather
from betterdb.recall.floor import Floor
from betterdb.recall.hops import hop
from betterdb.recall.injectable import may_inject
from betterdb.recall.later_hits import put_later_first, subject_of
from betterdb.recall.ranking import Ranked, rank
from betterdb.recall.similarity import Embedded, QueryEmbedder
from betterdb.recall.variety import diversify
from betterdb.store.indexes import Indexes, VectorIndex
from betterdb.store.store import Store
from betterdb.text.periods import Period, find_period
from betterdb.text.terms import lone_symbols, terms

_CANDIDATES = 100
_EMBED_TIMEOUT_S = 10.0
_TEAM_QUERIES_AT_ONCE = 16
"""Divided by the time that a remote embedder takes, this bounds a server's searches a second."""


@dataclass(frozen=True)
class Query:
    text: str
    visibility: Visibility
    limit: int = 5
    filters: Filters = field(default_factory=Filters)
    as_of_ms: int | None = None
    """Answer as of then: it is the query's today, and nothing later is found."""
    deep: bool = False
    timeout_s: float = _EMBED_TIMEOUT_S
    """How long to wait for the embedder before keywords answer alone."""
    archived: bool = False
    """Search the archive even if memories that are not archived answer."""
    related: bool = False
    """Also follow the best hits' entities one hop."""
    with_later: bool = False
    """Put ahead of a hit what was said later and may replace it."""


@dataclass(frozen=True)
class Found:
    ranked: list[Ranked]
    notices: list[str]


@dataclass(frozen=True)
class _Begun:
    """A query whose subject is with the embedder."""

    now_ms: int
    period: Period | None
    subject: str
    index: VectorIndex | None
    embedding: Future[Embedded] | None
    deadline: float


class Searcher:
    def __init__(self, store: Store, indexes: Indexes, models: Models, *, serves_team: bool = False) -> None:
        self.store = store
        self._indexes = indexes
        self._models = models
        self._embedder = QueryEmbedder(models, _TEAM_QUERIES_AT_ONCE) if serves_team else QueryEmbedder(models)

    def search(self, query: Query) -> Found:
        return self.begin(query)()

    def begin(self, query: Query) -> Callable[[], Found]:
        """Set the embedder to work, and return the function that does the rest. The caller can work meanwhile."""
        return partial(self._finish, query, None if query.deep else self._begin(query))

    def _begin(self, query: Query) -> _Begun:
        now_ms = self.store.clock() if query.as_of_ms is None else query.as_of_ms
        period = find_period(query.text, now_ms)
        subject = period.remove_from(query.text) if period else query.text
        index = self._indexes.vectors
        embedding = self._embedder.embed(subject.strip() or query.text, index.generation) if index else None
        return _Begun(now_ms, period, subject, index, embedding, time.monotonic() + query.timeout_s)

    def _finish(self, query: Query, begun: _Begun | None) -> Found:
        notices: list[str] = []
        ranked = self._search_deeply(query, notices) if query.deep else self._search(query, notices, begun)
        if query.with_later:
            read = partial(self._read_filtered, query)
            asked = subject_of(query.text, self._indexes.keywords.reader(query.visibility))
            ranked = put_later_first(self.store, query.visibility, asked, ranked, read, query.as_of_ms)
        return Found(ranked[: query.limit], notices)

    def _search_deeply(self, query: Query, notices: list[str]) -> list[Ranked]:
        wordings = deep.rewrites(self._models.chat, query.text, notices)
        if not wordings:
            return self._search(query, notices)
        wide = replace(query, limit=max(query.limit, deep.FUSED))
        asked = self._search(wide, notices)
        # An embedder that just failed is not waited for again.
        wide = replace(wide, timeout_s=0) if notices else wide
        fused = deep.fuse(asked, [self._search(replace(wide, text=text), []) for text in wordings])
        return self._current_first(query, fused)

    def may_inject(self, memory: Memory) -> bool:
        return may_inject(self.store.memories, memory)

    def warm_up(self) -> None:
        if index := self._indexes.vectors:
            self._embedder.embed("warm up", index.generation)

    def _search(self, query: Query, notices: list[str], begun: _Begun | None = None) -> list[Ranked]:
        begun = begun or self._begin(query)
        period, subject, index = begun.period, begun.subject, begun.index
        filters = query.filters if query.as_of_ms is None else query.filters.until(query.as_of_ms)
        reader, asked = self._indexes.keywords.reader(query.visibility), terms(subject) or lone_symbols(subject)
        words = Words(reader, asked, reader.usages(asked))
        most = max(_CANDIDATES, query.limit)
        by_words = best_by_words(words, filters, period, most)  # while the embedder is at work
        embedded = _await(begun.embedding, begun.deadline, notices) if begun.embedding else None
        meaning = Meaning(index, *embedded) if index and embedded else None

        candidates = gather(words, by_words, meaning, query.visibility, filters, period, most)
        if meaning and self.store.vectors.generations().live != meaning.index.generation:
            # A migration switched meanwhile, and may have dropped the vectors that were just searched.
            self._indexes.catch_up()
            return self._search(query, notices)
        similarities = {each.id: each.similarity for each in candidates}
        floor = Floor(subject, words, period, trusts_vectors=bool(meaning and meaning.scale))
        rated: dict[str, float] = {}

        def relevance(memory: Memory) -> float:
            if memory.id not in rated:
                rated[memory.id] = floor.relevance(memory, similarities.get(memory.id))
            return rated[memory.id]

        age_weight = self._models.settings.age_weight
        ranked = rank(candidates, words, period, begun.now_ms, partial(self._read, query), query.limit, age_weight)
        if query.related:
            ranked = hop(self.store.graph, ranked, partial(self._read_filtered, query))
        if not query.archived and query.as_of_ms is None:
            ranked = unarchived_first(ranked, relevance)
        best = diversify(ranked, query.limit + sum(bool(each.memory.replaced_by) for each in ranked), relevance)
        best = [Ranked(each.memory, each.adds, each.multiplies, relevance(each.memory)) for each in best]
        return self._current_first(query, best)

    def _read(self, query: Query, ids: list[str]) -> dict[str, Memory]:
        """Read the visible memories from the store, where a forgotten one is gone before the indexes hear of it."""
        memories = self.store.memories
        found = {id: memory for id, memory in memories.get(ids).items() if query.visibility.includes(memory.partition)}
        return found if query.as_of_ms is None else succession.as_of(memories, found, query.as_of_ms)

    def _read_filtered(self, query: Query, ids: list[str]) -> dict[str, Memory]:
        """Read and filter memories that were reached by a link or an entity, and so have passed no filter yet."""
        filters = query.filters if query.as_of_ms is None else query.filters.until(query.as_of_ms)
        if ids and filters != Filters():
            ids = list(self._indexes.keywords.reader(query.visibility).matches_of(ids, filters))
        return self._read(query, ids)

    def _current_first(self, query: Query, ranked: list[Ranked]) -> list[Ranked]:
        return succession.put_current_first(ranked, partial(self._read_filtered, query))[: query.limit]


def _await(embedding: Future[Embedded], deadline: float, notices: list[str]) -> Embedded | None:
    try:
        return embedding.result(max(0, deadline - time.monotonic()))
    except TimeoutError:
        embedding.cancel()
        notices.append("Only keywords were searched: the embedder did not answer in time.")
    except BetterDBError as error:
        notices.append(f"Only keywords were searched. {error}")
    return None
