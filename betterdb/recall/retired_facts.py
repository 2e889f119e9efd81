"""Tells whether a sentence states a fact that was replaced or archived, and so must not be quoted."""

from betterdb.core.kinds import TRAITS
from betterdb.core.records import BY_REQUEST, Memory
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.quotable import RatedSentence
from betterdb.text.prompt_cues import telling_terms

_FACT_CHARS = 150
_STATED = 0.7


def retired_facts(match: PromptMatch, conversation: str) -> list[Memory]:
    """Return the replaced and archived facts that came from this conversation or are about the prompt."""
    derived = match.store.memories.derived(conversation) if conversation else []
    facts = (each for each in (*derived, *match.facts) if TRAITS[each.kind].is_fact)
    return [each for each in facts if each.replaced_by or each.archived == BY_REQUEST]


def states(text: str, fact: Memory) -> bool:
    """Say whether a text holds most of a fact's telling words."""
    said = set(telling_terms(fact.text[:_FACT_CHARS]))
    return bool(said) and len(said.intersection(telling_terms(text))) >= _STATED * len(said)


def is_source_of(said: RatedSentence, fact: Memory) -> bool:
    """Say whether a sentence states a fact, or stands where the fact came from and shares words with it."""
    is_there = said.passage.id in fact.passages or (said.turn is not None and said.turn.id == fact.turn)
    return states(said.sentence.text, fact) or (is_there and not said.terms.isdisjoint(telling_terms(fact.text)))
