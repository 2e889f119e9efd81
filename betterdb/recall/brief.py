"""The brief that a conversation starts with: where the work stands, what is open, and what stands."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import replace

from betterdb.core.kinds import FACT_KINDS, TRAITS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.core.times import DAY_MS
from betterdb.recall import recent_work
from betterdb.recall.fact_items import fact_item
from betterdb.recall.facts import current_facts
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import fit_to_budget, memory_item
from betterdb.recall.reading import open_threads
from betterdb.store.catalog import Conversation
from betterdb.store.read_once import read_once
from betterdb.store.store import Store
from betterdb.text.fact_wording import plain_form

BRIEF_TOKENS = 1_000

_OPENING_TOKENS = 400
_LEFT_OUT_TOKENS = 35
_FACTS_PER_SECTION = 16
_PROFILE_FACTS = 25
_LINES_FIRST = 5
"""So many conversations come ahead of the facts. The others get the room that is left."""
_THREADS_SHOWN = 6
_THREAD_MS = 7 * DAY_MS
_THREAD_CONVERSATIONS = 5
_LINE_CHARS = 240
_PINNED_CHARS = 1_000

_PINNED, _PROFILE, _THREADS = "Pinned", "The user's profile", TRAITS["thread"].brief_section
_LEFT_OUT = "left-out"
_SAVE = "Save a lasting preference, correction, decision, procedure or gotcha with store_insight."
_WHEN_TO_SAVE = ContextItem("when-to-save", _SAVE, "brief: when to save", is_history=False, outline=_SAVE)


def brief(
    store: Store, visibility: Visibility, branch: str, session_id: str = "", changed_files: Sequence[str] = ()
) -> list[ContextItem]:
    """Return items by priority. The sections take turns, so that a cut to the budget leaves some of each."""
    store = read_once(store)
    ours = recent_work.latest_of_person(store, visibility)
    latest_ms = max((each.last_said_at_ms for each in ours), default=0)
    # The conversation in hand is in its own context, or after a compaction in its hand-off.
    others = [each for each in ours if each.session_id != session_id]
    cards = recent_work.recent_cards(store, others, branch, set(changed_files))
    next_step = recent_work.shown_next_step(store, cards[0]) if cards else ""
    opening = [recent_work.opening_item(card, next_step, branch) for card in cards[:1]]
    lines = recent_work.line_items(cards[1:], latest_ms, "".join(item.text for item in opening))
    pinned = [each for each in store.memories.pinned(visibility) if may_inject(store.memories, each)]
    pins = [_counted(store, visibility, each, _PINNED, _PINNED_CHARS) for each in pinned]
    facts = [
        each for each in current_facts(store, visibility) if not (each.awaits_confirmation or each.is_pinned_by_user)
    ]
    threads = _live_threads(store, visibility, ours, branch, next_step)
    sections = {
        "Warnings": [],
        _THREADS: [memory_item(each, "brief: open threads", section=_THREADS, chars=_LINE_CHARS) for each in threads],
    }
    unread = 0
    for title in dict.fromkeys(TRAITS[kind].brief_section for kind in FACT_KINDS):
        waiting = (each for each in facts if TRAITS[each.kind].brief_section == title)
        best = _with_other_sides(store, _first_allowed(store, waiting, _FACTS_PER_SECTION))
        sections[title] = [_counted(store, visibility, each, title, _LINE_CHARS) for each in best]
        unread += len(list(waiting))
    in_turns = (item for row in itertools.zip_longest(*sections.values()) for item in row if item)
    pinned_ids = {each.id for each in pinned}
    by_priority = (*opening, *lines[:_LINES_FIRST], *in_turns, *lines[_LINES_FIRST:])
    rest = {item.id: item for item in by_priority if item.id not in pinned_ids}
    return [*pins, *rest.values(), *_left_out(unread)]


def profile_items(store: Store, facts: Sequence[Memory]) -> list[ContextItem]:
    best = facts[:_PROFILE_FACTS]
    items = [_counted(store, Visibility(project=each.project), each, _PROFILE, _LINE_CHARS) for each in best]
    return [*items, *_left_out(len(facts) - len(best))]


def with_opening(opening: Sequence[ContextItem], items: Sequence[ContextItem]) -> list[ContextItem]:
    """Open a project's brief with what holds everywhere. What is over its share gets only the room that is left."""
    first = fit_to_budget([item for item in opening if item.id != _LEFT_OUT], _OPENING_TOKENS)
    said = {plain_form(item.statement) for item in opening if item.statement}
    ids = {item.id for item in opening} - {_LEFT_OUT}
    own = (item for item in items if item.id not in ids and plain_form(item.statement) not in said)
    return [*first, *own, *(item for item in opening if item not in first)]


def fit_brief(items: Sequence[ContextItem], notice: str = "") -> list[ContextItem]:
    """Cut a brief to its budget, and add a line on when to save and one on how much was left out."""
    offered = [item for item in items if item.id != _LEFT_OUT]
    hint = [_WHEN_TO_SAVE] if any(item.is_history for item in offered) else []
    total = sum(item.stands_for for item in items)
    kept = fit_to_budget([*hint, *offered], BRIEF_TOKENS, notice)
    if sum(item.stands_for for item in kept) == total:
        return kept
    kept = fit_to_budget([*hint, *offered], BRIEF_TOKENS - _LEFT_OUT_TOKENS, notice)
    pins = sum(item.section == _PINNED for item in offered if item not in kept)
    return [*kept, *_left_out(total - sum(item.stands_for for item in kept), pins)]


def names_a_tool(item: ContextItem) -> bool:
    return item.id in (_WHEN_TO_SAVE.id, _LEFT_OUT)


def _left_out(count: int, pins: int = 0) -> list[ContextItem]:
    of_them = f" ({pins} pinned)" if pins else ""
    text = f"{count} more{of_them} left out for lack of room. search_context or `betterdb facts` finds them."
    item = ContextItem(_LEFT_OUT, f"- {text}", "brief: not all fits", "Not shown", stands_for=count, outline=text)
    return [item] if count else []


def _counted(store: Store, visibility: Visibility, memory: Memory, section: str, chars: int) -> ContextItem:
    why = f"brief: {section.lower()}"
    return replace(fact_item(store, visibility, memory, why, section=section, chars=chars), stands_for=1)


def _live_threads(
    store: Store, visibility: Visibility, latest: Sequence[Conversation], branch: str, next_step: str
) -> list[Memory]:
    """Return the open threads that the opening card does not name: the latest conversation's first, in their order."""
    live = (
        each
        for each in in_order(open_threads(store, visibility))
        if not (_is_left_behind(each, latest, branch) or recent_work.says_the_same(next_step, each.text))
    )
    return _first_allowed(store, live, _THREADS_SHOWN)


def _is_left_behind(thread: Memory, latest: Sequence[Conversation], branch: str) -> bool:
    """Say whether work has gone on without a captured thread.

    A task list is seldom ticked off to its end, and a closing question that got no answer was declined.
    """
    if not thread.conversation or not latest:
        return False
    if thread.created_at_ms < latest[0].last_said_at_ms - _THREAD_MS:
        return True
    is_on_branch = branch not in recent_work.LASTING_BRANCHES and thread.branch == branch
    since = [each for each in latest if each.last_said_at_ms > thread.created_at_ms and each.pk != thread.conversation]
    if thread.text.endswith(("?", "？")):
        return len(since) > 1
    return len(since) >= _THREAD_CONVERSATIONS and not is_on_branch


def in_order(threads: Sequence[Memory]) -> list[Memory]:
    """Sort threads by conversation, the latest first, and within one as they are to be done."""
    latest = {
        each.conversation or each.id: each.created_at_ms for each in sorted(threads, key=lambda t: t.created_at_ms)
    }
    return sorted(threads, key=lambda each: (-latest[each.conversation or each.id], each.conversation, each.position))


def _first_allowed(store: Store, memories: Iterable[Memory], most: int) -> list[Memory]:
    return list(itertools.islice((each for each in memories if may_inject(store.memories, each)), most))


def _with_other_sides(store: Store, facts: Sequence[Memory]) -> list[Memory]:
    """Put the other side of a conflict right after each fact."""
    sides = (each for fact in facts for each in (fact, *store.memories.get(fact.conflicts_with[-2:]).values()))
    standing = (each for each in sides if not each.awaits_confirmation and may_inject(store.memories, each))
    return list({each.id: each for each in standing}.values())
