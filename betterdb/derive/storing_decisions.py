"""The find-decisions lane: keeps a conversation's decisions in step with its turns."""

from collections.abc import Sequence

import numpy as np

from betterdb.core.batching import batched
from betterdb.core.ids import derive_id
from betterdb.core.records import Generation, Turn
from betterdb.derive.decisions import Judge
from betterdb.derive.from_turns import MOST_FILES, memory_from_turn, replace_derived
from betterdb.ingest.embedding import live_generation
from betterdb.providers.choice import Models
from betterdb.providers.models import Floats
from betterdb.store.backlog import Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store

DECISIONS = "guard/decisions/1"
_judge = Judge()


def decisions_next(store: Store, models: Models) -> bool:
    """Bring one conversation's decisions up to date. Return False if none is due."""
    if not store.backlogs["find-decisions"].due():
        return False
    generation = live_generation(store, models)
    return work_once(store, store.backlogs["find-decisions"], lambda claim: _update(store, models, generation, claim))


def _update(store: Store, models: Models, generation: Generation, claim: Claim) -> None:
    """Find the decisions, which calls the embedder, and store them unless the turns have changed meanwhile."""

    def embed(texts: Sequence[str]) -> Floats:
        embedder, texts = models.embedder(generation), [generation.document_prefix + text for text in texts]
        return np.concatenate([embedder.embed(batch) for batch in batched(texts, embedder.batch_size)])

    backlog, id = store.backlogs["find-decisions"], claim.ids[0]
    seen = store.catalog.conversation(id)
    said: dict[str, Turn] = {}
    changed: dict[int, dict[str, None]] = {}
    for turn in store.turns.all(id):
        if turn.is_users_standing_word and (text := _judge.decision_in(turn.text, repr(generation), embed)):
            said.setdefault(text, turn)
        elif turn.changes_files and not turn.is_taken_back:
            changed.setdefault(turn.exchange, {}).update(dict.fromkeys(turn.files))

    def write(transaction: Transaction) -> None:
        if (conversation := store.catalog.conversation(id, transaction)) and conversation.project:
            if seen is None or (conversation.revision, conversation.forgets) != (seen.revision, seen.forgets):
                return  # it stays in the backlog
            decisions = [
                memory_from_turn(
                    store,
                    conversation,
                    turn,
                    id=derive_id(turn.id, "decision"),
                    kind="decision",
                    text=text,
                    files=tuple(changed.get(turn.exchange, ()))[:MOST_FILES],
                    tags=("decision",),
                    made_by=DECISIONS,
                )
                for text, turn in said.items()
            ]
            replace_derived(store, transaction, id, DECISIONS, decisions)
        backlog.finish(transaction, claim)

    store.transact(write)
