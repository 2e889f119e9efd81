"""Finds near-duplicates. The latest wording stays, and the others go to the archive."""

from collections.abc import Iterator, Sequence

import numpy as np

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory
from betterdb.store.store import Store
from betterdb.text.terms import terms
from betterdb.text.wording import may_differ, unmatched

_SIMILARITY = 0.92
_MOST_GROUPED = 12
_MOST_COMPARED = 2_000


def neighbourhoods(store: Store, memories: Sequence[Memory], least: float) -> Iterator[tuple[Memory, list[Memory]]]:
    """Yield each of the latest memories with the earlier ones whose cosine is above `least`, the closest first."""
    latest = sorted(memories, key=lambda each: (-each.created_at_ms, each.id))[:_MOST_COMPARED]
    live = store.vectors.generations().live
    vectors = store.vectors.get(live, [each.id for each in latest]) if live else {}
    embedded = [each for each in latest if each.id in vectors]
    matrix = np.array([vectors[each.id][1] for each in embedded])
    for at, memory in enumerate(embedded):
        cosines = matrix[at + 1 :] @ matrix[at]
        close = sorted(np.flatnonzero(cosines > least).tolist(), key=lambda row: -cosines[row])
        yield memory, [embedded[at + 1 + row] for row in close]


def find_duplicates(store: Store, memories: Sequence[Memory]) -> Iterator[tuple[Memory, list[Memory]]]:
    """Yield each memory that stays, with its duplicates. Only facts count: passages and summaries are a record."""
    facts = [each for each in memories if each.kind in FACT_KINDS and each.is_current and not each.basis]
    taken: set[str] = set()
    for kept, close in neighbourhoods(store, facts, _SIMILARITY):
        if kept.id not in taken:
            twins = [each for each in close if each.id not in taken and _is_duplicate_of(each, kept)][:_MOST_GROUPED]
            taken.update(each.id for each in twins)
            if twins:
                yield kept, twins


def _is_duplicate_of(twin: Memory, kept: Memory) -> bool:
    """Say whether `twin` may be archived for `kept`: not if it was used, nor a user's words for a model's note."""
    is_wanted = twin.pinned or twin.used_at_ms or (kept.made_by and not twin.made_by)
    is_linked_apart = _opposed(twin) - _opposed(kept)
    if is_wanted or is_linked_apart or twin.kind != kept.kind or may_differ(twin.text, kept.text):
        return False
    return len(unmatched(terms(twin.text), terms(kept.text))) <= 1


def _opposed(memory: Memory) -> set[str]:
    return {link.id for link in memory.links if link.relation in ("updates", "contradicts")}
