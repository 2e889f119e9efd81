"""Makes what was forgotten in one store hold in the other. Only ids, digests and offsets pass between them."""

import itertools
import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.erased import erase_spans, erased_spans, fingerprint, is_erased, whole_span
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.messages import ChatMessage
from betterdb.core.operations.team import Erasure, Erasures, MemoryDigest
from betterdb.core.records import ERASED, LOCAL_OWNER, Batch, Memory, Span, Turn
from betterdb.host.files import write_atomically
from betterdb.ingest.items import PushedItem
from betterdb.ingest.origins import origin_of, pushed_conversation, session_ids
from betterdb.ingest.repeats import Comparison, first_turn_ids
from betterdb.ingest.storing import unforgotten
from betterdb.service.team.confinement import own_id
from betterdb.store.store import Store

_SESSIONS_TRIED = 10
"""Of the ids that a chat with no session may have."""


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

    def strip_item(self, item: PushedItem, project_names: Iterable[str]) -> PushedItem:
        """Return an item without the messages that lost text on a server, where its project had one of these names."""
        sessions = [item.meta.session_id] if item.meta.session_id else session_ids(item)
        places = list(itertools.product(project_names, itertools.islice(sessions, _SESSIONS_TRIED)))
        known = [
            (pushed_conversation(owner, name, session), erased)
            for owner, erased in self._by_owner.items()
            for name, session in places
        ]

        def is_forgotten(message: ChatMessage) -> bool:
            return any(id in erased for there, erased in known for id in first_turn_ids(message, item, there))

        return item.with_only([message for message in item.messages if not is_forgotten(message)])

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


def unknown_to_own_store(store: Store, item: PushedItem, project_names: Iterable[str]) -> PushedItem:
    """Return an item as it may leave the machine: less the messages that the own store has, forgot or withheld.

    A program sends its whole chat again and again, and that may have begun before its project went to the team.
    """
    new = set(range(len(item.messages)))
    for name in project_names if new else ():
        meta = replace(item.meta, project=name, team="", person="")
        as_own = PushedItem(item.messages, meta, transcript=item.transcript)
        turns = Comparison(store, as_own, origin_of(store, as_own).conversation).new_turns()
        kept = store.transact(partial(unforgotten, store, turns=list(turns.values()), owner=LOCAL_OWNER))
        new &= {at for at, turn in zip(turns, kept, strict=True) if ERASED not in turn.text}
    return item.with_only([message for at, message in enumerate(item.messages) if at in new])


def digests_of(memories: Iterable[Memory]) -> tuple[MemoryDigest, ...]:
    """Return what finds these memories in another store that has read the same transcripts."""
    return tuple(_digest(memory) for memory in memories if memory.session_id)


def copies_of(store: Store, owner: str, digests: Sequence[MemoryDigest]) -> list[str]:
    """Return the ids of the owner's memories that have these digests."""
    sessions = {digest.session_id for digest in digests}
    return [memory.id for memory in _memories_from(store, owner, sessions) if _digest(memory) in digests]


def copies_by_digest(store: Store, owner: str, sessions: set[str]) -> dict[MemoryDigest, Memory]:
    return {_digest(memory): memory for memory in _memories_from(store, owner, sessions)}


def _memories_from(store: Store, owner: str, sessions: set[str]) -> Iterator[Memory]:
    for conversation in store.catalog.every_conversation() if sessions else ():
        if conversation.owner == owner and conversation.session_id in sessions:
            yield from store.memories.get(store.memories.passage_ids(conversation.pk)).values()
            yield from store.memories.derived(conversation.pk)


def _digest(memory: Memory) -> MemoryDigest:
    return MemoryDigest(memory.session_id, derive_id(memory.kind, memory.created_at_ms, memory.text))
