"""The lane that derives mistakes from a conversation's stored turns."""

from collections.abc import Mapping, Sequence
from functools import partial

from betterdb.core.records import BY_REQUEST, Memory, Turn, Visibility
from betterdb.derive.from_turns import MOST_FILES, is_users_choice, memory_from_turn, replace_derived
from betterdb.derive.mistakes import Mistake, mistake_id, mistakes_in, runs_in
from betterdb.derive.pasted_mistakes import pasted_mistakes
from betterdb.git.locations import is_absolute
from betterdb.store.backlog import Claim
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.sightings import Sighting
from betterdb.store.store import Store
from betterdb.text.failures import has_fix

MISTAKES = "guard/mistakes/1"


def mistakes_next(store: Store) -> bool:
    """Bring one conversation's mistakes up to date. Return False if none is due."""
    backlog = store.backlogs["find-mistakes"]

    def write(claim: Claim, transaction: Transaction) -> None:
        _write_mistakes(store, transaction, claim.ids[0])
        backlog.finish(transaction, claim)

    return work_once(store, backlog, lambda claim: store.transact(partial(write, claim)))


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
    stored = store.turns.all(id) if conversation and conversation.project else ()
    turns = [turn for turn in stored if not turn.is_taken_back]
    has_ended = bool(conversation and conversation.ended_at_revision == conversation.revision)
    found = _by_signature(turns, has_ended=has_ended)
    memories: list[Memory] = []
    for signature in {*found, *store.sightings.signatures(id)}:
        mistake = found.get(signature)
        if turns and not mistake and store.memories.forgotten([mistake_id(id, signature)]):
            continue  # its sighting stays, or another conversation would bring the forgotten mistake back
        ours = Sighting(mistake.times, bool(mistake.fix), mistake.run.action.said_at_ms) if mistake else None
        everywhere = store.sightings.of(signature, transaction)
        others = {other: seen for other, seen in everywhere.items() if other != id}
        if conversation and ours:
            others = {other: seen for other, seen in others.items() if _are_siblings(store, conversation, other)}
        if ours != everywhere.get(id):
            store.sightings.change(transaction, id, {signature: ours})
            affected = [_holder(others)] if ours and others else list(others)
            store.backlogs["find-mistakes"].add(transaction, affected, store.clock())
        if conversation and mistake and ours:
            times = ours.times + sum(seen.times for seen in others.values())
            if _has_memory(store, transaction, id, signature, others | {id: ours}):
                memories.append(_mistake(store, conversation, mistake, times, turns))
    replace_derived(store, transaction, id, MISTAKES, memories)


def _by_signature(turns: Sequence[Turn], *, has_ended: bool) -> dict[str, Mistake]:
    """Return the agent's and the user's failures. Of one that both met, the agent's own run tells more."""
    runs = list(runs_in(turns, has_ended=has_ended))
    found = {each.failure.signature: each for each in mistakes_in(turns, runs)}
    for pasted in pasted_mistakes(turns, runs):
        own = found.get(pasted.failure.signature)
        if own is None or (pasted.fix and not own.fix):
            found[pasted.failure.signature] = pasted
    return found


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


def _mistake(store: Store, conversation: Conversation, mistake: Mistake, times: int, turns: Sequence[Turn]) -> Memory:
    touched = list(dict.fromkeys(path for turn in turns for path in turn.files))

    def in_repository(path: str) -> str:
        """Map a path as a tool printed it, absolute or from the folder that it ran in, to one that was touched."""
        known = (each for each in touched if path.endswith(f"/{each}") or each.endswith(f"/{path}"))
        return path if path in touched else max(known, key=len, default=path)

    named = (in_repository(path) for path in mistake.failure.files)
    files = (path for path in (*mistake.changed, *mistake.run.action.files, *named) if not is_absolute(path))
    return memory_from_turn(
        store,
        conversation,
        mistake.run.action,
        id=mistake_id(conversation.pk, mistake.failure.signature),
        kind="mistake",
        text=mistake.text(times),
        files=tuple(dict.fromkeys(files))[:MOST_FILES],
        tags=("problem",),
        importance=0.6 if mistake.fix else 0.3,
        made_by=MISTAKES,
        turn=mistake.run.action.id,
    )
