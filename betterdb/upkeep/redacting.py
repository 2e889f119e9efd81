"""Redacts stored text again, once for each version of the rules.

The work is in upkeep's backlog, in pieces that can each be done twice: one for each conversation, one for each first
digit of the memories' ids, and one for the items that were set aside.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import msgspec
from msgspec.structs import replace

from betterdb.core.batching import batched
from betterdb.core.lanes import LANES
from betterdb.core.private_blocks import split_private
from betterdb.core.private_echoes import hidden_keys, private_keys, without_private_echoes
from betterdb.core.records import Memory, Turn
from betterdb.core.redaction import REDACTED, RULES_VERSION, redact, redact_stored, without_secrets
from betterdb.core.strings import printable
from betterdb.derive.cards import drop_draft
from betterdb.ingest import items
from betterdb.ingest.storing import rewrite_turns
from betterdb.store import keys
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.redaction_version import RedactionVersion
from betterdb.store.store import Store

PIECE = "redact:"
"""Starts the id of each piece in the backlog."""

_AT_ONCE = 200
_SALT = ""
"""The keys of the removed words are never stored, so they need none."""
_NOT_TEXT = ("id", "kind", "project", "owner", "conversation", "session_id", "source", "made_by", "links", "passages")

R = TypeVar("R", bound=msgspec.Struct)


def schedule_if_rules_grew(store: Store) -> None:
    """Put a pass over the store in the backlog, unless it is empty or has had one under these rules."""
    version = RedactionVersion(store.database)

    def write(transaction: Transaction) -> None:
        if version.get(transaction) < RULES_VERSION:
            version.set(transaction, RULES_VERSION)
            if store.memories.partitions() or store.backlogs["store"].failed():
                store.backlogs["upkeep"].add(transaction, [f"{PIECE}start"], store.clock())

    store.transact(write)


def redact_piece(store: Store, piece: str) -> None:
    match piece.removeprefix(PIECE).split(":"):
        case ["start"]:
            pieces = [f"{PIECE}conversation:{each.pk}" for each in store.catalog.every_conversation()]
            pieces += [f"{PIECE}memories:{digit:x}" for digit in range(16)] + [f"{PIECE}set-aside"]
            store.transact(lambda transaction: store.backlogs["upkeep"].add(transaction, pieces, store.clock()))
        case ["conversation", id]:
            _redact_conversation(store, id)
        case ["memories", digit]:
            for page in store.database.scan_ids(keys.memory(digit)):
                for ids in batched((digit + rest for rest in page), _AT_ONCE):
                    store.transact(partial(_redact_memories, store, ids))
        case ["set-aside"]:
            store.transact(partial(_redact_items, store))


def _redact_conversation(store: Store, id: str) -> None:
    private: set[str] = set()
    changes: list[tuple[Turn, Turn]] = []
    for turn in store.turns.all(id, annotations=True):
        private.update(private_keys(turn.text, _SALT))
        if (redacted := _redacted_turn(turn, private)) != turn:
            changes.append((turn, redacted))
    # The last go first: a private block must outlast its echoes, or a pass that is cut short could not find them.
    for some in reversed(list(batched(changes, _AT_ONCE))):
        ids = store.memories.passage_ids(id, some[0][0].exchange)
        placed = [each for each in store.memories.get(ids).values() if each.pinned or each.archived]
        store.transact(partial(_rewrite_turns, store, id, some))
        for passage in placed:
            store.transact(partial(_hand_on_state, store, passage))
    store.transact(partial(_redact_notes, store, id))


def _redacted_turn(turn: Turn, private: set[str]) -> Turn:
    def redacted(text: str) -> str:
        return without_private_echoes(redact(text), private, _SALT)

    text = redact_stored(turn.text, redacted)
    return replace(
        turn,
        text=text if text.strip() or text == turn.text else REDACTED,
        files=tuple(map(redacted, turn.files)),
        branch=redact(turn.branch),
        tool=redact(turn.tool),
    )


def _rewrite_turns(store: Store, id: str, changes: Sequence[tuple[Turn, Turn]], transaction: Transaction) -> None:
    """Store redacted turns. What they lost also leaves what was derived from them, where it may have no label."""
    conversation = store.catalog.conversation(id, transaction)
    stored = store.turns.get([old.id for old, _ in changes], transaction)
    if conversation is None:
        return
    # A turn that was erased or amended meanwhile is redacted as it is now.
    pairs = [
        (now, new if now == old else _redacted_turn(now, set())) for old, new in changes if (now := stored.get(old.id))
    ]
    if not pairs:
        return
    lost = {key for old, new in pairs for key in hidden_keys([printable(old.text)], new.text, _SALT, phrases=False)}

    def redacted(text: str) -> str:
        return without_private_echoes(redact(text), lost, _SALT)

    rewrite_turns(store, transaction, conversation, [new for _, new in pairs])
    derived = store.memories.derived(id, transaction)
    store.memories.update_state(transaction, [_redacted_record(memory, redacted) for memory in derived])
    notes = {digest: _redacted_record(each, redacted) for digest, each in store.sections.get(id).items()}
    store.sections.replace(transaction, id, notes)
    _outdate_work_in_hand(store, transaction, conversation)
    store.purges.after_forget(transaction)


def _outdate_work_in_hand(store: Store, transaction: Transaction, conversation: Conversation) -> None:
    """Have a worker that read the old turns start again, as after a forget."""
    changes = {"forgets": conversation.forgets + 1, "branch": redact(conversation.branch)}
    store.catalog.save_conversation(transaction, conversation.model_copy(update=changes))
    drop_draft(store, transaction, conversation)
    store.backlogs["extract"].add(transaction, [conversation.pk], store.clock())
    for name, lane in LANES.items():
        if lane.follows and not store.backlogs[name].absent([conversation.pk]):
            store.backlogs[name].add(transaction, [conversation.pk], store.clock())


def _hand_on_state(store: Store, passage: Memory, transaction: Transaction) -> None:
    """Give a passage's pin or archive state to its successor. Its id changes if it starts elsewhere in its turn."""
    if store.memories.get([passage.id], transaction) or not passage.spans:
        return
    ids = store.memories.passage_ids(passage.conversation, passage.exchange, passage.exchange)
    words, turn = set(passage.text.split()), passage.spans[0].turn
    others = [each for each in store.memories.get(ids, transaction).values() if turn in (s.turn for s in each.spans)]
    if heir := max(others, key=lambda each: len(words.intersection(each.text.split())), default=None):
        pinned = heir.pinned or redact(passage.pinned)
        store.memories.update_state(
            transaction, [replace(heir, pinned=pinned, archived="" if pinned else passage.archived)]
        )


def _redact_notes(store: Store, id: str, transaction: Transaction) -> None:
    transaction.watch(keys.sections_of(id))
    saved = store.sections.get(id)
    if (notes := {digest: _redacted_record(each, redact) for digest, each in saved.items()}) != saved:
        store.sections.replace(transaction, id, notes)
        store.purges.after_forget(transaction)


def _redact_memories(store: Store, ids: Sequence[str], transaction: Transaction) -> None:
    stored = store.memories.get(ids, transaction).values()
    if changed := [redacted for memory in stored if (redacted := _redacted_memory(memory)) != memory]:
        store.memories.update_state(transaction, changed)
        store.purges.after_forget(transaction)


def _redacted_memory(memory: Memory) -> Memory:
    if memory.spans:  # its words are cut from its turns
        return replace(memory, pinned=redact(memory.pinned), tags=tuple(map(redact, memory.tags)))
    return _redacted_record(memory, _redact_without_cutting)


def _redact_without_cutting(text: str) -> str:
    """Redact what was saved on purpose. An unclosed private tag does not take the rest of it."""
    return without_secrets(printable(text)).strip() if split_private(text).is_unclosed else redact(text)


def _redacted_record(record: R, redact_text: Callable[[str], str]) -> R:
    """Redact every text in a record. None becomes empty, as an empty reason would lift a pin."""

    def redacted(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: part if name in _NOT_TEXT else redacted(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return [redacted(part) for part in value]
        return redact_stored(value, redact_text) or REDACTED if isinstance(value, str) and value else value

    return msgspec.convert(redacted(msgspec.to_builtins(record)), type(record))


def _redact_items(store: Store, transaction: Transaction) -> None:
    for raw in store.inbox.admitted():
        if items.was_redacted(raw):
            for id in store.inbox.ids_of(raw):
                store.inbox.replace(transaction, id, items.redact_item(raw))
    # Even if nothing changed: Valkey's files may hold text that has long been overwritten.
    store.purges.after_forget(transaction)
