"""Memories as answers show them."""

from betterdb.core.operations.base import Answer
from betterdb.core.records import Memory
from betterdb.core.times import to_iso


class Explanation(Answer, frozen=True, kw_only=True):
    """A hit's score is the sum of `adds` times the product of `multiplies`. Their keys are for people to read."""

    adds: dict[str, float]
    multiplies: dict[str, float]
    relevance: float
    """From 1 on, the memory may be shown unasked."""


class Hit(Answer, frozen=True, kw_only=True):
    """A memory, as users see it."""

    id: str
    kind: str
    text: str
    score: float
    """Comparable only within one search."""
    project: str
    session_id: str
    source: str
    created_at: str
    client: str
    branch: str
    files: tuple[str, ...]
    tags: tuple[str, ...]
    importance: float
    closed: bool = False
    """A thread or warning that needs no more attention."""
    pinned: str = ""
    """Why it is pinned, if it is. Only its owner is given the reason, here and in `archived`."""
    archived: str = ""
    """Why it is in the archive, if it is."""
    uses: int = 0
    last_used_at: str | None = None
    scope: str
    author: str
    """Who shared it. Empty for a personal memory."""
    replaced_by: str | None = None
    marks: tuple[str, ...] = ()
    """What to know before trusting it: that it was replaced, is in conflict, or is out of date by git."""
    turn: str = ""
    """The turn that a fact came from."""
    is_saved_by_agent: bool = False
    conversation_title: str = ""
    """In a search, the title on the card of the conversation that it came from. Empty for a teammate's memory."""
    explanation: Explanation | None = None
    """Only in a search that asked for it."""
    project_id: str = ""
    is_suggested: bool = False
    """A fact that nothing confirms yet."""

    @property
    def tier(self) -> str:
        if self.pinned:
            return "pinned"
        return f"archived ({self.archived})" if self.archived else ""

    @classmethod
    def of(cls, memory: Memory, project: str, score: float = 0.0) -> "Hit":
        return cls(
            id=memory.id,
            kind=memory.kind,
            text=memory.text,
            score=round(score, 4),
            project=project,
            project_id=memory.project,
            is_suggested=memory.awaits_confirmation,
            session_id=memory.session_id,
            source=memory.source,
            created_at=to_iso(memory.created_at_ms),
            client=memory.client,
            branch=memory.branch,
            files=memory.files,
            tags=memory.tags,
            importance=memory.importance,
            replaced_by=memory.replaced_by[-1] if memory.replaced_by else None,
            marks=memory.marks,
            turn=memory.turn,
            is_saved_by_agent=memory.is_saved_by_agent,
            scope=memory.scope,
            author=memory.shared_by,
            closed=memory.closed,
            pinned=memory.pinned,
            archived=memory.archived,
            uses=memory.uses,
            last_used_at=to_iso(memory.used_at_ms) if memory.used_at_ms else None,
        )


class Listing(Answer, frozen=True, kw_only=True):
    memories: list[Hit]


class Saved(Answer, frozen=True, kw_only=True):
    id: str
    project: str
