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
_COVERED_WORDS = 8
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


def signs(earlier: str, later: str, weights: Mapping[str, float]) -> Signs | None:
    """Return None if the later sentence has another subject, or says nothing new."""
    before, after = subject_words(earlier) & weights.keys(), subject_words(later)
    if not (shared := before & after):
        return None
    old, new = read_statement(earlier), read_statement(_NEXT_STEP.sub("", later))
    announces = new.announces_change or bool(phrasing.DENIAL.search(earlier)) != bool(phrasing.DENIAL.search(later))
    rejects = any(words & old.words for claim in new.claims for words in claim.rejected)
    rival = rejects or bool(_sorts(before) & _sorts(after - before))
    only_mentions = shared == before and not _WE.search(later) and len(before - _sorts(before)) < _FEW_WORDS
    if restates(old, new) or earlier == later or (not (announces or rival) and (after <= before or only_mentions)):
        return None
    whole = sum(sorted((weights[word] for word in before), reverse=True)[:_COVERED_WORDS])
    return Signs(
        covered=min(1, sum(weights[word] for word in shared) / whole),
        length=min(1, len(after) / _LONG_WORDS),
        announces=announces,
        rival=rival,
        states=bool(new.claims) and not new.adds,
    )


def _sorts(words: Set[str]) -> set[str]:
    numbers = {"number" for word in words if word.isdigit() or word in phrasing.NUMBERS}
    return numbers | {FAMILY_OF[word] for word in words if word in FAMILY_OF}


def change_odds(earlier: str, later: str, weights: Mapping[str, float], closeness: float | None) -> float:
    """Return log-odds, shifted so that from 0 on the later sentence is worth showing.

    `weights` holds the rarity of the earlier words, and `closeness` is that of the memories' vectors, if any.
    """
    if (found := signs(earlier, later, weights)) is None:
        return -math.inf
    by_words = _WORDS_ALONE_BIAS + _weighed(found, _WORDS_ALONE)
    if closeness is None:
        return by_words
    # A passage's vector is mostly its reply's, so a distant one counts little against the words.
    return max(by_words - _DISTANT, _BIAS + _weighed(found, _WITH_VECTORS) + _CLOSENESS * closeness)


def _weighed(found: Signs, weights: Signs) -> float:
    return sum(sign * weight for sign, weight in zip(found, weights, strict=True))
