"""The one test of whether a memory may be put into a conversation unasked."""

from collections.abc import Sequence

from betterdb.core.records import BY_REQUEST, Memory
from betterdb.recall.succession import is_outdated, repeats
from betterdb.store.memories import Memories
from betterdb.store.read_once import read_once
from betterdb.store.store import Store
from betterdb.text.failures import has_fix


def may_inject(memories: Memories, memory: Memory) -> bool:
    """Say whether a memory is in force, and is no mistake without a fix."""
    return not _lacks_fix(memory) and is_in_force(memories, memory)


def injectable_among(store: Store, candidates: Sequence[Memory]) -> list[Memory]:
    """Return those that may be injected. However many they are, Valkey is asked twice."""
    memories = read_once(store, around=candidates).memories
    return [each for each in candidates if may_inject(memories, each)]


def is_in_force(memories: Memories, memory: Memory) -> bool:
    """Say whether a memory is current and a person's, and would bring in nothing that its owner archived."""
    if not memory.is_current:
        return False
    if memory.is_pinned_by_user:
        return True
    return not (_lacks_standing(memories, memory) or is_outdated(memories, memory) or _holds_archived(memories, memory))


def _lacks_fix(memory: Memory) -> bool:
    """Say whether it is a derived mistake that tells only what failed."""
    return memory.kind == "mistake" and bool(memory.made_by) and not (memory.pinned or has_fix(memory.text))


def _lacks_standing(memories: Memories, memory: Memory) -> bool:
    """Say whether it is a script's talk, or was derived from words that have been taken back since."""
    sources = memories.get(memory.passages).values() if memory.made_by else ()
    return memory.is_headless or any(each.is_taken_back or (memory.basis and each.is_headless) for each in sources)


def _holds_archived(memories: Memories, memory: Memory) -> bool:
    """Say whether it is the passage that an archived memory came from, or repeats one that it is related to."""
    related = memories.derived(memory.conversation) if memory.conversation else []
    if memory.basis or memory.kind == "summary":
        related += memories.get(memory.passages).values()
    archived = (each for each in related if each.archived == BY_REQUEST and (memory.basis or each.kind != "summary"))
    return any(memory.basis or memory.id in each.passages or repeats(memory.text, each.text) for each in archived)
