"""Searches the keyword index. A word's rarity is counted among visible memories, so others sway no ranking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec
import tantivy
from tantivy import Occur, Query

from betterdb.core.records import Filters, Visibility
from betterdb.store.keyword_schema import EVERY_MEMORY, SCHEMA, any_mark, conditions, visibility_marks
from betterdb.text.terms import terms as terms_of

_MOST_TERMS = 32
_RARE = 300
"""A term that more memories hold is common: it is counted, but where it is used is not read."""
_ENOUGH_MATCHES = 3_000
"""Once the rarer terms have this many uses, the others only add to those memories' scores."""
_NEAR_WORDS = 4
_NEAR_WEIGHT = 0.35


def rarity(holders: float, among: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (max(0, among - holders) + 0.5) / (holders + 0.5))


@dataclass(frozen=True)
class Usage:
    """How one term is used among the visible memories."""

    holders: int
    """How many memories hold it."""
    boost: float
    """Turns tantivy's score, which counts rarity over all projects, into one for the visible memories."""
    by_conversation: dict[int, float] | None
    """BM25's saturated frequency, summed over each conversation's memories. None for a common term."""


class Match(msgspec.Struct, frozen=True, gc=False):
    """What the index knows of a memory, which is enough to draw up a shortlist without reading it."""

    bm25: float
    conversation: int
    exchange: int
    """0 for all but passages."""
    said_at_ms: int


class Located(NamedTuple):
    """Where a memory is."""

    id: str
    conversation: str
    exchange: int


class KeywordReader:
    """Reads one state of the index under one visibility. `counts` caches its numbers of memories and conversations."""

    def __init__(
        self, searcher: tantivy.Searcher, visibility: Visibility, counts: dict[Visibility, tuple[int, int]]
    ) -> None:
        self._searcher = searcher
        is_visible = any_mark(mark for mark in visibility_marks(visibility) if searcher.doc_freq("mark", mark))
        self._indexed = searcher.doc_freq("mark", EVERY_MEMORY)
        self.size = self._count(is_visible)
        self._visible = [] if self.size == searcher.num_docs else [is_visible]
        self._conversation_sizes: dict[int, int] = {}
        self._usages: dict[str, Usage] = {}
        counted_at, self.conversations = counts.get(visibility, (0, 1))
        if self.size and abs(self.size - counted_at) > self.size // 100:  # counting is slow, and an estimate will do
            self.conversations = max(1, round(searcher.cardinality(is_visible, "conversation")))
            counts[visibility] = self.size, self.conversations

    def conversation_size(self, conversation: int) -> int:
        sizes = self._conversation_sizes
        if conversation not in sizes:
            sizes[conversation] = self._searcher.doc_freq("mark", f"conversation:{conversation}")
        return sizes[conversation]

    def usages(self, terms: Sequence[str]) -> dict[str, Usage]:
        """Return how each term is used. A long query keeps its rarest known terms, and a fair share of the unknown."""
        holders = {term: self._searcher.doc_freq("text", term) for term in terms}
        known = sorted((term for term in holders if holders[term]), key=lambda term: holders[term])
        unknown = [term for term in holders if not holders[term]]
        if len(known) > _MOST_TERMS:
            known, unknown = known[:_MOST_TERMS], unknown[: len(unknown) * _MOST_TERMS // len(known)]
        return {term: self._usage(term, holders[term]) for term in known} | dict.fromkeys(unknown, Usage(0, 0, {}))

    def search(self, terms: Sequence[str], usages: dict[str, Usage], filters: Filters, most: int) -> dict[str, Match]:
        """Return the `most` best matches, by id, as far as the filters allow."""
        held = {term: usage for term, usage in usages.items() if usage.holders}
        leading = self._near(terms, held)
        following: list[Query] = []
        uses = 0
        for term, usage in sorted(held.items(), key=lambda pair: pair[1].holders):
            is_needed = uses < _ENOUGH_MATCHES or filters != Filters()
            (leading if is_needed else following).append(Query.boost_query(_term(term), usage.boost))
            uses += usage.holders
        query = self._within(Query.boolean_query([(Occur.Should, clause) for clause in leading]), filters)
        for clause in following:  # one by one, since tantivy reads a union of terms in full
            query = Query.boolean_query([(Occur.Must, query), (Occur.Should, clause)])
        return self._matches(query, most)

    def matches_of(
        self, ids: Sequence[str], filters: Filters, terms: Sequence[str] = (), usages: dict[str, Usage] | None = None
    ) -> dict[str, Match]:
        """Return those of these memories that pass the filters, each with the score that `search` would give it."""
        if not ids:
            return {}
        held = {term: usage for term, usage in (usages or {}).items() if usage.holders}
        words = (Query.boost_query(_term(term), usage.boost) for term, usage in held.items())
        is_wanted = Query.const_score_query(any_mark(f"id:{id}" for id in ids), 0)
        adding = ((Occur.Should, clause) for clause in (*self._near(terms, held), *words))
        return self._matches(Query.boolean_query([(Occur.Must, self._within(is_wanted, filters)), *adding]), len(ids))

    def best_in(self, conversation: int, usages: dict[str, Usage], most: int) -> list[str]:
        """Return the ids of one conversation's best matches."""
        clauses = [(Occur.Should, Query.boost_query(_term(term), usage.boost)) for term, usage in usages.items()]
        is_in = Query.const_score_query(any_mark([f"conversation:{conversation}"]), 0)
        query = Query.boolean_query([(Occur.Must, is_in), (Occur.Must, Query.boolean_query(clauses))])
        hits = self._searcher.search(self._within(query, Filters()), most, count=False).hits
        return self._ids(hits)

    def count(self, filters: Filters) -> int:
        return self._count(self._within(Query.all_query(), filters))

    def latest(self, filters: Filters, most: int, words: str = "") -> list[str]:
        """Return the ids of the newest memories that pass the filters and hold all of these words."""
        musts = [(Occur.Must, query) for query in (Query.all_query(), *map(_term, terms_of(words)))]
        query = self._within(Query.boolean_query(musts), filters)
        hits = self._searcher.search(query, most, count=False, order_by_field="said_at_ms").hits
        return self._ids(hits)

    def locate(self, marks: Sequence[Sequence[str]], filters: Filters, most: int, *, word: str = "") -> list[Located]:
        """Return the newest memories that have a mark of each group and hold the word."""
        musts = [(Occur.Must, query) for query in (*map(any_mark, marks), *map(_term, terms_of(word)[:1]))]
        query = self._within(Query.boolean_query(musts), filters)
        hits = self._searcher.search(query, most, count=False, order_by_field="said_at_ms").hits
        columns = (self._numbers(field, hits) for field in ("number", "conversation", "exchange"))
        return [
            Located(f"{number:016x}", f"{conversation:016x}", exchange - 1)
            for number, conversation, exchange in zip(*columns, strict=True)
        ]

    def ids(self, filters: Filters, most: int) -> list[str]:
        hits = self._searcher.search(self._within(Query.all_query(), filters), most, count=False).hits
        return self._ids(hits)

    def _matches(self, query: Query, most: int) -> dict[str, Match]:
        hits = self._searcher.search(query, most, count=False).hits
        addresses = [address for _, address in hits]
        columns = (self._searcher.fast_field_values(field, addresses) for field in Match.__struct_fields__[1:])
        return dict(zip(self._ids(hits), map(Match, (score for score, _ in hits), *columns), strict=True))

    def _near(self, terms: Sequence[str], held: dict[str, Usage]) -> list[Query]:
        """Return queries that add score where terms that follow each other in the query stand close together."""
        pairs = dict.fromkeys(pair for pair in pairwise(term for term in terms if term in held) if len(set(pair)) > 1)
        return [
            Query.const_score_query(
                Query.phrase_query(SCHEMA, "text", [(0, term) for term in pair], _NEAR_WORDS),
                _NEAR_WEIGHT * sum(rarity(held[term].holders, self.size) for term in pair),
            )
            for pair in list(pairs)[:_MOST_TERMS]
            if min(held[term].holders for term in pair) <= _RARE  # reading positions is slow for common words
        ]

    def _usage(self, term: str, holders_anywhere: int) -> Usage:
        """Return a term's usage. The latest are kept, as a prompt's terms are asked about several times."""
        if (usage := self._usages.get(term)) is None:
            if len(self._usages) >= 2 * _MOST_TERMS:
                self._usages.clear()
            usage = self._usages[term] = self._read_usage(term, holders_anywhere)
        return usage

    def _read_usage(self, term: str, holders_anywhere: int) -> Usage:
        query = self._within(_term(term), Filters())
        # Counting a common term is slow. It is needless if most of its holders must be visible.
        is_mostly_here = holders_anywhere - (self._indexed - self.size) > max(_RARE, holders_anywhere // 2)
        holders = holders_anywhere * self.size // self._indexed if is_mostly_here else self._count(query)
        scale = 1 / rarity(holders_anywhere, self._indexed)
        boost = rarity(holders, self.size) * scale
        if holders > _RARE:
            return Usage(holders, boost, None)
        hits = self._searcher.search(query, _RARE, count=False).hits
        sums: dict[int, float] = {}
        for conversation, (score, _) in zip(self._numbers("conversation", hits), hits, strict=True):
            sums[conversation] = sums.get(conversation, 0) + score * scale
        return Usage(holders, boost, sums)

    def _within(self, query: Query, filters: Filters) -> Query:
        musts = [Query.const_score_query(condition, 0) for condition in (*self._visible, *conditions(filters))]
        return Query.boolean_query([(Occur.Must, each) for each in (query, *musts)]) if musts else query

    def _ids(self, hits: Sequence[tuple[float, tantivy.DocAddress]]) -> list[str]:
        return [number.to_bytes(8).hex() for number in self._numbers("number", hits)]

    def _numbers(self, field: str, hits: Sequence[tuple[float, tantivy.DocAddress]]) -> list[int]:
        return self._searcher.fast_field_values(field, [address for _, address in hits])  # type: ignore[return-value]

    def _count(self, query: Query) -> int:
        return int(self._searcher.search(query, 1).count)  # type: ignore[attr-defined]


def _term(term: str) -> Query:
    return Query.term_query(SCHEMA, "text", term, "freq")
