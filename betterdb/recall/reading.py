"""Reads memories by id and by kind."""

from collections.abc import Sequence

from msgspec.structs import asdict

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import Detail
from betterdb.core.records import Memory, Turn, Visibility
from betterdb.core.strings import one_line, shorten
from betterdb.store.store import Store
from betterdb.text.passages import quote

_POSITIONS_AROUND = 30
_TURNS_AROUND = 3
_TURN_CHARS = 1_500
_THREADS_READ = 500


def visible(store: Store, ids: Sequence[str], owner: str) -> list[Memory]:
    visibility = Visibility(project=None, owner=owner)
    return [memory for memory in store.memories.get(ids).values() if visibility.includes(memory.partition)]


def get_visible(store: Store, id: str, owner: str) -> Memory:
    if found := visible(store, [id], owner):
        return found[0]
    raise NotFoundError(f"There is no memory with the id {one_line(id, 40)}. Take an id from a search.")


def hits(store: Store, memories: Sequence[Memory], scores: Sequence[float] = ()) -> list[Hit]:
    names = store.catalog.names(memory.project for memory in memories)
    pairs = zip(memories, scores or [0.0] * len(memories), strict=True)
    return [Hit.of(memory, names.get(memory.project, ""), score) for memory, score in pairs]


def detail(store: Store, id: str, owner: str) -> Detail:
    """Return a memory with the turns around it. Those are personal, even if the memory is shared."""
    memory = get_visible(store, id, owner)
    before, after = _surroundings(store, memory) if memory.spans and memory.owner == owner else ([], [])
    return Detail(**asdict(hits(store, [memory])[0]), before=before, after=after, passages=memory.passages)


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
