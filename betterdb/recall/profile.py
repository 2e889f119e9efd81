"""Reads the profile, and finds the facts that recur in several projects and so may belong in it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from betterdb.core.ids import derive_id
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import Filters, Memory, Visibility
from betterdb.recall.facts import FACTS_READ, current_facts, distinct, precedence
from betterdb.recall.injectable import injectable_among
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store
from betterdb.text.fact_wording import says_everywhere, subject_terms

PROFILE = Visibility(project=PROFILE_ID)

_ALL_PROJECTS = Visibility(project=None)
_PROJECT_WORDS = ("project", "repo", "repository", "codebase")
_HOLDERS_READ = 300
_ALIKE = 0.6
"""The share of their terms that two wordings of one preference have in common."""
_NEGATION = re.compile(r"(?i)\b(?:never|no|not|avoid|stop|without)\b|n['’]t\b")


class Recurring(NamedTuple):
    """Facts of several projects that say the same, the latest first."""

    facts: list[Memory]

    @property
    def ids(self) -> list[str]:
        """The ids that stand for this suggestion. A marker on any of them means that the user has answered it."""
        return [derive_id("for the profile", fact.id) for fact in reversed(self.facts)]


def profile_facts(store: Store, indexes: Indexes) -> list[Memory]:
    """Return what was saved for everywhere, and what any project derived from words like "in all my projects"."""
    reader = indexes.keywords.reader(_ALL_PROJECTS)
    ids = {id for word in _PROJECT_WORDS for id in reader.latest(Filters(kinds=FACT_KINDS), _HOLDERS_READ, word)}
    derived = (each for each in store.memories.get(sorted(ids)).values() if each.made_by and not each.basis)
    facts = [*current_facts(store, PROFILE), *(each for each in derived if says_everywhere(each.text))]
    standing = injectable_among(store, [each for each in facts if not each.awaits_confirmation])
    return distinct(sorted(standing, key=precedence))


def recurring_facts(store: Store, profile: Sequence[Memory]) -> list[Recurring]:
    """Return the suggestions for the profile that the user has yet to answer."""
    stored = store.memories.newest(_ALL_PROJECTS, FACT_KINDS, FACTS_READ)
    held = {each.id for each in profile}
    found = []
    for group in _alike([each for each in stored if each.is_current and not each.basis]):
        if len({each.project for each in group}) > 1 and held.isdisjoint(each.id for each in group):
            recurring = Recurring(injectable_among(store, group))
            if len({each.project for each in recurring.facts}) > 1 and not store.memories.forgotten(recurring.ids):
                found.append(recurring)
    return found


def _alike(facts: Sequence[Memory]) -> Iterator[list[Memory]]:
    """Group facts by their terms. A negated one is never grouped with a plain one."""
    groups: list[tuple[set[str], list[Memory]]] = []
    by_term: defaultdict[tuple[str, bool], list[int]] = defaultdict(list)
    for fact in facts:
        ours, is_negated = subject_terms(fact.text), bool(_NEGATION.search(fact.text))
        # A group that has most of our terms cannot lack all of the rarest, so only their holders are compared.
        rarest = sorted((by_term[term, is_negated] for term in ours), key=len)[: int((1 - _ALIKE) * len(ours)) + 1]
        near = (groups[number] for number in sorted(set().union(*rarest)))
        if group := next((each for theirs, each in near if len(ours & theirs) >= _ALIKE * len(ours | theirs)), None):
            group.append(fact)
            continue
        for term in ours:
            by_term[term, is_negated].append(len(groups))
        groups.append((ours, [fact]))
    return (group for _, group in groups)
