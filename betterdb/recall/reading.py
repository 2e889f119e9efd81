"""Reads memories by id and by kind, and shows a reader no more of each than is theirs to see."""

import contextlib
import contextvars
import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict, replace

from betterdb.core import annotations
from betterdb.core.errors import NotFoundError
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import Detail
from betterdb.core.records import ERASED, LOCAL_OWNER, Memory, Turn, Visibility
from betterdb.core.strings import one_line, shorten
from betterdb.git.locations import is_absolute
from betterdb.recall.cards import cards_of
from betterdb.store.store import Store
from betterdb.text.documents import current_text
from betterdb.text.passages import CallNotes, call_key, call_notes, quote, quote_call

_POSITIONS_AROUND = 30
_TURNS_AROUND = 3
_COMMANDS_AROUND = 8
_TURN_CHARS = 1_500
_THREADS_READ = 500
_BY_OWNER = "by its owner"

_reader = contextvars.ContextVar("reader", default=LOCAL_OWNER)


@contextlib.contextmanager
def read_by(owner: str) -> Iterator[None]:
    """Name whom `hits` answers. Where nobody is named, every member's shared memory is shown as to a teammate."""
    token = _reader.set(owner)
    try:
        yield
    finally:
        _reader.reset(token)


def as_seen_by(memory: Memory, reader: str) -> Memory:
    """Return what a reader may see of a memory. Of a teammate's, a field that is not listed here stays private."""
    if memory.scope == "personal" or memory.owner == reader:
        return memory
    return Memory(
        id=memory.id,
        kind=memory.kind,
        text=memory.text,
        project=memory.project,
        created_at_ms=memory.created_at_ms,
        stored_at_ms=memory.stored_at_ms,
        owner=memory.owner,
        scope=memory.scope,
        author=memory.author,
        tags=memory.tags,
        importance=memory.importance,
        closed=memory.closed,
        pinned=_BY_OWNER if memory.pinned else "",
        archived=_BY_OWNER if memory.archived else "",
        links=memory.links,  # the store cuts every link between a shared memory and a personal one
        entities=memory.entities,
        stale=memory.stale,
        renamed=memory.renamed,
        client=memory.client,
        branch=memory.branch,
        files=tuple(file for file in memory.files if _is_in_project(file)),
    )


def _is_in_project(file: str) -> bool:
    return not (is_absolute(file) or file.startswith(("~", "../")))


def visible(store: Store, ids: Sequence[str], owner: str) -> list[Memory]:
    visibility = Visibility(project=None, owner=owner)
    return [memory for memory in store.memories.get(ids).values() if visibility.includes(memory.partition)]


def get_visible(store: Store, id: str, owner: str) -> Memory:
    if found := visible(store, [id], owner):
        return found[0]
    raise NotFoundError(f"There is no memory with the id {one_line(id, 40)}. Take an id from a search.")


def hits(store: Store, memories: Sequence[Memory], scores: Sequence[float] = ()) -> list[Hit]:
    names = store.catalog.names(memory.project for memory in memories)
    seen = [as_seen_by(memory, _reader.get()) for memory in memories]
    pairs = zip(seen, scores or [0.0] * len(memories), strict=True)
    return [Hit.of(memory, names.get(memory.project, ""), score) for memory, score in pairs]


def titled_hits(store: Store, memories: Sequence[Memory], scores: Sequence[float]) -> list[Hit]:
    """Return hits that name their conversations. A teammate's conversation stays private, and so does its title."""
    conversations = [as_seen_by(memory, _reader.get()).conversation for memory in memories]
    cards = cards_of(store, list(filter(None, set(conversations))))
    titles = {each.conversation: each.card.title for each in cards if each.card}
    pairs = zip(hits(store, memories, scores), conversations, strict=True)
    return [replace(hit, conversation_title=titles.get(conversation, "")) for hit, conversation in pairs]


def detail(store: Store, id: str, owner: str) -> Detail:
    """Return a memory with the turns around it. Those are personal, even if the memory is shared."""
    memory = get_visible(store, id, owner)
    before, after = _surroundings(store, memory) if memory.spans and memory.owner == owner else ([], [])
    passages = memory.passages
    if memory.owner != owner:
        passages = tuple(each.id for each in visible(store, passages, owner))
    return Detail(**asdict(hits(store, [memory])[0]), before=before, after=after, passages=passages)


def open_threads(store: Store, visibility: Visibility) -> list[Memory]:
    """Return the open threads, the latest first and each wording once a project. Closing one closes its twins."""
    latest: dict[tuple[str, str, str], Memory] = {}
    for memory in store.memories.newest(visibility, ["thread"], _THREADS_READ):
        latest.setdefault((memory.project, memory.owner, memory.text.casefold()), memory)
    return [memory for memory in latest.values() if not (memory.closed or memory.archived or memory.replaced_by)]


def _surroundings(store: Store, memory: Memory) -> tuple[list[str], list[str]]:
    first, last = memory.spans[0], memory.spans[-1]
    ends = store.turns.get([first.turn, last.turn])
    start, end = ends[first.turn], ends[last.turn]
    if start.role == "annotation":
        return [], _whole_document(store, start, memory)
    since, until = start.position - _POSITIONS_AROUND, end.position + _POSITIONS_AROUND
    turns = store.turns.between(start.conversation, since, until, annotations=True)
    notes = call_notes(turns)
    earlier = _nearest([turn for turn in reversed(turns) if turn.position < start.position], start.exchange)
    later = _nearest([turn for turn in turns if turn.position > end.position], end.exchange)
    # The passage holds either the talk or the commands of its stretch, and of a long command only the ends.
    quoted = {span.turn for span in memory.spans}
    commands = [turn for turn in turns if start.position <= turn.position <= end.position and _is_command(turn)]
    within = [turn for turn in commands if turn.id not in quoted or (annotations.COMMAND, call_key(turn)) in notes]
    before = _entries(earlier[::-1], notes)
    after = _entries([*within[-2 * _COMMANDS_AROUND :], *later], notes)
    if start.text[: first.start].strip():
        before.append(quote(start, max(0, first.start - _TURN_CHARS), first.start))
    if end.text[last.end :].strip():
        after.insert(0, quote(end, last.end, last.end + _TURN_CHARS))
    return before, after


def _whole_document(store: Store, version: Turn, memory: Memory) -> list[str]:
    """Return the document as it was last left, unless the passage holds all of it."""
    versions = [version]
    if version.files:
        stored = store.turns.annotations(version.conversation)
        versions = [each for each in stored if (each.tool, each.files) == (annotations.DOCUMENT, version.files)]
    standing = (each.text for each in versions if each.is_taken_back == version.is_taken_back)
    whole = quote(replace(version, text=current_text(standing)))
    return [] if whole == memory.text else [whole]


def _is_command(turn: Turn) -> bool:
    return turn.role == "action" and bool(turn.text.strip(ERASED))


def _nearest(turns: Sequence[Turn], exchange: int) -> list[Turn]:
    """Return the first few messages of these turns, and the first few commands of this exchange."""
    talk = [turn for turn in turns if turn.role not in ("action", "todo", "annotation")][:_TURNS_AROUND]
    commands = [turn for turn in turns if _is_command(turn) and turn.exchange == exchange][:_COMMANDS_AROUND]
    return [turn for turn in turns if turn in talk or turn in commands]


def _entries(turns: Sequence[Turn], notes: CallNotes) -> list[str]:
    """Quote each message, and each run of commands as one: the entries share a reader's budget."""
    entries: list[str] = []
    for are_commands, run in itertools.groupby(turns, _is_command):
        quoted = [_quoted(turn, notes) for turn in run]
        entries += ["\n".join(quoted)] if are_commands else quoted
    return entries


def _quoted(turn: Turn, notes: CallNotes) -> str:
    return quote_call(turn, notes) if turn.role == "action" else shorten(quote(turn), _TURN_CHARS)
