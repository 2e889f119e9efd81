"""The brief's opening: the card of the work in hand, and a line for each of the last few other conversations."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import BY_REQUEST, Memory, Visibility
from betterdb.core.strings import one_line
from betterdb.core.times import DAY_MS, MINUTE_MS, to_day
from betterdb.git.changed_files import MAIN_BRANCHES
from betterdb.recall.cards import cards_of
from betterdb.recall.injectable import may_inject
from betterdb.recall.succession import repeats
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store

LASTING_BRANCHES = ("", "HEAD", *MAIN_BRANCHES, "dev", "development", "next", "staging", "production")
"""All kinds of work happen on them, so they say nothing of the subject."""

_CONVERSATIONS_READ = 100
_CARDS_READ = 30
_LINES = 13
_LINE_CHARS = 160
_TITLE_CHARS = 48
_OUTCOME_CHARS = 360
_NEXT_CHARS = 180
_NEXT_STEP_MS = 7 * DAY_MS
_HOUR_MS = 60 * MINUTE_MS
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?![a-z])|(?<=[。！？])")
_BOAST = re.compile(r"\bI(?:['’]ve| have)? successfully (\w)")


def latest_of_person(store: Store, visibility: Visibility) -> list[Conversation]:
    """Return the latest conversations that the reader had, however many runs of scripts and subagents came since."""
    most = _CONVERSATIONS_READ
    while True:
        latest = store.catalog.conversations(visibility.project or "", most)
        ours = [
            each for each in latest if each.owner == visibility.owner and not (each.is_subagent or each.is_headless)
        ]
        if len(ours) > _LINES + 1 or len(latest) < most:
            return ours
        most *= 4


def may_inject_card(store: Store, card: Memory) -> bool:
    """Say whether a card may come unasked. One that was archived only for idleness may."""
    return card.archived != BY_REQUEST and may_inject(store.memories, replace(card, archived=""))


def recent_cards(store: Store, latest: Sequence[Conversation], branch: str, changed: Collection[str]) -> list[Memory]:
    """Return the card to open with, then the latest others. `changed` holds the files that are not committed."""
    on_branch = [each for each in latest if each.branch == branch]
    cards = cards_of(store, list(dict.fromkeys(each.pk for each in (*latest[:_CARDS_READ], *on_branch[:_LINES]))))
    if branch in MAIN_BRANCHES:
        ranked = sorted(cards, key=lambda card: -sum(file in changed for file in card.files))
    else:
        ranked = sorted(cards, key=lambda card: card.branch != branch)
    opening = list(itertools.islice(_allowed(store, ranked), 1))
    in_order = cards if branch in LASTING_BRANCHES else ranked
    others = _allowed(store, [card for card in in_order if card not in opening and _has_a_line(card, latest[0])])
    return [*opening, *itertools.islice(others, _LINES)]


def _has_a_line(memory: Memory, latest: Conversation) -> bool:
    """Say whether it has an outcome, or else a next step that work has not long gone on without."""
    is_recent = memory.created_at_ms >= latest.last_said_at_ms - _NEXT_STEP_MS
    return bool(memory.card and (memory.card.outcome or (memory.card.next and is_recent)))


def _allowed(store: Store, cards: Sequence[Memory]) -> Iterator[Memory]:
    return (card for card in cards if may_inject_card(store, card))


def open_next_step(store: Store, memory: Memory) -> str:
    """Return a card's next step, unless a thread that says the same has been closed since."""
    step = memory.card.next if memory.card else ""
    threads = (each for each in store.memories.derived(memory.conversation) if each.kind == "thread")
    return "" if any(not each.is_current and says_the_same(step, each.text) for each in threads) else step


def says_the_same(step: str, thread: str) -> bool:
    return bool(step) and (thread.casefold().rstrip(".…") in step.casefold() or repeats(step, thread))


def shown_next_step(store: Store, memory: Memory) -> str:
    return one_line(open_next_step(store, memory), _NEXT_CHARS)


def opening_item(memory: Memory, next_step: str, branch: str) -> ContextItem:
    assert memory.card
    where = f", on branch {one_line(memory.branch, 40)}" if memory.branch not in ("", branch) else ""
    label = f"[{_session(memory)}, {to_day(memory.card.ended_at_ms)}, {memory.client}{where}]"
    marks = f" ({one_line('; '.join(memory.marks), 120)})" if memory.marks else ""
    lines = (
        f"- {label}{marks} {_in_words(memory.card.title, 100)}",
        shown_outcome(memory),
        next_step and f"Next: {next_step}",
    )
    text, parts = "\n  ".join(filter(None, lines)), (given_key(shown_outcome(memory)),)
    return ContextItem(memory.id, text, "brief: the work in hand", "Where the work stands", parts=parts)


def line_item(memory: Memory, latest_ms: int) -> ContextItem:
    assert memory.card
    title = _in_words(memory.card.title, _TITLE_CHARS)
    text = f"{title} → {_in_sentences(_conclusion(memory), _LINE_CHARS - len(title))}"
    label = f"[{_session(memory)}, {_age(latest_ms - memory.card.ended_at_ms)}]"
    section = f"Other conversations (age as of {to_day(latest_ms)})"
    parts = (given_key(shown_outcome(memory)),) if shown_outcome(memory) in text else ()
    return ContextItem(memory.id, f"- {label} {text}", "brief: a recent conversation", section, parts=parts)


def card_line(memory: Memory, outcome: str, next_step: str, latest_ms: int) -> str:
    """Write a card for a prompt. Its outcome and next step are left out if they were given before."""
    assert memory.card
    sharer = memory.shared_by and f"shared by {memory.shared_by}"
    label = (_session(memory), _age(latest_ms - memory.card.ended_at_ms), one_line(memory.branch, 40), sharer)
    marks = f" ({one_line('; '.join(memory.marks), 120)})" if memory.marks else ""
    gist = " → ".join(filter(None, (_in_words(memory.card.title, 80), outcome)))
    return f"- [{', '.join(filter(None, label))}]{marks} {gist}" + (f"\n  Next: {next_step}" if next_step else "")


def shown_outcome(memory: Memory) -> str:
    return _in_sentences(memory.card.outcome, _OUTCOME_CHARS) if memory.card else ""


def given_key(text: str) -> str:
    """Return what stands for a text in the record of what a conversation was given."""
    return f"said:{derive_id(text)}"


def _in_sentences(text: str, chars: int) -> str:
    """Return as many whole sentences as fit, or else the start of the first."""
    line = _BOAST.sub(lambda boast: boast[1].upper(), one_line(text, 4 * chars))
    ends = [end.start() for end in _SENTENCE_END.finditer(line[: chars + 2]) if chars // 3 <= end.start() <= chars]
    return line[: ends[-1]] if ends and len(line) > chars else _in_words(line, chars)


def _in_words(text: str, chars: int) -> str:
    line = one_line(text, chars)
    is_cut_in_word = len(text) > chars and line.endswith("…") and " " in line[chars // 2 :]
    return f"{line.rpartition(' ')[0].rstrip(',;:')}…" if is_cut_in_word else line


def _conclusion(memory: Memory) -> str:
    """Return the outcome, or for a conversation that reached none, where it stopped."""
    return (memory.card.outcome or memory.card.next) if memory.card else ""


def _session(memory: Memory) -> str:
    return one_line(memory.session_id, 40)[:8]


def _age(ms: int) -> str:
    if ms >= DAY_MS:
        return f"{ms // DAY_MS}d"
    return f"{ms // _HOUR_MS}h" if ms >= _HOUR_MS else f"{max(0, ms) // MINUTE_MS}min"
