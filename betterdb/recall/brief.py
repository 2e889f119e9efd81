"""The brief that a conversation starts with: where the work stands, what is open, and what stands."""

import itertools
from collections.abc import Iterable, Sequence

from betterdb.core.kinds import KINDS, TRAITS, Kind
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.core.times import DAY_MS
from betterdb.recall import recent_work
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item
from betterdb.recall.reading import open_threads
from betterdb.store.store import Store

BRIEF_TOKENS = 1_000

_STANDING_READ = 200
_PER_SECTION = 6
_THREAD_MS = 7 * DAY_MS
_LINE_CHARS = 240
_PINNED_CHARS = 1_000


def brief(
    store: Store, visibility: Visibility, branch: str, session_id: str = "", changed_files: Sequence[str] = ()
) -> list[ContextItem]:
    """Return items by priority. The sections take turns, so that a cut to the budget leaves some of each."""
    ours = recent_work.latest_of_person(store, visibility)
    latest_ms = max((each.last_said_at_ms for each in ours), default=0)
    # The conversation in hand is in its own context, or after a compaction in its hand-off.
    others = [each for each in ours if each.session_id != session_id]
    cards = recent_work.recent_cards(store, others, branch, set(changed_files))
    next_step = recent_work.shown_next_step(store, cards[0]) if cards else ""
    opening = [recent_work.opening_item(card, next_step, branch) for card in cards[:1]]
    lines = [recent_work.line_item(card, latest_ms) for card in cards[1:]]
    sections = {"Warnings": [], "Open threads": _live_threads(store, visibility, latest_ms, next_step)}
    for title in dict.fromkeys(TRAITS[kind].brief_section for kind in KINDS if kind != "thread"):
        if title:
            sections[title] = _standing(store, visibility, [k for k in KINDS if TRAITS[k].brief_section == title])
    columns = (
        [memory_item(memory, f"brief: {title.lower()}", section=title, chars=_LINE_CHARS) for memory in memories]
        for title, memories in sections.items()
    )
    in_turns = (item for row in itertools.zip_longest(*columns) for item in row if item)
    pinned = {memory.id: memory for memory in store.memories.pinned(visibility) if may_inject(store.memories, memory)}
    pins = [memory_item(each, "brief: pinned", section="Pinned", chars=_PINNED_CHARS) for each in pinned.values()]
    rest = {item.id: item for item in (*opening, *lines, *in_turns)}
    return [*pins, *(item for item in rest.values() if item.id not in pinned)]


def _live_threads(store: Store, visibility: Visibility, latest_ms: int, next_step: str) -> list[Memory]:
    """Return the open threads that the opening card does not name: the latest conversation's first, in their order.

    A task list is seldom ticked off to its end. Once work has gone on without it for a week, it is left out.
    """
    live = (
        each
        for each in in_order(open_threads(store, visibility))
        if (not each.conversation or each.created_at_ms >= latest_ms - _THREAD_MS)
        and not recent_work.says_the_same(next_step, each.text)
    )
    return _first_allowed(store, live)


def in_order(threads: Sequence[Memory]) -> list[Memory]:
    """Sort threads by conversation, the latest first, and within one as they are to be done."""
    latest = {
        each.conversation or each.id: each.created_at_ms for each in sorted(threads, key=lambda t: t.created_at_ms)
    }
    return sorted(threads, key=lambda each: (-latest[each.conversation or each.id], each.conversation, each.position))


def _first_allowed(store: Store, memories: Iterable[Memory]) -> list[Memory]:
    return list(itertools.islice((each for each in memories if may_inject(store.memories, each)), _PER_SECTION))


def _standing(store: Store, visibility: Visibility, kinds: Sequence[Kind]) -> list[Memory]:
    """What was saved on purpose is more important than what a model noted, and otherwise the latest wins."""
    latest = store.memories.newest(visibility, kinds, _STANDING_READ)
    memories = [memory for memory in latest if memory.is_current and not memory.is_pinned_by_user]
    distinct = {memory.text.casefold(): memory for memory in reversed(memories)}.values()
    ordered = sorted(distinct, key=lambda each: (bool(each.stale), -each.importance, -each.created_at_ms))
    best = _first_allowed(store, ordered)
    # The other side of a conflict comes right after it.
    sides = (each for memory in best for each in (memory, *store.memories.get(memory.conflicts_with[-2:]).values()))
    return list({memory.id: memory for memory in sides if may_inject(store.memories, memory)}.values())
