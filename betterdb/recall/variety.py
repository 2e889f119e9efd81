"""Keeps the first hits from all saying the same thing."""

import heapq
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from betterdb.recall.ranking import Ranked

_FREE_HITS = 2
_SAME_CONVERSATION = 0.8
_SAME_WORDS = 0.5
_TWIN_SHARE = 0.9
_TWINS_COMPARED = 5


def diversify(ranked: Sequence[Ranked], limit: int) -> list[Ranked]:
    """Take the best `limit`, marking down a conversation's third and later hits, and a passage that repeats a hit.

    Nothing is dropped: two passages that are nearly the same may differ in the one word that matters.
    """
    waiting = [(-round(each.score, 4), position, each) for position, each in enumerate(ranked)]
    chosen: list[Ranked] = []
    wordings: list[set[str]] = []
    shown: Counter[str] = Counter()
    while waiting and len(chosen) < limit:
        _, position, each = heapq.heappop(waiting)
        memory, factors = each.memory, {}
        words = set(memory.text.split())
        if memory.conversation and shown[memory.conversation] >= _FREE_HITS:
            factors["same conversation"] = _SAME_CONVERSATION
        if memory.spans and any(len(words & other) >= _TWIN_SHARE * len(words | other) for other in wordings):
            factors["same words"] = _SAME_WORDS
        if factors.keys() - each.multiplies.keys():
            lowered = replace(each, multiplies=each.multiplies | factors)
            heapq.heappush(waiting, (-round(lowered.score, 4), position, lowered))
        else:
            chosen.append(each)
            shown[memory.conversation] += 1
            if len(wordings) < _TWINS_COMPARED:
                wordings.append(words)
    return chosen
