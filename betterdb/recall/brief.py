"""The brief that a conversation starts with: where the last one stopped, what is open, and what stands."""

import itertools
from collections.abc import Iterable, Sequence

from betterdb.core.kinds import KINDS, TRAITS, Kind
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.core.strings import one_line
from betterdb.core.times import DAY_MS
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item
from betterdb.recall.reading import open_threads
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store
from betterdb.text.passages import quote

BRIEF_TOKENS = 1_000

_CONVERSATIONS_READ = 100
_TURNS_READ = 200
_STANDING_READ = 200
_PER_SECTION = 6
_THREAD_MS = 7 * DAY_MS
_LINE_CHARS = 240
_PINNED_CHARS = 1_000


def brief(store: Store, visibility: Visibility, branch: str, session_id: str = "") -> list[ContextItem]:
    """Return items by priority. The sections take turns, so that a cut to the budget leaves some of each."""
    ours = _latest_of_person(store, visibility)
    sections = {"Warnings": [], "Open threads": _live_threads(store, visibility, ours)}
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
    rest = {item.id: item for item in (*_where_we_stopped(store, ours, branch, session_id), *in_turns)}
    return [*pins, *(item for item in rest.values() if item.id not in pinned)]


def _latest_of_person(store: Store, visibility: Visibility) -> list[Conversation]:
    """Return the latest conversations that the reader had, however many runs of scripts and subagents came since."""
    most = _CONVERSATIONS_READ
    while True:
        latest = store.catalog.conversations(visibility.project or "", most)
        ours = [
            each for each in latest if each.owner == visibility.owner and not (each.is_subagent or each.is_headless)
        ]
        if ours or len(latest) < most:
            return ours
        most *= 10


def _live_threads(store: Store, visibility: Visibility, latest: Sequence[Conversation]) -> list[Memory]:
    """A task list is seldom ticked off to its end. Once work has gone on without it for a week, it is left out."""
    since_ms = max((each.last_said_at_ms for each in latest), default=0) - _THREAD_MS
    live = (each for each in open_threads(store, visibility) if not each.conversation or each.created_at_ms >= since_ms)
    return _first_allowed(store, live)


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


def _where_we_stopped(store: Store, latest: Sequence[Conversation], branch: str, session_id: str) -> list[ContextItem]:
    # The conversation in hand comes last: after a compaction it may be the only one.
    ours = sorted(latest, key=lambda each: (each.session_id == session_id, each.branch != branch))
    return next(filter(None, (_ending(store, conversation, branch) for conversation in ours[:3])), [])


def _ending(store: Store, conversation: Conversation, branch: str) -> list[ContextItem]:
    turns = store.turns.last(conversation.pk, _TURNS_READ)
    last = {turn.role: turn for turn in turns if not (turn.is_taken_back or turn.is_headless)}
    talk = sorted((last[role] for role in ("user", "assistant") if role in last), key=lambda turn: turn.order)
    if not talk:
        return []
    passages = store.memories.get(store.memories.passage_ids(conversation.pk, talk[0].exchange)).values()
    quoting = [memory for memory in passages if any(span.turn == talk[-1].id for span in memory.spans)]
    shown = (memory for memory in passages if any(span.turn == turn.id for span in memory.spans for turn in talk))
    if not quoting or not all(may_inject(store.memories, memory) for memory in shown):
        return []
    is_elsewhere = conversation.branch not in ("", branch)
    title = "The last conversation" + (f" (on branch {one_line(conversation.branch, 60)})" if is_elsewhere else "")
    text = "It ended: " + " ".join(one_line(quote(turn), 200 if turn.role == "user" else 450) for turn in talk)
    why = "brief: the last conversation"
    summaries = [memory for memory in store.memories.derived(conversation.pk) if memory.kind == "summary"]
    summaries = [memory for memory in summaries if may_inject(store.memories, memory)]
    is_long = talk[0].position > 0
    gists = [memory_item(each, why, section=title, text=each.text.partition("\n")[0], chars=300) for each in summaries]
    first = min(quoting, key=lambda memory: (memory.position, memory.spans[0].start))
    return [*(gists if is_long else []), memory_item(first, why, section=title, text=text, chars=700)]
