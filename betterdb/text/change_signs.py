"""Weighs the signs that a later sentence changes what an earlier one said."""

import math
import re
from collections.abc import Mapping, Set
from typing import NamedTuple

from betterdb.text.statements import phrasing
from betterdb.text.statements.claims import read_statement
from betterdb.text.statements.comparing import restates
from betterdb.text.typed_sentences import FAMILY_OF, subject_words

_NEXT_STEP = re.compile(r"(?i)^(?:\w+\W+)?now\b(?! we\b)")
_WE = re.compile(r"(?i)\b(?:we|our|let'?s)\b")
_FEW_WORDS = 3
_LONG_WORDS = 24
_COVERED_WORDS = 12
"""A long fact counts as covered by this many of its rarest words."""


class Signs(NamedTuple):
    covered: float
    """The share of the earlier words, by rarity, that come again."""
    length: float
    """A long sentence shares words by chance."""
    announces: float
    """It announces a change, or denies what was affirmed."""
    rival: float
    """It turns down an earlier word, or gives another tool of the same family, or another number."""
    states: float
    """It is no mere proposal or addition."""


# From a logistic regression on the tuning sets of changes, against the later turns of real histories. The weight of
# `announces` is set by hand: in those sets, the look-alikes and other cases announce changes as often.
_WITH_VECTORS = Signs(covered=12.9, length=-8.9, announces=0.6, rival=1.8, states=1.5)
_CLOSENESS = 7.2
_BIAS = -5.7
_WORDS_ALONE = Signs(covered=16.7, length=-8.8, announces=0.6, rival=1.7, states=1.6)
_WORDS_ALONE_BIAS = -4.8
_DISTANT = 1.0


class Worded(NamedTuple):
    """A sentence or two, with their subject words."""

    text: str
    words: frozenset[str]

    @classmethod
    def of(cls, text: str) -> "Worded":
        return cls(text, subject_words(text))


def change_odds(earlier: Worded, later: Worded, weights: Mapping[str, float], closeness: float | None) -> float:
    """Return log-odds, shifted so that from 0 on the later sentence is worth showing.

    `weights` holds the rarity of the earlier words, and `closeness` is that of the memories' vectors, if any.
    """
    rarities = {word: weights[word] for word in earlier.words if word in weights}
    if not (shared := rarities.keys() & later.words):
        return -math.inf
    whole = sum(sorted(rarities.values(), reverse=True)[:_COVERED_WORDS])
    covered, length = min(1, sum(rarities[word] for word in shared) / whole), min(1, len(later.words) / _LONG_WORDS)
    # Reading claims is slow, so it is done only where it could decide.
    if _odds(Signs(covered, length, announces=1, rival=1, states=1), closeness) < 0:
        return -math.inf
    old, new = read_statement(earlier.text), read_statement(_NEXT_STEP.sub("", later.text))
    announces = new.announces_change or _denies(earlier.text) != _denies(later.text)
    rejects = any(words & old.words for claim in new.claims for words in claim.rejected)
    rival = rejects or bool(_sorts(earlier.words) & _sorts(later.words - earlier.words))
    if earlier == later or restates(old, new) or (not (announces or rival) and _only_mentions(earlier, later)):
        return -math.inf
    return _odds(Signs(covered, length, announces, rival, states=bool(new.claims) and not new.adds), closeness)


def _denies(text: str) -> bool:
    return phrasing.DENIAL.search(text) is not None


def _only_mentions(earlier: Worded, later: Worded) -> bool:
    """Say whether it has no new word, or gives an order with the few words of a fact: "run npm install"."""
    is_terse = len(earlier.words - _sorts(earlier.words)) < _FEW_WORDS
    return later.words <= earlier.words or (is_terse and earlier.words <= later.words and not _WE.search(later.text))


def _sorts(words: Set[str]) -> set[str]:
    numbers = {"number" for word in words if word.isdigit() or word in phrasing.NUMBERS}
    return numbers | {FAMILY_OF[word] for word in words if word in FAMILY_OF}


def _odds(found: Signs, closeness: float | None) -> float:
    by_words = _WORDS_ALONE_BIAS + _weighed(found, _WORDS_ALONE)
    if closeness is None:
        return by_words
    # A passage's vector is mostly its reply's, so a distant one counts little against the words.
    return max(by_words - _DISTANT, _BIAS + _weighed(found, _WITH_VECTORS) + _CLOSENESS * closeness)


def _weighed(found: Signs, weights: Signs) -> float:
    return sum(sign * weight for sign, weight in zip(found, weights, strict=True))
