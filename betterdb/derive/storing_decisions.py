"""The find-decisions lane: keeps a conversation's decisions in step with its turns."""

import functools
from collections.abc import Sequence

import numpy as np

from betterdb.core.ids import derive_id
from betterdb.core.records import Generation, Memory, Turn
from betterdb.derive.decisions import Judge
from betterdb.derive.from_turns import MOST_FILES, memory_from_turn, replace_derived
from betterdb.ingest.embedding import live_generation
from betterdb.providers.choice import Models
from betterdb.providers.models import Floats
from betterdb.store.backlog import Claim
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store

DECISIONS = "guard/decisions/1"
_judge = Judge()


def decisions_next(store: Store, models: Models) -> bool:
    """Bring one conversation's decisions up to date. Return False if none is due."""

    def write(claim: Claim, generation: Generation, transaction: Transaction) -> None:
        if (conversation := store.catalog.conversation(claim.ids[0], transaction)) and conversation.project:
            replace_derived(
                store, transaction, conversation.pk, DECISIONS, _decisions(store, models, generation, conversation)
            )
        store.backlogs["find-decisions"].finish(transaction, claim)

    if not store.backlogs["find-decisions"].due():
        return False
    generation = live_generation(store, models)
    return work_once(
        store,
        store.backlogs["find-decisions"],
        lambda claim: store.transact(functools.partial(write, claim, generation)),
    )


def _decisions(store: Store, models: Models, generation: Generation, conversation: Conversation) -> list[Memory]:
    def embed(texts: Sequence[str]) -> Floats:
        embedder, texts = models.embedder(generation), [generation.document_prefix + text for text in texts]
        size = embedder.batch_size
        return np.concatenate([embedder.embed(texts[at : at + size]) for at in range(0, len(texts), size)])

    said: dict[str, Turn] = {}
    changed: dict[int, dict[str, None]] = {}
    for turn in store.turns.all(conversation.pk):
        if turn.role == "user" and (text := _judge.decision_in(turn.text, repr(generation), embed)):
            said.setdefault(text, turn)
        elif turn.changes_files:
            changed.setdefault(turn.exchange, {}).update(dict.fromkeys(turn.files))
    return [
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
