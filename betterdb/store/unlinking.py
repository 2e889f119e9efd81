"""Takes a link away in the same write that breaks it, so that no link leads nowhere by mistake."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from betterdb.core.records import Memory


def unlinked(
    before: dict[str, Memory],
    put: Sequence[Memory],
    gone: Sequence[str],
    read: Callable[[list[str]], list[Memory]],
    *,
    forgets: bool,
) -> dict[str, Memory]:
    """Return the memories that lose links by this write, without those links.

    A forget takes only links to what is gone, and what that had replaced keeps its link, and so stays replaced.
    """
    after = {memory.id: memory for memory in put}
    reworded = [id for id, memory in after.items() if id in before and not _keeps_words(before[id], memory)]
    lost = set(gone) if forgets else {*gone, *reworded}
    moved = {id for id, memory in after.items() if id in before and _readers(before[id]) != _readers(memory)}
    pairs = [(id, link.id) for id in sorted(lost | moved) for link in before[id].links]
    after |= {memory.id: memory for memory in read(sorted({other for _, other in pairs} - after.keys() - set(gone)))}
    changed: dict[str, Memory] = {}
    for one, other in pairs:
        if lost & {one, other} or other not in after or _readers(after[one]) != _readers(after[other]):
            for id in {one, other} & after.keys():
                kept = after[id].replaced_by if forgets else ()
                links = tuple(link for link in after[id].links if link.id not in (one, other) or link.id in kept)
                after[id] = changed[id] = replace(after[id], links=links)
    return changed


def _keeps_words(old: Memory, new: Memory) -> bool:
    """Say whether a passage has at most grown, as it does while its exchange goes on."""
    return not old.spans or new.text.startswith(old.text)


def _readers(memory: Memory) -> tuple[str, str]:
    return memory.owner, memory.scope
