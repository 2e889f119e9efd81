"""Puts a later statement ahead of the hit that it may replace, and marks that hit."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory, Visibility
from betterdb.core.times import to_day
from betterdb.recall.later_statements import LaterStatement, later_statements
from betterdb.recall.ranking import Ranked
from betterdb.recall.succession import Read
from betterdb.store.said import stated_in
from betterdb.store.store import Store
from betterdb.text.typed_sentences import subject_words

_CHECKED = 10
_STATEMENT_SENTENCES = 2


def put_later_first(
    store: Store, visibility: Visibility, question: str, ranked: Sequence[Ranked], read: Read, until_ms: int | None
) -> list[Ranked]:
    """`read` gives the memories that pass the search's filters. One that does not is only named in the mark."""
    own = {each.memory.id: each for each in ranked}
    placed: dict[str, Ranked] = {}
    for rank, hit in enumerate(ranked):
        is_checked = rank < _CHECKED and _is_statement(store, hit.memory, question)
        found = later_statements(store, visibility, hit.memory) if is_checked else []
        later = [each for each in found if until_ms is None or each.memory.created_at_ms <= until_ms]
        if hit.memory.id not in placed:
            for id, memory in read([each.memory.id for each in later]).items():
                placed.setdefault(id, _lifted(memory, own.get(id), hit))
        placed[hit.memory.id] = _marked(placed.get(hit.memory.id, hit), later)
    return list(placed.values())


def _is_statement(store: Store, memory: Memory, question: str) -> bool:
    """Say whether it is a current fact, or an exchange that was found for a short statement of the user's."""
    if memory.replaced_by or memory.kind in FACT_KINDS:
        return not memory.replaced_by
    stated, asked = stated_in(store.turns, [memory])[memory.id], subject_words(question)
    held = asked & subject_words(" ".join(stated))
    return 0 < len(stated) <= _STATEMENT_SENTENCES and len(held) >= max(1, len(asked) / 2)


def _lifted(memory: Memory, own: Ranked | None, earlier: Ranked) -> Ranked:
    relevance = max(earlier.relevance, own.relevance if own else 0)
    return Ranked(memory, {f"later than {earlier.memory.id}": earlier.score}, {}, relevance)


def _marked(hit: Ranked, later: Sequence[LaterStatement]) -> Ranked:
    """Mark the copy that is shown. Nothing is stored."""
    unmarked = (each.memory for each in later if each.memory.id not in hit.memory.conflicts_with)
    marks = (f"may be outdated by {each.id} of {to_day(each.created_at_ms)}" for each in unmarked)
    return replace(hit, memory=msgspec.structs.replace(hit.memory, stale=(*marks, *hit.memory.stale)))
