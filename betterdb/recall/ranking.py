"""Scores candidates: a weighted sum of what matches, times the memory's own standing."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from betterdb.core.records import Memory
from betterdb.recall.candidates import Candidate, Words
from betterdb.recall.score_factors import score_factors
from betterdb.store.keyword_reader import rarity
from betterdb.text.periods import Period

Signal = NDArray[np.float64]
"""One value for each candidate, from 0 to 1."""
Groups = NDArray[np.intp]
"""For each candidate, a number below their count that it shares with the others of its group."""

_WEIGHTS = {
    "words": 0.3,
    "meaning": 0.15,
    "exchange": 0.15,
    "conversation's words": 0.2,
    "conversation's meaning": 0.2,
    "time": 0.2,
}
_TIME_FACTOR = 0.6
"""Mostly the named time multiplies, so that it lifts what matches and not everything that was said then."""
_FAIR_MATCH = 0.5
"""The best match counts in full only if it has this share of the query's weight, or this similarity."""
_SPARE_PLACES = 30
_BACKGROUND_RANK = 100
_CROWD = 0.25
"""Similarity counts from that of the 100th closest memory. With fewer memories, it counts from this at most."""


@dataclass(frozen=True)
class Ranked:
    memory: Memory
    adds: dict[str, float]
    multiplies: dict[str, float]
    relevance: float = 0.0
    """How sure it is that the memory is about the query. Unlike the score, it is comparable between searches."""

    @property
    def score(self) -> float:
        return sum(self.adds.values()) * math.prod(self.multiplies.values())

    @property
    def relevant(self) -> bool:
        """Sure enough to be shown unasked."""
        return self.relevance >= 1


def best_first(ranked: Sequence[Ranked]) -> list[Ranked]:
    return sorted(ranked, key=lambda each: (-round(each.score, 4), -each.memory.created_at_ms, each.memory.id))


def rank(
    candidates: Sequence[Candidate],
    words: Words,
    period: Period | None,
    now_ms: int,
    read: Callable[[list[str]], dict[str, Memory]],
    limit: int,
    age_weight: float = 0,
) -> list[Ranked]:
    """Score the candidates, the best first. Only a shortlist is `read`, long enough for the top `limit` to change."""
    if not candidates:
        return []
    signals = _signals(candidates, words, period)
    adds = np.column_stack([_WEIGHTS[name] * signal for name, signal in signals.items()])
    timely = 1 + _TIME_FACTOR * signals.get("time", np.zeros(len(candidates)))
    said = [each.match.said_at_ms for each in candidates]
    shortlist = np.lexsort((said, (adds.sum(axis=1) * timely).round(4)))[::-1][: _SPARE_PLACES + 2 * limit].tolist()
    memories = read([candidates[at].id for at in shortlist])
    ranked = []
    for at, row in zip(shortlist, adds[shortlist].tolist(), strict=True):
        if memory := memories.get(candidates[at].id):
            factors = score_factors(memory, now_ms, age_weight) | ({"time": float(timely[at])} if period else {})
            ranked.append(Ranked(memory, dict(zip(signals, row, strict=True)), factors))
    return best_first(ranked)


def _signals(candidates: Sequence[Candidate], words: Words, period: Period | None) -> dict[str, Signal]:
    conversations = [each.match.conversation for each in candidates]
    by_conversation = _numbered(conversations)
    by_exchange = _numbered([(each.match.conversation, each.match.exchange or each.id) for each in candidates])
    bm25 = np.array([each.match.bm25 for each in candidates])
    fair = _FAIR_MATCH * sum(rarity(max(1, usage.holders), words.reader.size) for usage in words.usages.values())
    by_words = bm25 / (max(bm25.max(), fair) or 1)
    by_meaning = _by_meaning(candidates, by_words)
    pooled_words = _pooled(by_words, by_conversation)
    signals = {
        "words": by_words,
        "meaning": by_meaning,
        "exchange": _best_in_group((by_words + by_meaning) / 2, by_exchange),
        "conversation's words": _conversation_words(conversations, pooled_words, words) * by_words.max(),
        "conversation's meaning": _pooled(by_meaning, by_conversation) * by_meaning.max(),
    }
    if period:
        signals["time"] = np.array([period.closeness(each.match.said_at_ms) for each in candidates])
    return signals


def _by_meaning(candidates: Sequence[Candidate], by_words: Signal) -> Signal:
    """Rate how far each similarity stands out from the crowd. One with no vector yet is as good as its words."""
    similarities = np.array([each.similarity for each in candidates], dtype=float)
    known = np.sort(similarities[~np.isnan(similarities)])
    if not len(known):
        return by_words
    background = max(0, known[-_BACKGROUND_RANK]) if len(known) >= _BACKGROUND_RANK else min(known[0], _CROWD)
    above = np.maximum(similarities - background, 0) / max(known[-1] - background, _FAIR_MATCH - background, 1e-6)
    return np.where(np.isnan(similarities), by_words, above)


def _numbered(groups: Sequence[Hashable]) -> Groups:
    numbers = {group: at for at, group in enumerate(groups)}
    return np.array([numbers[group] for group in groups])


def _best_in_group(signal: Signal, groups: Groups) -> Signal:
    best = np.zeros(len(groups))
    np.maximum.at(best, groups, signal)
    return best[groups]


def _pooled(signal: Signal, groups: Groups) -> Signal:
    """Give each the value of its group: the group's best, plus half of the second best, and so on."""
    order = np.lexsort((-signal, groups))
    in_order = groups[order]
    places = np.arange(len(order)) - in_order.searchsorted(in_order)
    totals = np.bincount(in_order, signal[order] * 0.5**places)
    return totals[groups] / (totals.max() or 1)


def _conversation_words(conversations: Sequence[int], pooled_words: Signal, words: Words) -> Signal:
    """BM25 with whole conversations as the documents: a question's words are often spread over several turns.

    That is known only for rare terms. For the common terms' share, the conversation's best candidates stand in.
    """
    reader = words.reader
    usual_size = reader.size / reader.conversations
    scores = dict.fromkeys(conversations, 0.0)
    common = total = 0.0
    for usage in words.usages.values():
        total += rarity(usage.holders, reader.size) if usage.holders else 0
        if usage.by_conversation is None:
            common += rarity(usage.holders, reader.size)
            continue
        weight = rarity(len(usage.by_conversation), reader.conversations)
        for each in usage.by_conversation.keys() & scores.keys():
            frequency = usage.by_conversation[each]
            scores[each] += weight * frequency / (frequency + 0.3 + 0.9 * reader.conversation_size(each) / usual_size)
    best, share = max(scores.values()) or 1, common / (total or 1)
    whole: Signal = np.array([scores[each] / best for each in conversations])
    return (1 - share) * whole + share * pooled_words
