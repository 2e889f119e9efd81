"""The find-decisions lane: keeps a conversation's decisions in step with its turns."""

from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import BY_REQUEST, ERASED, Memory, Turn
from betterdb.derive.decisions import Decision, decision_in
from betterdb.derive.from_turns import MOST_FILES, is_users_choice, memory_from_turn, replace_derived
from betterdb.derive.repeated_decisions import with_repeats_standing
from betterdb.store.backlog import Claim
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store

DECISIONS = "guard/decisions/1"


def decisions_next(store: Store) -> bool:
    """Bring one conversation's decisions up to date. Return False if none is due."""
    return work_once(
        store, store.backlogs["find-decisions"], lambda claim: store.transact(partial(_update, store, claim))
    )


def _update(store: Store, claim: Claim, transaction: Transaction) -> None:
    store.backlogs["find-decisions"].finish(transaction, claim)
    conversation = store.catalog.conversation(claim.ids[0], transaction)
    if conversation is None or not conversation.project:
        return
    stored = {memory.id: memory for memory in store.memories.derived(conversation.pk, transaction)}
    turns = [turn for turn in store.turns.all(conversation.pk) if not turn.is_taken_back]
    decisions: list[Memory] = []
    repeatable: set[str] = set()
    for id, turn, decision in _decisions(turns, stored):
        memory = _memory(store, conversation, id, turn, decision, turns)
        old = stored.get(memory.id)
        # One that is stored with its turn and is no suggestion was confirmed or repeated. 0.1.0 stored no turn.
        if old and not old.is_suggested and (old.turn or old.pinned or old.author):
            memory = replace(memory, is_suggested=False)
        elif decision.stands_if_repeated and not (old and old.turn):
            repeatable.add(memory.id)
        decisions.append(memory)
    decisions = with_repeats_standing(store, transaction, decisions, repeatable)
    replace_derived(store, transaction, conversation.pk, DECISIONS, decisions)


def _decisions(turns: Sequence[Turn], stored: dict[str, Memory]) -> Iterator[tuple[str, Turn, Decision]]:
    """Yield each new decision with its id and turn. What the user acted on stays while its turn does."""
    said: set[str] = set()
    reply = ""
    for turn in turns:
        if turn.role == "assistant":
            reply = turn.text
        elif turn.is_users_standing_word:
            id = derive_id(turn.id, "decision")
            decision, old = decision_in(turn.text, reply), stored.get(id)
            is_kept = old is not None and is_users_choice(old) and ERASED not in turn.text + reply
            if old and is_kept and (decision is None or _keeps_its_words(old, decision)):
                decision = Decision(old.text)
            if decision and (is_kept or decision.text not in said):
                said.add(decision.text)
                yield id, turn, decision
            if decision and decision.for_all_projects:
                yield derive_id(id, "all projects"), turn, Decision(decision.for_all_projects, is_standing=True)
            reply = ""


def _keeps_its_words(old: Memory, decision: Decision) -> bool:
    """Say whether the user pinned, shared or dismissed it in other words than are found now."""
    return old.text != decision.text and bool(old.pinned or old.author or old.archived == BY_REQUEST)


def _memory(
    store: Store, conversation: Conversation, id: str, turn: Turn, decision: Decision, turns: Sequence[Turn]
) -> Memory:
    changed = (path for each in turns if each.exchange == turn.exchange and each.changes_files for path in each.files)
    return memory_from_turn(
        store,
        conversation,
        turn,
        id=id,
        kind="decision",
        text=decision.text,
        files=tuple(dict.fromkeys(changed))[:MOST_FILES],
        tags=("decision",),
        made_by=DECISIONS,
        turn=turn.id,
        is_suggested=not decision.is_standing,
    )
