"""Listing, reading and handing off conversations."""

from typing import Annotated

import msgspec

from betterdb.core.cards import CardCommit
from betterdb.core.operations.base import Answer, ById, InProject, Limit, Name, Operation, QueryText, ToolAnswer

LISTED = 10
LISTED_IN_PERIOD = 100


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
    symbols: tuple[str, ...]
    """The functions, types and constants that it spoke of most."""
    resume: str
    """The command that resumes it in its own client. Empty if there is none."""
    written_by: str
    project_id: str = ""


class ConversationsRequest(InProject, frozen=True, kw_only=True):
    query: QueryText = ""
    all_projects: bool = False
    since: Name | None = None
    until: Name | None = None
    branch: Name | None = None
    limit: Limit | None = None

    @property
    def most(self) -> int:
        """The limit. A report on a period should be whole, so it has a higher default."""
        return self.limit or (LISTED_IN_PERIOD if self.since and not self.query else LISTED)


class ListedCard(ConversationCard, frozen=True, kw_only=True):
    relevance: float = 0.0
    """How sure it is that the conversation is about the query. It compares the cards of two stores."""


class Conversations(Answer, frozen=True, kw_only=True):
    conversations: list[ListedCard]
    has_more: bool = False
    notices: list[str] = []


class PageRequest(ById, frozen=True, kw_only=True):
    """Its `id` is a session's id, or the start of one."""

    page: Annotated[int, msgspec.Meta(ge=1)] = 1


class ShownTurn(Answer, frozen=True, kw_only=True):
    at: str
    role: str
    text: str
    """With its speaker."""


class WholeSession(Answer, frozen=True, kw_only=True):
    session_id: str
    conversations: list[ConversationCard]
    """One for each project that it worked in."""
    turns: list[ShownTurn]


class SessionPage(WholeSession, frozen=True, kw_only=True):
    page: int
    pages: int
    notices: list[str] = []


class HandoffRequest(InProject, frozen=True, kw_only=True):
    session_id: Name | None = None
    """By default, the project's latest conversation."""


class Handoff(Answer, frozen=True, kw_only=True):
    session_id: str
    ended_at: str
    text: str
    tokens: int
    notices: list[str] = []


CONVERSATIONS = Operation("conversations", ConversationsRequest, Conversations, team="forwarded")
SHOW_SESSION = Operation("show-session", PageRequest, SessionPage, team="forwarded")
READ_SESSION = Operation("read-session", ById, WholeSession, team="server")
HANDOFF = Operation("handoff", HandoffRequest, Handoff, team="forwarded", in_viewer=True)
HANDOFF_BY_ID = Operation("handoff-by-id", ById, Handoff, team="server")
LIST_CONVERSATIONS = Operation("tools/list_conversations", ConversationsRequest, ToolAnswer, team="forwarded")
