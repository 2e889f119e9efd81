"""Puts a later statement ahead of the best hit, if it may be a newer answer to the same question.

Many a change of mind is worded too freely for the rules to mark, and a question tends to be in the old words. Nothing
is marked or hidden here, so a wrong guess only moves the right answer to second place.
"""

import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher

from betterdb.core.kinds import FACT_KINDS
from betterdb.recall.ranking import Ranked
from betterdb.text.statements.claims import read_statement
from betterdb.text.terms import terms

COMPARED = 3
_AS_CLOSE = 0.62
"""Of the best hit's similarity to the question, or of its score where there are no vectors."""
_SWAPPED_WORDS = 3
_WORD = re.compile(r"\w+")


def put_newer_statement_first(
    ranked: Sequence[Ranked], question: str, similarities: Mapping[str, float | None]
) -> list[Ranked]:
    statements = [each for each in ranked[:COMPARED] if each.memory.kind in FACT_KINDS and not each.memory.replaced_by]
    if not statements or statements[0] is not ranked[0] or ranked[0].memory.pinned:
        return list(ranked)
    best, earlier = ranked[0], ranked[0].memory
    for each in statements[1:]:
        later = each.memory
        if later.partition != earlier.partition or later.created_at_ms <= earlier.created_at_ms or each.score <= 0:
            continue
        ours, theirs = similarities.get(later.id), similarities.get(earlier.id)
        closeness = ours / theirs if ours and theirs and theirs > 0 else each.score / best.score
        if _may_change(earlier.text, later.text, question, closeness):
            factors = each.multiplies | {f"later than {earlier.id}": best.score / each.score}
            lifted = Ranked(later, each.adds, factors, max(each.relevance, best.relevance))
            return [lifted, *(other for other in ranked if other is not each)]
    return list(ranked)


def _may_change(earlier: str, later: str, question: str, closeness: float) -> bool:
    old, new = read_statement(earlier), read_statement(later)
    asked, before, after = (set(terms(text)) for text in (question, earlier, later))
    if not new.claims or new.adds or after == before or _swaps_one_of(asked - after, earlier, later):
        return False
    if rejected := [words for claim in new.claims for words in claim.rejected]:
        return any(words & old.words - asked for words in rejected)
    return closeness >= _AS_CLOSE and len(before & after) >= (1 if new.announces_change else 2)


def _swaps_one_of(asked: set[str], earlier: str, later: str) -> bool:
    """The later one is the same sentence about another thing: van routes, where the question is about bike routes."""
    old, new = (_WORD.findall(text.lower())[:100] for text in (earlier, later))
    edits = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    for at, (edit, start, end, new_start, new_end) in enumerate(edits):
        is_short = edit == "replace" and max(end - start, new_end - new_start) <= _SWAPPED_WORDS
        kept_around = sum(last - first for _, first, last, _, _ in edits[max(0, at - 1) : at + 2]) - (end - start)
        if is_short and kept_around > 1 and asked.intersection(terms(" ".join(old[start:end]))):
            return True
    return False
