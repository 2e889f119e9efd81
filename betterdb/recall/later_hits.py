"""Puts a later statement ahead of the hit that it may replace, and marks that hit."""

import re
from collections.abc import Sequence
from dataclasses import replace

import msgspec

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory, Visibility
from betterdb.core.times import to_day
from betterdb.recall.later_statements import LaterStatement, later_statements
from betterdb.recall.ranking import Ranked
from betterdb.recall.succession import Read
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.said import stated_in
from betterdb.store.store import Store
from betterdb.text.statements.claims import read_statement
from betterdb.text.typed_sentences import subject_words

_CHECKED = 10
_SURE_ODDS = 3.0
_EVERYWHERE = 0.2
_FEW_HOLDERS = 20
_ASKS_WHEN = re.compile(r"(?i)\W*when (?:did|was|were)\b")


def subject_of(question: str, reader: KeywordReader) -> frozenset[str]:
    """Return the words by which a question finds talk that may be outdated.

    Those that much of the project holds, such as its own name, are left out. When something happened never changes.
    """
    if _ASKS_WHEN.match(question):
        return frozenset()
    words, most = subject_words(question), max(_FEW_HOLDERS, _EVERYWHERE * reader.size)
    return words - {word for word, usage in reader.usages(sorted(words)).items() if usage.holders > most}


def put_later_first(
    store: Store,
    visibility: Visibility,
    asked: frozenset[str],
    ranked: Sequence[Ranked],
    read: Read,
    until_ms: int | None,
) -> list[Ranked]:
    """`asked` is the question's subject.

    `read` gives the memories that pass the search's filters. One that does not is only named in the mark.
    """
    own = {each.memory.id: each for each in ranked}
    placed: dict[str, Ranked] = {}
    checked = stated_in(store.turns, [each.memory for each in ranked[:_CHECKED] if not each.memory.replaced_by])
    for hit in ranked:
        stated = checked.get(hit.memory.id)
        found = _later_than(store, visibility, hit.memory, stated, asked) if stated else []
        later = [each for each in found if until_ms is None or each.memory.created_at_ms <= until_ms]
        if later and hit.memory.id not in placed:
            for id, memory in read([each.memory.id for each in later]).items():
                placed.setdefault(id, _lifted(memory, own.get(id), hit))
        placed[hit.memory.id] = _marked(placed.get(hit.memory.id, hit), later)
    return list(placed.values())


def _later_than(
    store: Store, visibility: Visibility, memory: Memory, stated: Sequence[str], asked: frozenset[str]
) -> list[LaterStatement]:
    """Return what may replace a current fact, or the user's sentence that a passage was found for.

    Talk often comes back to a subject, so a sentence among others gives way only to one that announces a change.
    """
    if memory.kind in FACT_KINDS:
        return later_statements(store, visibility, memory)
    answers = [each for each in stated if len(asked & subject_words(each)) >= max(1, len(asked) / 2)]
    later = later_statements(store, visibility, memory, " ".join(answers)) if answers else []
    is_whole_prompt = len(stated) == 1 and f"User: {stated[0]}" == memory.text.partition("\n")[0]
    return [each for each in later if _may_outdate_talk(each, asked, is_whole_prompt=is_whole_prompt)]


def _may_outdate_talk(later: LaterStatement, asked: frozenset[str], *, is_whole_prompt: bool) -> bool:
    if read_statement(later.quote).announces_change:
        return is_whole_prompt or later.odds >= _SURE_ODDS
    return is_whole_prompt and bool(asked & subject_words(later.quote))


def _lifted(memory: Memory, own: Ranked | None, earlier: Ranked) -> Ranked:
    relevance = max(earlier.relevance, own.relevance if own else 0)
    return Ranked(memory, {f"later than {earlier.memory.id}": earlier.score}, {}, relevance)


def _marked(hit: Ranked, later: Sequence[LaterStatement]) -> Ranked:
    """Mark the copy that is shown. Nothing is stored."""
    if not later:
        return hit
    unmarked = (each.memory for each in later if each.memory.id not in hit.memory.conflicts_with)
    marks = (f"may be outdated by {each.id} of {to_day(each.created_at_ms)}" for each in unmarked)
    return replace(hit, memory=msgspec.structs.replace(hit.memory, stale=(*marks, *hit.memory.stale)))
