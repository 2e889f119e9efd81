"""Lists a project's facts, and finds those that a new statement bears on."""

from collections.abc import Iterable

from betterdb.core.common_words import is_common
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Filters, Memory, Visibility
from betterdb.recall.search import Query, Searcher
from betterdb.store.store import Store
from betterdb.text.fact_wording import plain_form, subject_terms

FACTS_READ = 5_000

_CANDIDATES = 20
_QUERY_CHARS = 1_000
_RELATED = 0.7
"""The relevance from which a fact is related, whatever words it shares."""


def current_facts(store: Store, visibility: Visibility) -> list[Memory]:
    """Return the current facts, suggested ones included, the best first and each wording once."""
    stored = store.memories.newest(visibility, FACT_KINDS, FACTS_READ)
    return distinct(sorted((each for each in stored if each.is_current), key=precedence))


def precedence(fact: Memory) -> tuple[bool, bool, bool, float, int]:
    """Order facts: what was saved on purpose is more important than what was derived, and otherwise the latest wins."""
    return not fact.is_pinned_by_user, fact.awaits_confirmation, bool(fact.stale), -fact.importance, -fact.created_at_ms


def distinct(facts: Iterable[Memory]) -> list[Memory]:
    """Keep the first of each wording."""
    first: dict[str, Memory] = {}
    for fact in facts:
        first.setdefault(plain_form(fact.text), fact)
    return list(first.values())


def related_facts(searcher: Searcher, text: str, visibility: Visibility, timeout_s: float) -> list[Memory]:
    """Return the other current facts on the subject of a statement, the closest first."""
    text = text[:_QUERY_CHARS]
    query = Query(text, visibility, _CANDIDATES, Filters(kinds=FACT_KINDS), timeout_s=timeout_s)
    subject, said = subject_terms(text), plain_form(text)
    return distinct(
        each.memory
        for each in searcher.search(query).ranked
        if (each.relevance >= _RELATED or _share_a_subject(subject, subject_terms(each.memory.text)))
        and plain_form(each.memory.text[:_QUERY_CHARS]) != said
        and searcher.may_inject(each.memory)
    )


def _share_a_subject(ours: set[str], theirs: set[str]) -> bool:
    shared, fewest = ours & theirs, min(len(ours), len(theirs))
    return bool(shared) and len(shared) * (3 if all(map(is_common, shared)) else 6) >= fewest
