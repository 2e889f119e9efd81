"""The brief's opening: the card of the work in hand, and a line for each of the last few other conversations."""

import itertools
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import BY_REQUEST, Memory, Visibility
from betterdb.core.strings import count_tokens, one_line
from betterdb.core.times import DAY_MS, MINUTE_MS, to_day
from betterdb.git.changed_files import MAIN_BRANCHES
from betterdb.recall.cards import cards_of
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import session_label
from betterdb.recall.outlines import SENTENCE_END, outline_of
from betterdb.recall.succession import repeats
from betterdb.store.catalog import Conversation
from betterdb.store.read_once import read_once
from betterdb.store.store import Store

LASTING_BRANCHES = ("", "HEAD", *MAIN_BRANCHES, "dev", "development", "next", "staging", "production")
"""All kinds of work happen on them, so they say nothing of the subject."""

_CONVERSATIONS_READ = 100
_CARDS_READ = 50
_LINES = 13
_LINES_TOKENS = 700
_LINE_CHARS = 160
_TITLE_CHARS = 48
_OUTCOME_CHARS = 360
_SYMBOLS_ON_CARD, _SYMBOLS_IN_LINE = 6, 3
_SIZE_WEIGHT = 0.7
"""People come back to a long conversation for longer: one of ten prompts counts as about three times as recent."""
_NEXT_CHARS = 180
_NEXT_STEP_MS = 7 * DAY_MS
_HOUR_MS = 60 * MINUTE_MS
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


def injectable_card(store: Store, memory: Memory) -> Memory | None:
    """Return a card as it may come unasked, if it may. One that was archived only for idleness may.

    It loses the sentences that repeat something replaced, so that one change of mind hides no whole conversation.
    """
    if memory.archived == BY_REQUEST:
        return None
    if may_inject(store.memories, replace(memory, archived="")):
        return memory
    if not (memory.card and (replaced := store.memories.replaced(memory.conversation))):
        return None

    def standing(text: str) -> str:
        return " ".join(
            each for each in SENTENCE_END.split(text) if not any(repeats(each, old.text) for old in replaced)
        )

    card = replace(memory.card, outcome=standing(memory.card.outcome), next=standing(memory.card.next))
    rest = replace(memory, card=card, text="\n".join((card.title, card.outcome, card.next)))
    return rest if card.outcome and may_inject(store.memories, replace(rest, archived="")) else None


def recent_cards(store: Store, latest: Sequence[Conversation], branch: str, changed: Collection[str]) -> list[Memory]:
    """Return the card to open with, then those likeliest to be revisited. `changed` holds the uncommitted files."""
    on_branch = [each for each in latest if each.branch == branch]
    cards = cards_of(store, list(dict.fromkeys(each.pk for each in (*latest[:_CARDS_READ], *on_branch[:_LINES]))))
    if branch in MAIN_BRANCHES:
        ranked = sorted(cards, key=lambda card: -sum(file in changed for file in card.files))
    else:
        ranked = sorted(cards, key=lambda card: card.branch != branch)
    opening = list(itertools.islice(_allowed(store, ranked), 1))
    others = [card for card in cards if card.id not in {each.id for each in opening} and _has_a_line(card, latest[0])]
    remoteness = {card.id: _remoteness(card, ago) for ago, card in enumerate(others)}
    others.sort(key=lambda card: (branch in LASTING_BRANCHES or card.branch != branch, remoteness[card.id]))
    return [*opening, *itertools.islice(_allowed(read_once(store, around=others[:_LINES]), others), _LINES)]


def _remoteness(memory: Memory, conversations_ago: int) -> float:
    assert memory.card
    return math.log(conversations_ago + 2) - _SIZE_WEIGHT * math.log1p(memory.card.prompts)


def _has_a_line(memory: Memory, latest: Conversation) -> bool:
    """Say whether it has an outcome, or else a next step that work has not long gone on without."""
    is_recent = memory.created_at_ms >= latest.last_said_at_ms - _NEXT_STEP_MS
    return bool(memory.card and (memory.card.outcome or (memory.card.next and is_recent)))


def _allowed(store: Store, cards: Sequence[Memory]) -> Iterator[Memory]:
    return filter(None, (injectable_card(store, card) for card in cards))


def open_next_step(store: Store, memory: Memory) -> str:
    """Return a card's next step, unless a thread that says the same has been closed since."""
    step = memory.card.next if memory.card else ""
    threads = (each for each in store.memories.derived(memory.conversation, all=False) if each.kind == "thread")
    return "" if any(not each.is_current and says_the_same(step, each.text) for each in threads) else step


def says_the_same(step: str, thread: str) -> bool:
    return bool(step) and (thread.casefold().rstrip(".…") in step.casefold() or repeats(step, thread))


def shown_next_step(store: Store, memory: Memory) -> str:
    return one_line(open_next_step(store, memory), _NEXT_CHARS)


def opening_item(memory: Memory, next_step: str, branch: str) -> ContextItem:
    assert memory.card
    where = f", on branch {one_line(memory.branch, 40)}" if memory.branch not in ("", branch) else ""
    label = f"[{session_label(memory)}, {to_day(memory.card.ended_at_ms)}, {memory.client}{where}]"
    marks = f" ({one_line('; '.join(memory.marks), 120)})" if memory.marks else ""
    heading, outcome = f"- {label}{marks} {_in_words(memory.card.title, 100)}", shown_outcome(memory)
    text = "\n  ".join(filter(None, (heading, outcome))) + _next_line(next_step)
    symbols = _symbols_beyond(text, memory)[:_SYMBOLS_ON_CARD]
    return ContextItem(
        memory.id,
        text + code_line(symbols),
        "brief: the work in hand",
        "Where the work stands",
        parts=tuple(map(given_key, (outcome, *symbols))),
        outline=card_outline(outcome, next_step) + code_line(map(outline_of, symbols)),
    )


def card_outline(outcome: str, next_step: str) -> str:
    return outline_of(outcome) + _next_line(outline_of(next_step))


def quotable_of_card(memory: Memory) -> list[str]:
    """Return each wording in which a card may be quoted, before it is cut."""
    said = (memory.card.outcome, memory.card.next) if memory.card else ()
    return [*said, *map(_without_boast, said), *(memory.card.symbols if memory.card else ())]


def _next_line(next_step: str) -> str:
    return f"\n  Next: {next_step}" if next_step else ""


def code_line(symbols: Iterable[str]) -> str:
    return f"\n  Code: {listed}" if (listed := ", ".join(symbols)) else ""


def _code_note(symbols: Iterable[str]) -> str:
    return f" (code: {listed})" if (listed := ", ".join(symbols)) else ""


def _symbols_beyond(text: str, memory: Memory) -> list[str]:
    return [each for each in memory.card.symbols if each not in text] if memory.card else []


def line_items(cards: Sequence[Memory], latest_ms: int, said: str) -> list[ContextItem]:
    """Write a line for each card, without what `said` or a line above it holds. Forks and amends repeat each other."""
    items, room = [], _LINES_TOKENS
    for card in cards:
        item = _line_item(card, latest_ms, said)
        room -= count_tokens(item.text)
        if room < 0:
            break
        items.append(item)
        said += item.text
    return items


def _line_item(memory: Memory, latest_ms: int, said: str) -> ContextItem:
    assert memory.card
    title, conclusion = _in_words(memory.card.title, _TITLE_CHARS), _conclusion(memory)
    unsaid = " ".join(each for each in SENTENCE_END.split(conclusion) if each.rstrip(".") not in said)
    gist = _in_sentences(unsaid or conclusion, _LINE_CHARS - len(title))
    text = f"{title} → {gist}"
    symbols = _symbols_beyond(said + text, memory)[:_SYMBOLS_IN_LINE]
    text += _code_note(symbols)
    label = f"[{session_label(memory)}, {_age(latest_ms - memory.card.ended_at_ms)}]"
    section = f"Other conversations (age as of {to_day(latest_ms)})"
    parts: tuple[str, ...] = (given_key(shown_outcome(memory)),) if shown_outcome(memory) in text else ()
    parts = (*parts, *map(given_key, symbols))
    why, outline = "brief: a recent conversation", outline_of(gist) + _code_note(map(outline_of, symbols))
    return ContextItem(memory.id, f"- {label} {text}", why, section, parts=parts, outline=outline)


def card_line(memory: Memory, outcome: str, next_step: str, latest_ms: int) -> str:
    """Write a card for a prompt. Its outcome and next step are left out if they were given before."""
    assert memory.card
    sharer = memory.shared_by and f"shared by {memory.shared_by}"
    label = (session_label(memory), _age(latest_ms - memory.card.ended_at_ms), one_line(memory.branch, 40), sharer)
    marks = f" ({one_line('; '.join(memory.marks), 120)})" if memory.marks else ""
    gist = " → ".join(filter(None, (_in_words(memory.card.title, 80), outcome)))
    return f"- [{', '.join(filter(None, label))}]{marks} {gist}{_next_line(next_step)}"


def shown_outcome(memory: Memory) -> str:
    return _in_sentences(memory.card.outcome, _OUTCOME_CHARS) if memory.card else ""


def given_key(text: str) -> str:
    """Return what stands for a text in the record of what a conversation was given."""
    return f"said:{derive_id(text)}"


def _in_sentences(text: str, chars: int) -> str:
    """Return as many whole sentences as fit, or else the start of the first."""
    line = _without_boast(one_line(text, 4 * chars))
    ends = [end.start() for end in SENTENCE_END.finditer(line[: chars + 2]) if chars // 3 <= end.start() <= chars]
    return line[: ends[-1]] if ends and len(line) > chars else _in_words(line, chars)


def _without_boast(text: str) -> str:
    return _BOAST.sub(lambda boast: boast[1].upper(), text)


def _in_words(text: str, chars: int) -> str:
    line = one_line(text, chars)
    is_cut_in_word = len(text) > chars and line.endswith("…") and " " in line[chars // 2 :]
    return f"{line.rpartition(' ')[0].rstrip(',;:')}…" if is_cut_in_word else line


def _conclusion(memory: Memory) -> str:
    """Return the outcome, or for a conversation that reached none, where it stopped."""
    return (memory.card.outcome or memory.card.next) if memory.card else ""


def _age(ms: int) -> str:
    if ms >= DAY_MS:
        return f"{ms // DAY_MS}d"
    return f"{ms // _HOUR_MS}h" if ms >= _HOUR_MS else f"{max(0, ms) // MINUTE_MS}min"
