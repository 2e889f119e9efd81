"""Reads memories by id and by kind, and shows a reader no more of each than is theirs to see."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import Detail
from betterdb.core.records import LOCAL_OWNER, Memory, Turn, Visibility
from betterdb.core.strings import one_line, shorten
from betterdb.git.locations import is_absolute
from betterdb.store.store import Store
from betterdb.text.passages import quote

_POSITIONS_AROUND = 30
_TURNS_AROUND = 3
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


def detail(store: Store, id: str, owner: str) -> Detail:
    """Return a memory with the turns around it. Those are personal, even if the memory is shared."""
    memory = get_visible(store, id, owner)
    before, after = _surroundings(store, memory) if memory.spans and memory.owner == owner else ([], [])
    passages = memory.passages
    if memory.owner != owner:
        passages = tuple(each.id for each in visible(store, passages, owner))
    return Detail(**asdict(hits(store, [memory])[0]), before=before, after=after, passages=passages)


def open_threads(store: Store, visibility: Visibility) -> list[Memory]:
    """Return the open threads, the latest first and each wording once. Closing one closes its earlier twins."""
    latest: dict[tuple[str, str], Memory] = {}
    for memory in store.memories.newest(visibility, ["thread"], _THREADS_READ):
        latest.setdefault((memory.owner, memory.text.casefold()), memory)
    return [memory for memory in latest.values() if not (memory.closed or memory.archived or memory.replaced_by)]


def _surroundings(store: Store, memory: Memory) -> tuple[list[str], list[str]]:
    first, last = memory.spans[0], memory.spans[-1]
    ends = store.turns.get([first.turn, last.turn])
    start, end = ends[first.turn], ends[last.turn]
    since, until = start.position - _POSITIONS_AROUND, end.position + _POSITIONS_AROUND
    turns = store.turns.between(start.conversation, since, until)
    before = _quoted([turn for turn in turns if turn.position < start.position])[-_TURNS_AROUND:]
    after = _quoted([turn for turn in turns if turn.position > end.position])[:_TURNS_AROUND]
    if start.text[: first.start].strip():
        before.append(quote(start, max(0, first.start - _TURN_CHARS), first.start))
    if end.text[last.end :].strip():
        after.insert(0, quote(end, last.end, last.end + _TURN_CHARS))
    return before, after


def _quoted(turns: Sequence[Turn]) -> list[str]:
    return [shorten(quote(turn), _TURN_CHARS) for turn in turns if turn.role not in ("action", "todo")]
