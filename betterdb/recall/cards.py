"""Reads conversations' cards."""

from collections.abc import Sequence

from betterdb.clients.table import known_clients
from betterdb.core.ids import derive_id
from betterdb.core.operations.conversations import ConversationCard
from betterdb.core.records import Memory
from betterdb.core.times import to_iso
from betterdb.store.store import Store


def card_id(conversation: str) -> str:
    """Return the id of the summary memory that holds a conversation's card."""
    return derive_id(conversation, "summary")


def cards_of(store: Store, conversations: Sequence[str]) -> list[Memory]:
    """Return the summary memories of those conversations that have a card, in the same order."""
    return [memory for memory in store.memories.get(list(map(card_id, conversations))).values() if memory.card]


def shown_cards(store: Store, memories: Sequence[Memory]) -> list[ConversationCard]:
    """Return the cards of summary memories as answers show them."""
    names = store.catalog.names(memory.project for memory in memories)
    clients = known_clients()
    return [
        ConversationCard(
            id=memory.id,
            session_id=memory.session_id,
            client=memory.client,
            project=names.get(memory.project, ""),
            project_id=memory.project,
            branch=memory.branch,
            started_at=to_iso(card.started_at_ms),
            ended_at=to_iso(card.ended_at_ms),
            title=card.title,
            outcome=card.outcome,
            next=card.next,
            commits=card.commits,
            references=card.references,
            files=memory.files,
            documents=card.documents,
            symbols=card.symbols,
            resume=clients[memory.client].resume_command(memory.session_id) if memory.client in clients else "",
            written_by=card.written_by,
        )
        for memory in memories
        if (card := memory.card)
    ]
