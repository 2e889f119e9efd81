"""Finds the turn that a fact which an agent saves came from."""

from dataclasses import dataclass

from betterdb.core.errors import InputError, NotFoundError
from betterdb.store.session_lookup import find_session
from betterdb.store.store import Store
from betterdb.text.fact_wording import subject_terms

_TURNS_READ = 400
_PROMPTS_COMPARED = 5
_SHARED_TERMS = 2


@dataclass(frozen=True)
class Provenance:
    """Where an agent was when it saved a memory, as far as that is known."""

    session_id: str = ""
    client: str = ""
    turn: str = ""
    passages: tuple[str, ...] = ()


def agents_provenance(store: Store, session_id: str, owner: str, text: str) -> Provenance:
    """Pick, of the session's last few prompts, the one that shares most words with the text, or else the last."""
    try:
        conversations = [each for each in find_session(store, session_id, owner) if not each.is_subagent]
    except (NotFoundError, InputError):
        conversations = []
    conversation = max(conversations, key=lambda each: each.last_said_at_ms, default=None)
    turns = store.turns.last(conversation.pk, _TURNS_READ) if conversation else []
    prompts = [turn for turn in reversed(turns) if turn.role == "user" and not turn.is_taken_back][:_PROMPTS_COMPARED]
    if not conversation or not prompts:
        return Provenance(session_id)
    subject = subject_terms(text)
    shared = {turn.id: len(subject & subject_terms(turn.text)) for turn in prompts}
    turn = max(prompts, key=lambda each: shared[each.id])
    if shared[turn.id] < min(_SHARED_TERMS, len(subject)):
        # The agent found it out while at work, so the passage of the prompt does not state it.
        return Provenance(session_id, conversation.client, prompts[0].id)
    passages = store.memories.get(store.memories.passage_ids(conversation.pk, turn.exchange, turn.exchange)).values()
    quoting = tuple(each.id for each in passages if any(span.turn == turn.id for span in each.spans))
    return Provenance(session_id, conversation.client, turn.id, quoting[:1])
