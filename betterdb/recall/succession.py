"""Puts what is current ahead of what it replaced, and the two sides of a conflict next to each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import msgspec

from betterdb.core.records import Memory
from betterdb.recall.ranking import Ranked, best_first
from betterdb.store.memories import Memories
from betterdb.text.terms import terms

Read = Callable[[list[str]], dict[str, Memory]]

_REPLACED = "replaced"
_REPLACED_FACTOR = 0.5
_EARLIER_SIDE = 0.98
_LONGEST_CHAIN = 50
_REPEATED = 0.7


def put_current_first(ranked: Sequence[Ranked], read: Read) -> list[Ranked]:
    """Give a successor its forerunner's score, since a question may fit the old words better than the new."""
    if not any(each.memory.links for each in ranked):
        return list(ranked)
    best = {each.memory.id: each for each in ranked}

    def lift(memory: Memory, reason: str, score: float, relevance: float) -> None:
        own = best.get(memory.id)
        lifted = own if own and own.score >= score else Ranked(memory, {reason: score}, {})
        best[memory.id] = replace(lifted, relevance=max(relevance, own.relevance if own else 0))

    for each in ranked:
        if each.memory.replaced_by:
            lowered = best[each.memory.id] = replace(each, multiplies=each.multiplies | {_REPLACED: _REPLACED_FACTOR})
            for successor in current_versions(each.memory, read):
                lift(successor, f"replaces {each.memory.id}", lowered.score / _REPLACED_FACTOR, each.relevance)
    for each in best_first(list(best.values())):
        if not each.memory.conflicts_with:
            continue
        for other in read(list(each.memory.conflicts_with)).values():
            # Among equal scores, the later one comes first.
            share = 1 if other.created_at_ms > each.memory.created_at_ms else _EARLIER_SIDE
            lift(other, f"in conflict with {each.memory.id}", each.score * share, each.relevance)
    return best_first(list(best.values()))


def as_of(memories: Memories, found: dict[str, Memory], then_ms: int) -> dict[str, Memory]:
    """Return the memories as they stood then: with no link to anything later, and no word on later commits."""
    others = memories.get(list({link.id for memory in found.values() for link in memory.links}))
    known = {id for id, other in others.items() if other.created_at_ms <= then_ms}
    return {
        id: msgspec.structs.replace(memory, links=tuple(link for link in memory.links if link.id in known), stale=())
        for id, memory in found.items()
    }


def is_outdated(memories: Memories, memory: Memory) -> bool:
    """Say whether it was replaced, or is a summary that repeats something that was."""
    if memory.replaced_by or memory.kind != "summary" or not memory.conversation:
        return bool(memory.replaced_by)
    return any(repeats(memory.text, each.text) for each in memories.replaced(memory.conversation))


def repeats(text: str, other: str) -> bool:
    """Say whether a text holds most of the words that another opens with."""
    said = set(terms(other.partition("\n")[0].removeprefix("User: ")[:100]))
    return bool(said) and len(said.intersection(terms(text))) >= _REPEATED * len(said)


def current_versions(memory: Memory, read: Read) -> list[Memory]:
    current: dict[str, Memory] = {}
    seen, later = {memory.id}, set(memory.replaced_by)
    while later and len(seen) < _LONGEST_CHAIN:
        seen |= later
        found = read(sorted(later)).values()
        current |= {each.id: each for each in found if not each.replaced_by}
        later = {id for each in found for id in each.replaced_by} - seen
    return list(current.values())
