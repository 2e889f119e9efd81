"""Finds what a forget is about: memories, and the stretches of turns that hold their words. It changes nothing."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from betterdb.core import annotations
from betterdb.core.batching import batched
from betterdb.core.erased import is_erased, whole_span
from betterdb.core.records import ERASED, Memory, Span, Turn, Visibility
from betterdb.core.times import LAST_MS
from betterdb.memories.forget.branches import labels_of
from betterdb.memories.forget.sources import overlaps, source_spans
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store

_PAGE = 500


@dataclass(frozen=True, kw_only=True)
class Selection:
    """What meets all of the conditions that are given."""

    owner: str
    project: str | None = None
    conversation: str | None = None
    """A session id, which a conversation shares with its subagents."""
    since_ms: int = 0
    until_ms: int = LAST_MS
    words: re.Pattern[str] | None = None

    @property
    def has_period(self) -> bool:
        return self.since_ms > 0 or self.until_ms < LAST_MS

    @property
    def takes_whole_conversations(self) -> bool:
        return self.words is None and not self.has_period

    def covers(self, owner: str, project: str | None, session_id: str) -> bool:
        return owner == self.owner and self.project in (None, project) and self.conversation in (None, session_id)

    def matches(self, said_at_ms: int, *texts: str) -> bool:
        is_in_period = self.since_ms <= said_at_ms <= self.until_ms
        return is_in_period and (self.words is None or any(map(self.words.search, texts)))


@dataclass
class Target:
    """What to forget of one conversation, or with none, of the memories that were saved on purpose."""

    conversation: str
    memories: list[Memory]
    spans: list[Span] = field(default_factory=list)
    words: re.Pattern[str] | None = None
    is_whole: bool = False
    is_named: bool = False
    """Its memories were picked by id."""
    labels: set[str] = field(default_factory=set)
    """Branch names and git's marks that hold the words. What bears one stays, without it."""
    labelled: list[str] = field(default_factory=list)
    """The ids of the saved memories that bear one."""


def targets_with_sources(store: Store, memories: Sequence[Memory]) -> list[Target]:
    """As `targets_of`, and each derived memory takes the sentences that it came from. A summary takes none."""
    targets = {target.conversation: target for target in targets_of(store, memories)}
    for memory in memories:
        if memory.spans or memory.kind == "summary":
            continue
        origins = {each.conversation for each in (memory, *store.memories.get(memory.passages).values())}
        for conversation in sorted(origins - {""}):
            target = targets.setdefault(conversation, Target(conversation, [], is_named=True))
            target.spans += source_spans(store, conversation, memory)
    return list(targets.values())


def targets_of(store: Store, memories: Sequence[Memory]) -> Iterator[Target]:
    by_conversation: defaultdict[str, list[Memory]] = defaultdict(list)
    for memory in memories:
        by_conversation[memory.conversation].append(memory)
    for conversation, group in by_conversation.items():
        spans = [span for memory in group for span in memory.spans]
        yield Target(conversation, group, spans + list(_unquoted_repeats(store, conversation, group)), is_named=True)


def targets_in(store: Store, selection: Selection) -> Iterator[Target]:
    for conversation in store.catalog.every_conversation():
        if conversation.project and selection.covers(conversation.owner, conversation.project, conversation.session_id):
            target = _in_conversation(store, conversation, selection)
            if target.memories or target.spans or target.is_whole or target.labels or notes_match(store, target):
                yield target
    visibility = Visibility(project=selection.project, owner=selection.owner)
    pinned = [each for each in store.memories.pinned(visibility) if each.spans and selection.words]
    mine = (each for each in pinned if selection.covers(each.owner, each.project, each.session_id))
    # The reason for a pin is in no turn.
    yield from targets_of(store, [each for each in mine if selection.matches(each.created_at_ms, each.pinned)])
    for ids in _pages(store, visibility):
        stored = store.memories.get(ids).values()
        saved = [each for each in stored if not each.conversation and each.owner == selection.owner]
        if selection.conversation is not None:  # what its agent saved, with us or in its own memory files
            saved = [each for each in saved if each.session_id == selection.conversation]
        labels = {each.id: found for each in saved if (found := _labels(selection, each))}
        if (matching := [each for each in saved if _matches(selection, each)]) or labels:
            yield Target("", matching, labels=set().union(*labels.values()), labelled=sorted(labels))


def _pages(store: Store, visibility: Visibility) -> Iterator[list[str]]:
    if visibility.project is None:  # partition by partition, a memory that a merge moves meanwhile could be missed
        return store.memories.all_ids()
    return (ids for partition in store.memories.partitions(visibility) for ids in store.memories.ids(partition))


def _in_conversation(store: Store, conversation: Conversation, selection: Selection) -> Target:
    found: dict[str, list[Span]] = {}
    labels: set[str] = set()
    for turn in store.turns.all(conversation.pk, annotations=True):
        if in_turn := _spans(selection, turn):
            found[turn.id] = in_turn
        if selection.words and selection.matches(turn.said_at_ms, turn.branch):
            labels.add(turn.branch)
    if selection.words and selection.matches(conversation.last_said_at_ms, conversation.branch):
        labels.add(conversation.branch)
    ids = store.memories.passage_ids(conversation.pk) if found or selection.words else []
    stored = [passage for page in batched(ids, _PAGE) for passage in store.memories.get(page).values()]
    passages = [each for each in stored if any(overlaps(span, found.get(span.turn, ())) for span in each.spans)]
    spans = [span for each in found.values() for span in each]
    if selection.words:  # the sentence around a name says as much as the name
        spans += (span for passage in passages for span in passage.spans)
    derived = store.memories.derived(conversation.pk)
    labels.update(label for memory in (*stored, *derived) for label in _labels(selection, memory))
    memories = passages + [memory for memory in derived if _matches(selection, memory)]
    words = None if selection.has_period else selection.words
    return Target(conversation.pk, memories, spans, words, selection.takes_whole_conversations, labels=labels)


def _labels(selection: Selection, memory: Memory) -> set[str]:
    return {label for label in labels_of(memory) if selection.words and selection.matches(memory.created_at_ms, label)}


def _matches(selection: Selection, memory: Memory) -> bool:
    return selection.matches(memory.created_at_ms, memory.text, memory.pinned, *memory.tags, *memory.files)


def notes_match(store: Store, target: Target) -> bool:
    """Say whether a model's notes hold the words: those on an early section may say what the summary does not."""
    if target.words is None:
        return False
    notes = store.sections.get(target.conversation).values()
    return any(target.words.search(text) for each in notes for text in each.texts)


def _spans(selection: Selection, turn: Turn) -> list[Span]:
    sort = turn.tool if turn.role == "annotation" else None
    text = "" if sort == annotations.LINES else turn.text
    if is_erased(turn) or not selection.matches(turn.said_at_ms, text, *turn.files, *turn.tags):
        return []
    goes_whole = turn.role == "action" or sort not in (None, annotations.DOCUMENT)
    if selection.words is None or goes_whole or any(map(selection.words.search, (*turn.files, *turn.tags))):
        return [whole_span(turn)]
    spans = [Span(turn.id, *match.span()) for match in selection.words.finditer(turn.text)]
    if turn.role == "todo":
        spans += (line for line, text in _tasks(turn) if selection.words.search(text))
    return spans


def _unquoted_repeats(store: Store, conversation: str, memories: Sequence[Memory]) -> Iterator[Span]:
    """Find the same words in turns that no passage quotes: repeats of a command, and entries of task lists."""
    quoted = store.turns.get([span.turn for memory in memories for span in memory.spans]).values()
    commands = {(turn.exchange, turn.text, turn.files) for turn in quoted if turn.role == "action"}
    said = [_plain(memory.text) for memory in memories]
    for turn in store.turns.all(conversation):
        if turn.role == "action" and (turn.exchange, turn.text, turn.files) in commands:
            yield whole_span(turn)
        elif turn.role == "todo":
            # An open thread holds only the start of a long task.
            tasks = ((line, _plain(re.sub(r"^#\d+ ?", "", text))[:150]) for line, text in _tasks(turn))
            yield from (line for line, text in tasks if text and any(text in each for each in said))


def _tasks(turn: Turn) -> Iterator[tuple[Span, str]]:
    for line in re.finditer(f"[^\\s{ERASED}][^\n{ERASED}]*", turn.text):
        yield Span(turn.id, *line.span()), line[0]


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
