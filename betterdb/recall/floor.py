"""The relevance floor: is a memory about the query at all? Ranking cannot tell, since something always comes first."""

import math
import re

from betterdb.core.records import Memory
from betterdb.recall.candidates import Words
from betterdb.store.keyword_reader import rarity
from betterdb.store.keyword_schema import conversation_number
from betterdb.text.periods import Period
from betterdb.text.prompt_cues import CHATTER_TERMS
from betterdb.text.terms import terms

PLAUSIBLE = 0.5
"""Below this relevance a memory is not worth showing even when asked. From 1 on it is clearly relevant."""

_NAME = re.compile(r"(?<=[\w,] )[A-Z]\w+|\b(?=\w*?[a-z][A-Z])\w+")
"""A capital in mid-sentence or in mid-word."""
_PRIOR_MEMORIES = 20
"""Added to the store's size: three memories prove neither that a word is common nor that a name is foreign."""


class Floor:
    def __init__(self, query: str, words: Words, period: Period | None, *, trusts_vectors: bool) -> None:
        self._usages = words.usages
        self._period = period
        self._trusts_vectors = trusts_vectors
        size = words.reader.size + _PRIOR_MEMORIES
        self._experience = words.reader.size / size
        self._weights = {
            term: rarity(usage.holders, size) / rarity(0, size)
            for term, usage in words.usages.items()
            if term not in CHATTER_TERMS
        }
        self._names = {term for name in _NAME.findall(query) for term in terms(name)[:1]} & self._weights.keys()

    def relevance(self, memory: Memory, similarity: float | None) -> float:
        """Rate a memory: shared rare words and similarity count for it, a name that its conversation lacks against."""
        held = self._usages.keys() & terms(" ".join((memory.text, memory.context, *memory.tags)))
        has_every_word = held and len(held) == len(self._usages)
        is_from_then = self._period and self._period.closeness(memory.created_at_ms) == 1
        least = PLAUSIBLE if has_every_word or is_from_then else 0
        if not self._weights:
            return least
        overlap = sum(self._weights.get(term, 0) for term in held) / math.sqrt(1 + sum(self._weights.values()))
        foreign = self._experience * max((self._weights[name] for name in self._unsaid(memory, held)), default=0)
        if similarity is None or not self._trusts_vectors:
            # The more memories there are, the more words one of them shares by chance.
            return max(least, (overlap - foreign) / (0.5 + 0.13 * self._experience))
        return max(least, (similarity + 0.6 * overlap - foreign) / 1.03)

    def _unsaid(self, memory: Memory, held: set[str]) -> list[str]:
        conversation = conversation_number(memory)
        uses = ((name, self._usages[name].by_conversation) for name in self._names - held)
        return [name for name, where in uses if where is not None and conversation not in where]
