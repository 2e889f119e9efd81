"""Keeps the first hits from all saying the same thing."""

import functools
import heapq
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from betterdb.core.records import Memory
from betterdb.recall.ranking import Ranked

_PAGE = 5
_FREE_HITS = 2
_SAME_CONVERSATION = 0.8
_SAME_WORDS = 0.5
_TWIN_SHARE = 0.9
_TWINS_COMPARED = 5


def diversify(ranked: Sequence[Ranked], limit: int, relevance: Callable[[Memory], float]) -> list[Ranked]:
    """Take the best `limit`, marking down a conversation's third and later hits, and a passage that repeats a hit.

    If one conversation would still fill the first page, its last place goes to a relevant hit from elsewhere.
    Nothing is dropped: two passages that are nearly the same may differ in the one word that matters.
    """
    waiting = [(-round(each.score, 4), position, each) for position, each in enumerate(ranked)]
    chosen: list[Ranked] = []
    wordings: list[set[str]] = []
    words_of = functools.cache(lambda text: set(text.split()))
    shown: Counter[str] = Counter()
    last_place = max(_FREE_HITS, min(limit, _PAGE) - 1)
    while waiting and len(chosen) < limit:
        _, position, each = heapq.heappop(waiting)
        memory, factors = each.memory, {}
        if memory.conversation and shown[memory.conversation] >= _FREE_HITS:
            factors["same conversation"] = _SAME_CONVERSATION
        if _repeats(memory, wordings, words_of):
            factors["same words"] = _SAME_WORDS
        if factors.keys() - each.multiplies.keys():
            lowered = replace(each, multiplies=each.multiplies | factors)
            heapq.heappush(waiting, (-round(lowered.score, 4), position, lowered))
            continue
        if memory.conversation and shown[memory.conversation] == len(chosen) == last_place:
            others = (entry for entry in sorted(waiting) if entry[2].memory.conversation != memory.conversation)
            fresh = (entry for entry in others if not _repeats(entry[2].memory, wordings, words_of))
            if found := next((entry for entry in fresh if entry[2].score and relevance(entry[2].memory) >= 1), None):
                waiting[waiting.index(found)] = (-round(each.score, 4), position, each)
                heapq.heapify(waiting)
                other = found[2]
                each = replace(other, multiplies=other.multiplies | {"another conversation": each.score / other.score})
        chosen.append(each)
        shown[each.memory.conversation] += 1
        if len(wordings) < _TWINS_COMPARED:
            wordings.append(words_of(each.memory.text))
    return chosen


def _repeats(memory: Memory, wordings: Sequence[set[str]], words_of: Callable[[str], set[str]]) -> bool:
    words = words_of(memory.text) if memory.spans and wordings else set()
    alike = (other for other in wordings if _TWIN_SHARE * len(other) <= len(words) <= len(other) / _TWIN_SHARE)
    return any(len(words & other) >= _TWIN_SHARE * len(words | other) for other in alike)
