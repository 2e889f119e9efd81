"""Makes what was forgotten in one store hold in the other. Only ids, digests and offsets pass between them."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.erased import erase_spans, erased_spans, fingerprint, is_erased, whole_span
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.operations.team import Erasure, Erasures, MemoryDigest
from betterdb.core.records import ERASED, LOCAL_OWNER, Batch, Memory, Span, Turn
from betterdb.host.files import write_atomically
from betterdb.ingest.storing import unforgotten
from betterdb.service.team.confinement import own_id
from betterdb.store.store import Store


class ServerErasures:
    """What this machine's user has forgotten on teams' servers. It outlasts the connection."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._by_owner: dict[str, dict[str, Erasure]] = {}
        try:
            if file.exists():
                self._by_owner = msgspec.json.decode(file.read_bytes(), type=dict[str, dict[str, Erasure]])
        except msgspec.DecodeError:
            raise InputError(f"{file} is damaged. Remove it: the next `betterdb connect` fetches it again.") from None

    def add(self, erasures: Erasures) -> None:
        with self._lock:
            known = self._by_owner.get(erasures.owner, {})
            if (updated := known | erasures.turns) != known:
                self._by_owner = self._by_owner | {erasures.owner: updated}
                write_atomically(self._file, msgspec.json.encode(self._by_owner))

    def strip(self, batch: Batch) -> Batch:
        """Return the batch with that text erased."""
        return replace(batch, turns=tuple(map(self._strip, batch.turns)))

    def _strip(self, turn: Turn) -> Turn:
        spans: list[Span] = []
        for owner, turns in self._by_owner.items():
            keys = (*(own_id(owner, id) for id in (turn.id, *turn.other_ids)), fingerprint(turn, owner))
            for erasure in filter(None, map(turns.get, keys)):
                lines_up = erasure.length == len(turn.text)
                spans += [Span(turn.id, *each) for each in erasure.stretches] if lines_up else [whole_span(turn)]
        return erase_spans(turn, spans, LOCAL_OWNER) if spans else turn


def erasures_of(store: Store, owner: str) -> Erasures:
    """List where an owner's turns are erased."""
    found: dict[str, Erasure] = {}
    conversations = (each for each in store.catalog.every_conversation() if each.owner == owner and each.forgets)
    turns = (turn for each in conversations for turn in store.turns.all(each.pk, annotations=True))
    for turn in (turn for turn in turns if ERASED in turn.text):
        erasure = Erasure(len(turn.text), tuple((span.start, span.end) for span in erased_spans(turn, turn)))
        found |= dict.fromkeys(filter(None, (turn.id, turn.fingerprint)), erasure)
    return Erasures(owner=owner, turns=found)


def without_forgotten(store: Store, batch: Batch) -> Batch:
    """Return a batch as it may leave the machine: less what was forgotten in the machine's own store."""
    stored = store.turns.get([id for turn in batch.turns for id in (turn.id, *turn.other_ids)])
    turns = []
    for turn in batch.turns:
        copies = (stored[id] for id in (turn.id, *turn.other_ids) if id in stored)
        spans = [span for copy in copies for span in erased_spans(turn, copy)]
        turns.append(erase_spans(turn, spans, LOCAL_OWNER) if spans else turn)
    kept = store.transact(lambda transaction: unforgotten(store, transaction, turns, LOCAL_OWNER))
    return replace(batch, turns=tuple(replace(turn, fingerprint="") for turn in kept if not is_erased(turn)))


def digests_of(memories: Iterable[Memory]) -> tuple[MemoryDigest, ...]:
    """Return what finds these memories in another store that has read the same transcripts."""
    return tuple(_digest(memory) for memory in memories if memory.session_id)


def copies_of(store: Store, owner: str, digests: Sequence[MemoryDigest]) -> list[str]:
    """Return the ids of the owner's memories that have these digests."""
    sessions = {digest.session_id for digest in digests}
    return [memory.id for memory in _memories_from(store, owner, sessions) if _digest(memory) in digests]


def _memories_from(store: Store, owner: str, sessions: set[str]) -> Iterator[Memory]:
    for conversation in store.catalog.every_conversation() if sessions else ():
        if conversation.owner == owner and conversation.session_id in sessions:
            yield from store.memories.get(store.memories.passage_ids(conversation.pk)).values()
            yield from store.memories.derived(conversation.pk)


def _digest(memory: Memory) -> MemoryDigest:
    return MemoryDigest(memory.session_id, derive_id(memory.kind, memory.created_at_ms, memory.text))
