"""What another agent, or the same one after a compaction, needs to carry a conversation's work on.

It is read from the turns and the card when it is asked for, so it is no copy to forget.
"""

import heapq
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from betterdb.core.records import BY_REQUEST, ERASED, Memory, Turn
from betterdb.core.strings import count_tokens, one_line
from betterdb.derive.cards import card_as_of
from betterdb.derive.mistakes import mistake_id, mistakes_in, runs_in
from betterdb.recall.cards import cards_of
from betterdb.recall.injectable import is_in_force, may_inject
from betterdb.recall.recent_work import injectable_card, open_next_step, says_the_same
from betterdb.recall.tool_answers import fit
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store
from betterdb.text.outcomes import is_check
from betterdb.text.sentences import as_sentence, sentences_in
from betterdb.text.tasks import open_tasks

HANDOFF_TOKENS = 1_400
"""With its heading, a hand-off stays within 1,500."""

_TURNS_READ = 1_000
_TURN_CHARS = 6_000
_TASK_WORDS = 4
_TASKS_BETWEEN = 3
_FILES = 12
_MISTAKES = 3
_QUOTED = 5
_SENTENCE_CHARS = 300
_CHOICE = re.compile(
    r"(?i)\b(?:decided?|chose|choose|opted|went with|go(?:ing)? with|settled on|switch(?:ed)? to|prefer|stick with|keep"
    r"|kept|us(?:e|ed|ing)|moved?|removed?|dropped|instead|rather than|must|don't|do not|never)\b"
)
_REASON = re.compile(r"(?i)\b(?:because|since (?:it|we|they|the|that|this)|so that|to avoid|otherwise|the reason)\b")
_FAILURE = re.compile(
    r"(?i)\b(?:(?:did|does)(?: not|n't) (?:work|help|fix)|won't work|tried\b.*\b(?:but|failed|no)|reverted|rolled back"
    r"|made (?:it|things) worse|no effect|dead end|ruled out|abandoned|gave up)\b"
)
_NARRATION = re.compile(r"(?i)^(?:now |first,? )?(?:let me|if you|i need to|can you|consider)\b|[:?]$")


class _Line(NamedTuple):
    section: str
    text: str
    rank: int = 0
    """Where not all lines fit, those of a lower rank are kept."""


def handoff(store: Store, conversations: Sequence[Conversation], tokens: int = HANDOFF_TOKENS) -> str:
    """Return the hand-off of one session, from its transcript and from what hooks reported of the tools."""
    return written(handoff_sections(store, conversations, tokens))


def handoff_sections(store: Store, conversations: Sequence[Conversation], tokens: int) -> dict[str, list[str]]:
    """Return the lines that fit, by heading."""
    return _assemble(_lines(store, conversations, math.inf), tokens)


def written(sections: Mapping[str, Sequence[str]], worded: Callable[[str], str] = str) -> str:
    return "\n".join("\n- ".join((f"{section}:", *map(worded, lines))) for section, lines in sections.items() if lines)


def quotable_of_handoff(store: Store, conversations: Sequence[Conversation], then_ms: int) -> list[str]:
    """Return each line that a hand-off may have had at that time, before it was cut."""
    return [line.text for line in _lines(store, conversations, then_ms)]


def _lines(store: Store, conversations: Sequence[Conversation], then_ms: float) -> list[_Line]:
    ordered = sorted(conversations, key=lambda each: each.last_said_at_ms)
    own = [each for each in ordered if not each.is_subagent] or [each for each in ordered if each.source]
    strands = [_standing_turns(store, each.pk, then_ms) for each in own]
    talk = list(heapq.merge(*strands, key=lambda turn: turn.said_at_ms))
    reported = next(
        (_latest_turns(store, each.pk, then_ms) for each in ordered if each.is_subagent and not each.source), []
    )
    stored = cards_of(store, [each.pk for each in own])
    if then_ms < math.inf:
        stored = [each for each in stored if each.created_at_ms <= then_ms]
        gone_on = (each for each in own if each.pk not in {card.conversation for card in stored})
        stored += list(filter(None, (card_as_of(store, each, then_ms) for each in gone_on)))
    cards = list(filter(None, (each if each.is_headless else injectable_card(store, each) for each in stored)))
    said = [turn for turn in talk if turn.role in ("user", "assistant", "delegator") and ERASED not in turn.text]
    return [
        *_goal(cards, said),
        *_state(cards, said),
        *_decisions(store, own, said, then_ms),
        *_tests_and_mistakes(store, reported or (strands[-1] if strands else [])),
        *(_Line("Tried and failed", text, 2 + at) for at, text in enumerate(_quoted(said, _FAILURE))),
        *_files(cards, [*reported, *talk]),
        *_next_steps(store, cards, talk, then_ms),
    ]


def _latest_turns(store: Store, conversation: str, then_ms: float) -> list[Turn]:
    if then_ms == math.inf:
        return store.turns.last(conversation, _TURNS_READ)
    return [turn for turn in store.turns.all(conversation) if turn.said_at_ms <= then_ms][-_TURNS_READ:]


def _standing_turns(store: Store, conversation: str, then_ms: float) -> list[Turn]:
    """Return the first and the latest turns, without those that were taken back, or archived by their owner."""
    turns = _latest_turns(store, conversation, then_ms)
    if not turns:
        return []
    ids = store.memories.passage_ids(conversation, turns[0].exchange)
    if len(turns) == _TURNS_READ:
        turns = list({turn.id: turn for turn in (*store.turns.page(conversation, 0, 10), *turns)}.values())
        ids += store.memories.passage_ids(conversation, last=turns[9].exchange)
    passages = store.memories.get(ids).values()
    archived = {span.turn for each in passages if each.archived == BY_REQUEST for span in each.spans}
    return [turn for turn in turns if not turn.is_taken_back and turn.id not in archived]


def _derived(store: Store, conversation: str, kind: str, then_ms: float) -> list[Memory]:
    return [
        each for each in store.memories.derived(conversation) if each.kind == kind and each.created_at_ms <= then_ms
    ]


def _goal(cards: Sequence[Memory], said: Sequence[Turn]) -> Iterator[_Line]:
    """Yield the first and the latest task. "Go on" names no task, and neither does /compact."""
    prompts = [turn.text for turn in said if turn.role != "assistant" and not turn.text.startswith("/compact")]
    tasks = [text for text in prompts if len(text[:200].split()) >= _TASK_WORDS or not text.isascii()] or prompts
    for card in (each.card for each in cards if each.card):
        if not any(card.title.casefold().rstrip("…") in one_line(task, 400).casefold() for task in tasks[:1]):
            yield _Line("Goal", card.title)
    if tasks and tasks[0] != tasks[-1]:
        yield _Line("Goal", f"It began with: {one_line(tasks[0], 400)}", 1)
    yield from (_Line("Goal", f"Then: {one_line(task, 160)}", 4) for task in tasks[1:-1][-_TASKS_BETWEEN:])
    if tasks:
        yield _Line("Goal", f"Task: {one_line(tasks[-1], 400)}")


def _state(cards: Sequence[Memory], said: Sequence[Turn]) -> Iterator[_Line]:
    outcomes = ""
    for card in (each.card for each in cards if each.card):
        outcomes += card.outcome
        yield _Line("State", card.outcome)
        if commits := [f"{each.hash[:9]} {one_line(each.subject, 80)}".strip() for each in card.commits[-5:]]:
            yield _Line("State", f"Commits: {'; '.join(commits)}", 2)
        if card.references:
            yield _Line("State", f"Issues and pull requests: {', '.join(card.references[:8])}", 2)
    reply = next((turn.text for turn in reversed(said) if turn.role == "assistant"), "")
    last = one_line(" ".join(as_sentence(each.text) for each in sentences_in(reply) if not each.is_item), 500)
    if last not in outcomes:
        yield _Line("State", f"The last reply: {last}", 3)


def _decisions(store: Store, own: Sequence[Conversation], said: Sequence[Turn], then_ms: float) -> Iterator[_Line]:
    """Yield the decisions that were noted and still stand, then other sentences that give a choice and its reason."""
    noted = [memory for each in own for memory in _derived(store, each.pk, "decision", then_ms)]
    noted.sort(key=lambda memory: -memory.created_at_ms)
    standing = [one_line(each.text, _SENTENCE_CHARS) for each in noted[:_QUOTED] if may_inject(store.memories, each)]
    known = [one_line(each.text, _SENTENCE_CHARS) for each in noted]
    quoted = [text for text in _quoted(said, _REASON, _CHOICE) if not any(text.partition(": ")[2] in k for k in known)]
    for texts in (standing, quoted):
        yield from (_Line("Decisions and reasons", text, 1 + at) for at, text in enumerate(texts))


def _quoted(said: Sequence[Turn], *patterns: re.Pattern[str]) -> list[str]:
    """Return the latest whole sentences that match every pattern, each with its speaker."""
    found: dict[str, str] = {}
    for turn in reversed(said):
        sentences = sentences_in(turn.text) if patterns[0].search(turn.text[:_TURN_CHARS]) else []
        for text in (each.text for each in sentences):
            is_whole = len(text.split()) > _TASK_WORDS and len(text) <= _SENTENCE_CHARS and not _NARRATION.search(text)
            if is_whole and all(each.search(text) for each in patterns):
                found.setdefault(text, "Agent" if turn.role == "assistant" else "User")
        if len(found) >= _QUOTED:
            break
    return [f"{speaker}: {sentence}" for sentence, speaker in found.items()][:_QUOTED]


def _files(cards: Sequence[Memory], turns: Sequence[Turn]) -> Iterator[_Line]:
    edited = [path for turn in reversed(turns) if turn.changes_files for path in turn.files]
    if changed := list(dict.fromkeys([*edited, *(path for card in cards for path in card.files)])):
        yield _Line("Files", f"Changed, the latest first: {one_line(', '.join(changed[:_FILES]), 600)}")
    if documents := [path for each in cards if each.card for path in each.card.documents]:
        yield _Line("Files", f"Plans and notes: {one_line(', '.join(documents), 300)}", 1)


def _next_steps(store: Store, cards: Sequence[Memory], talk: Sequence[Turn], then_ms: float) -> Iterator[_Line]:
    steps = [open_next_step(store, card) for card in cards]
    yield from (_Line("Next step", step) for step in steps)
    threads = [each for card in cards for each in _derived(store, card.conversation, "thread", then_ms)]
    threads.sort(key=lambda each: each.position)
    ended = {each.text for each in threads if not may_inject(store.memories, each)}
    tasks = dict.fromkeys((*open_tasks(talk), *(each.text for each in threads)))
    if left := [task for task in tasks if task not in ended and not any(says_the_same(step, task) for step in steps)]:
        yield _Line("Next step", f"Still to do: {one_line('; '.join(left), 400)}")


def _tests_and_mistakes(store: Store, turns: Sequence[Turn]) -> Iterator[_Line]:
    runs = list(runs_in(turns, has_ended=True))
    has_failed = [run.steps for run in runs if run.failure and run.steps]  # so a project's own script counts too
    outcomes = (run for run in runs if run.failure or not run.error)
    checks = [run for run in outcomes if is_check(run.action.text) or run.steps in has_failed]
    if checks:
        last = checks[-1]
        is_outdated = any(turn.changes_files and turn.position > last.action.position for turn in turns)
        result = ("failed" if last.error else "passed") + (", and files were changed since" if is_outdated else "")
        yield _Line("State", f"Test state: `{one_line(last.action.text, 140)}` {result}.")
    found = mistakes_in(turns, runs).values()
    ids = [mistake_id(each.action.conversation, each.failure.signature) for each in found]
    withheld = store.memories.forgotten(ids)
    withheld |= {id for id, memory in store.memories.get(ids).items() if not is_in_force(store.memories, memory)}
    mistakes = [mistake for id, mistake in zip(ids, found, strict=True) if id not in withheld]
    still_open = [each for each in mistakes if each.is_open]
    fixed = [each for each in mistakes if each.fix and not each.is_open]
    for label, latest, rank in (("Open mistake", still_open[-_MISTAKES:], 0), ("Fixed mistake", fixed[-2:], 3)):
        for at, each in enumerate(reversed(latest)):
            yield _Line("Tried and failed", f"{label}: {one_line(each.text(each.times), 400)}", rank + at)


def _assemble(lines: Sequence[_Line], tokens: int) -> dict[str, list[str]]:
    """Keep what fits, by rank. No line may take more than a seventh, so that each section has room."""
    lines = [line._replace(text=fit(line.text, tokens // 7)) for line in dict.fromkeys(lines) if line.text]
    sections = dict.fromkeys(line.section for line in lines)
    room = tokens - sum(count_tokens(section) + 1 for section in sections)
    kept = set()
    for line in sorted(lines, key=lambda line: line.rank):
        if (cost := count_tokens(f"- {line.text}\n")) <= room:
            kept.add(line)
            room -= cost
    return {section: [line.text for line in lines if line in kept and line.section == section] for section in sections}
