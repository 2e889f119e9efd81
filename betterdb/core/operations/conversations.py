"""Listing, reading and handing off conversations."""

from betterdb.core.cards import CardCommit
from betterdb.core.operations.base import Answer


class ConversationCard(Answer, frozen=True, kw_only=True):
    """A card, as users see it."""

    id: str
    """Its summary memory's."""
    session_id: str
    client: str
    project: str
    branch: str
    started_at: str
    ended_at: str
    title: str
    outcome: str
    next: str
    commits: tuple[CardCommit, ...]
    references: tuple[str, ...]
    files: tuple[str, ...]
    documents: tuple[str, ...]
    resume: str
    """The command that resumes it in its own client. Empty if there is none."""
    written_by: str
