"""The lane that derives mistakes from a conversation's stored turns."""

from collections.abc import Mapping

from betterdb.core.records import BY_REQUEST, Memory, Visibility
from betterdb.derive.from_turns import MOST_FILES, is_users_choice, memory_from_turn, replace_derived, stored_derived
from betterdb.derive.mistakes import Mistake, mistake_id
from betterdb.derive.reading_mistakes import Findings, ask_again, read_mistakes
from betterdb.git.locations import is_absolute
from betterdb.store.backlog import Claim
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_on_each
from betterdb.store.database import Transaction
from betterdb.store.sightings import Sighting
from betterdb.store.store import Store
from betterdb.text.failures import has_fix

MISTAKES = "guard/mistakes/1"


def mistakes_next(store: Store) -> bool:
    """Bring a few conversations' mistakes up to date. Return False if none is due."""
    backlog = store.backlogs["find-mistakes"]

    def write(claim: Claim, transaction: Transaction) -> None:
        _write_mistakes(store, transaction, claim.ids[0])
        backlog.finish(transaction, claim)

    return work_on_each(store, backlog, write)


def earlier_fix(store: Store, visibility: Visibility, signature: str) -> Memory | None:
    """Return the mistake that says how this error was fixed in the project before."""
    ids = [mistake_id(conversation, signature) for conversation in store.sightings.of(signature)]
    visible = (each for each in store.memories.get(ids).values() if visibility.includes(each.partition))
    fixed = (each for each in visible if has_fix(each.text))
    return max(fixed, key=lambda memory: memory.created_at_ms, default=None)


def _write_mistakes(store: Store, transaction: Transaction, id: str) -> None:
    """Of a project's conversations that met an error, one holds the memory, with the count of them all.

    Each writes only its own memories, from its own turns. So what is forgotten of one lingers in no other.
    """
    conversation = store.catalog.conversation(id, transaction)
    is_kept = conversation is not None and bool(conversation.project)
    if conversation and is_kept:
        found, signatures = read_mistakes(store, transaction, conversation)
    else:
        found, signatures = Findings(), None
        store.bookmarks.drop(transaction, id)
    ids = None if signatures is None else [mistake_id(id, each) for each in sorted(signatures)]
    stored = stored_derived(store, transaction, id, ids)
    if signatures is None:
        signatures = {*found.own, *found.pasted, *store.sightings.signatures(id)}
    memories: list[Memory] = []
    for signature in sorted(signatures):
        mistake = found.mistake(signature)
        if is_kept and not mistake and store.memories.forgotten([mistake_id(id, signature)]):
            continue  # its sighting stays, or another conversation would bring the forgotten mistake back
        ours = Sighting(mistake.times, bool(mistake.fix), mistake.action.said_at_ms) if mistake else None
        everywhere = store.sightings.of(signature, transaction)
        others = {other: seen for other, seen in everywhere.items() if other != id}
        if conversation and ours:
            others = {other: seen for other, seen in others.items() if _are_siblings(store, conversation, other)}
        if ours != everywhere.get(id):
            store.sightings.change(transaction, id, {signature: ours})
            affected = [_holder(others)] if ours and others else list(others)
            ask_again(store, transaction, affected, signature)
            store.backlogs["find-mistakes"].add(transaction, affected, store.clock())
        if conversation and mistake and ours:
            times = ours.times + sum(seen.times for seen in others.values())
            if _has_memory(store, transaction, id, signature, others | {id: ours}):
                memories.append(_mistake(store, conversation, mistake, times, found))
    replace_derived(store, transaction, MISTAKES, stored, memories)


def _are_siblings(store: Store, conversation: Conversation, other_id: str) -> bool:
    other = store.catalog.conversation(other_id)
    return other is not None and (other.project, other.owner) == (conversation.project, conversation.owner)


def _has_memory(
    store: Store, transaction: Transaction, id: str, signature: str, sightings: Mapping[str, Sighting]
) -> bool:
    """Say whether a conversation keeps a memory of an error. What the user did to one is not undone by another."""
    own_id, other_ids = mistake_id(id, signature), [mistake_id(other, signature) for other in sightings if other != id]
    stored = store.memories.get([own_id, *other_ids], transaction)
    if store.memories.forgotten(other_ids):
        return False
    if own_id in stored and is_users_choice(stored[own_id]):
        return True
    return _holder(sightings) == id and all(each.archived != BY_REQUEST for each in stored.values())


def _holder(sightings: Mapping[str, Sighting]) -> str:
    """Return the conversation that holds the memory: that of the latest fix, or else of the first sighting."""
    fixes = [(seen.at_ms, id) for id, seen in sightings.items() if seen.is_fixed]
    return max(fixes or [(-seen.at_ms, id) for id, seen in sightings.items()])[1]


def _mistake(store: Store, conversation: Conversation, mistake: Mistake, times: int, found: Findings) -> Memory:
    action = store.turns.get([mistake.action.id]).get(mistake.action.id, mistake.action)  # a bookmark keeps less of it
    named = map(found.in_repository, mistake.failure.files)
    files = (path for path in (*mistake.changed, *action.files, *named) if not is_absolute(path))
    return memory_from_turn(
        store,
        conversation,
        action,
        id=mistake_id(conversation.pk, mistake.failure.signature),
        kind="mistake",
        text=mistake.text(times),
        files=tuple(dict.fromkeys(files))[:MOST_FILES],
        tags=("problem",),
        importance=0.6 if mistake.fix else 0.3,
        made_by=MISTAKES,
        turn=action.id,
    )
