"""The server's end of `send-history`. All that arrives is its sender's own, and personal. Turns come by `push`."""

import contextlib

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.kinds import TRAITS
from betterdb.core.lanes import LANES, RESIDENT, WORKERS
from betterdb.core.operations import send_history as operations
from betterdb.core.operations.send_history import KeptMemories, Marked, SavedMemory, UserMarks
from betterdb.core.operations.team import MemoryDigest
from betterdb.core.records import Memory, ProjectLocation
from betterdb.core.redaction import redact_json
from betterdb.derive.model_facts import fact_ids
from betterdb.guard.indexing import INDEXER
from betterdb.memories import confirming, remembering, tiers
from betterdb.recall.cards import card_id
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team.confinement import own_id
from betterdb.service.team.forgotten import copies_by_digest
from betterdb.store.catalog import Conversation, load_entries
from betterdb.store.database import Transaction
from betterdb.store.store import Store


@handles(operations.ANNOUNCE, "server")
def _announce(context: Context, request: operations.AnnounceRequest, owner: str) -> list[str]:
    """Keep what was forgotten from being derived here. Return the conversations that were exported from this store."""
    store, forgotten = context.store, []
    for each in request.conversations:
        forgotten += [card_id(own_id(owner, each.id))] if each.is_card_forgotten else []
        forgotten += (id for turn, at in each.forgotten_facts for id in fact_ids(own_id(owner, turn))[at : at + 1])
    store.transact(lambda transaction: store.memories.mark_forgotten(transaction, forgotten))
    known = load_entries(store.database, Conversation, (each.id for each in request.conversations))
    return [each.pk for each in known if each.owner == owner]


@handles(operations.KEEP_SAVED, "server")
def _keep_saved(context: Context, request: operations.SavedMemoriesRequest, owner: str) -> KeptMemories:
    """Store those that are new. One that is here stays as it is, and one that was forgotten here stays away."""
    store, location = context.store, ProjectLocation(name=request.project or "")

    def write(transaction: Transaction) -> KeptMemories:
        project = store.catalog.resolve(transaction, location).pk
        offered = [_as_memory(store, owner, project, each) for each in request.memories]
        ids = [each.id for each in offered]
        stored, markers = store.memories.get(ids, transaction), store.memories.markers(ids, transaction)
        unseen = {each.id: each for each in offered if each.text and each.id not in stored}
        new = [each for id, each in unseen.items() if markers.get(id, -1) < each.created_at_ms]
        unpinned, pinned_bytes = 0, 0
        for at, memory in ((at, each) for at, each in enumerate(new) if each.is_pinned_by_user):
            try:
                tiers.check_pinned_limit(store, transaction, memory, pinned_bytes + len(memory.text.encode()))
                pinned_bytes += len(memory.text.encode())
            except InputError:
                new[at], unpinned = replace(memory, pinned=""), unpinned + 1
        store.memories.change(transaction, put=new)
        store.memories.mark_forgotten(transaction, [each.id for each in new if each.id in markers], forgotten=False)
        return KeptMemories(ids=ids, new=len(new), unpinned=unpinned)

    kept = store.transact(write)
    context.indexes.catch_up()
    return kept


def _as_memory(store: Store, owner: str, project: str, sent: SavedMemory) -> Memory:
    """Give it the id that saving or indexing its words here would, and the passage of its turn, for a forget."""
    fields = redact_json(msgspec.json.decode(msgspec.json.encode(sent)))
    id = remembering.saved_id(owner, project, sent.kind, fields["text"])
    saved = msgspec.convert(fields | {"id": id, "project": project, "stored_at_ms": store.clock()}, Memory)
    turn = next(iter(store.turns.get([own_id(owner, saved.turn)] if saved.turn else []).values()), None)
    ids = store.memories.passage_ids(turn.conversation, turn.exchange, turn.exchange) if turn else []
    quoting = (id for id, each in store.memories.get(ids).items() if turn and turn.id in (s.turn for s in each.spans))
    return replace(
        saved,
        owner=owner,
        created_at_ms=min(saved.created_at_ms, store.clock()),
        made_by=INDEXER if (saved.made_by, saved.kind) == (INDEXER, "doc") and saved.files else "",
        turn=turn.id if turn else "",
        passages=tuple(quoting)[:1] if saved.passages else (),
    )


@handles(operations.MARK, "server")
def _mark(context: Context, request: operations.MarksRequest, owner: str) -> Marked:
    store = context.store
    if conversations := [own_id(owner, id) for id in request.conversations]:
        lanes = (store.backlogs[name] for name in WORKERS[RESIDENT] if LANES[name].follows)
        if deriving := sum(len(conversations) - len(lane.absent(conversations)) for lane in lanes):
            return Marked(deriving=deriving)
    copies = copies_by_digest(store, owner, {each.session_id for each in request.marks if each.digest})
    found = []
    for at, marks in enumerate(request.marks):
        memory = copies.get(MemoryDigest(marks.session_id, marks.digest)) or store.memories.get([marks.id]).get(
            marks.id
        )
        if memory and memory.owner == owner:
            _apply(store, memory, marks)
            found.append(at)
    context.indexes.catch_up()
    return Marked(found=found)


def _apply(store: Store, memory: Memory, marks: UserMarks) -> None:
    """Do what the user did on their machine, as far as that is still possible."""
    with contextlib.suppress(InputError, NotFoundError):
        if marks.is_closed and TRAITS[memory.kind].can_close:
            remembering.close(store, memory.id)
        if marks.is_archived:
            tiers.unpin(store, memory.id, memory.owner)
            tiers.archive(store, memory.id, memory.owner)
            return
        if marks.is_confirmed and memory.is_suggested and memory.is_current:
            confirming.confirm(store, memory.id, memory.owner)
        if marks.pinned and memory.is_current:
            tiers.pin(store, memory.id, memory.owner, marks.pinned)
