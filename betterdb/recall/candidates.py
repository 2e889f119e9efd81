"""Gathers the memories that might answer a query, with what each index says of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from betterdb.core.records import Filters, Visibility
from betterdb.recall.similarity import Scale
from betterdb.store.floats import Floats
from betterdb.store.indexes import VectorIndex
from betterdb.store.keyword_reader import KeywordReader, Match, Usage
from betterdb.text.periods import Period

_SCORED_ONE_BY_ONE = 1_000
_MOST_NEIGHBOURS = 2_000
_LEAST_SIMILARITY = 0.25
"""A memory that shares no word with the query, and is no closer than this, is no candidate."""


@dataclass(frozen=True)
class Words:
    """The query, as the keyword index sees it."""

    reader: KeywordReader
    terms: Sequence[str]
    usages: dict[str, Usage]

    def matches_of(self, ids: Sequence[str], filters: Filters) -> dict[str, Match]:
        return self.reader.matches_of(ids, filters, self.terms, self.usages)


@dataclass(frozen=True)
class Meaning:
    """The query, as the vector index sees it."""

    index: VectorIndex
    vector: Floats
    scale: Scale | None

    def similarity(self, cosine: float) -> float:
        return self.scale.similarity(cosine) if self.scale else cosine


class Candidate(msgspec.Struct, frozen=True, gc=False):
    id: str
    match: Match
    similarity: float | None
    """None without a vector."""


def best_by_words(words: Words, filters: Filters, period: Period | None, most: int) -> dict[str, Match]:
    """Take the `most` best of the keyword index, and as many again from the period that the query names."""
    reader = words.reader
    matches = reader.search(words.terms, words.usages, filters, most)
    for during in _during(filters, period):
        matches |= reader.search(words.terms, words.usages, during, most)
        matches |= words.matches_of(reader.ids(during, most), during)
    return matches


def gather(
    words: Words,
    by_words: Mapping[str, Match],
    meaning: Meaning | None,
    visibility: Visibility,
    filters: Filters,
    period: Period | None,
    most: int,
) -> list[Candidate]:
    """Add as many from the vector index as `best_by_words` took, and have each index rate the other's."""
    if meaning is None:
        return [Candidate(id, match, None) for id, match in by_words.items()]
    matches, cosines = dict(by_words), dict[str, float]()
    for each in (filters, *_during(filters, period)):
        cosines |= (nearest := _nearest(words.reader, meaning, visibility, each, most))
        new = (id for id in nearest if id not in matches)
        close = [id for id in new if each is not filters or meaning.similarity(nearest[id]) >= _LEAST_SIMILARITY]
        matches |= words.matches_of(close, each)
    cosines |= meaning.index.similarities(meaning.vector, visibility, [id for id in matches if id not in cosines])
    return [
        Candidate(id, match, meaning.similarity(cosines[id]) if id in cosines else None)
        for id, match in matches.items()
    ]


def _during(filters: Filters, period: Period | None) -> list[Filters]:
    if period is None:
        return []
    since_ms, until_ms = max(filters.since_ms, period.start_ms), min(filters.until_ms, period.end_ms - 1)
    return [replace(filters, since_ms=since_ms, until_ms=until_ms)] if since_ms <= until_ms else []


def _nearest(
    reader: KeywordReader, meaning: Meaning, visibility: Visibility, filters: Filters, most: int
) -> dict[str, float]:
    """Return the nearest cosines. Vector indexes filter by visibility only; the keyword index does the rest."""
    allowed = reader.size if filters == Filters() else reader.count(filters)
    if allowed < reader.size and allowed <= _SCORED_ONE_BY_ONE:
        cosines = meaning.index.similarities(meaning.vector, visibility, reader.ids(filters, _SCORED_ONE_BY_ONE))
        return {id: cosines[id] for id in sorted(cosines, key=cosines.__getitem__, reverse=True)[:most]}
    enough = min(_MOST_NEIGHBOURS, most * reader.size // max(1, allowed))
    return meaning.index.nearest(meaning.vector, visibility, max(most, enough))
