"""Counts and health."""

from betterdb.core.operations.base import Answer, Operation, Request
from betterdb.core.operations.embeddings import Migration
from betterdb.core.operations.failed import FailedItem


class Replayed(Answer, frozen=True, kw_only=True):
    replayed: int


class Pids(Answer, frozen=True, kw_only=True):
    service: int
    valkey: int | None
    workers: list[int]


class AgentUse(Answer, frozen=True, kw_only=True):
    """How much the user's own agent command has served as the chat model today."""

    command: str
    calls_today: int
    daily_cap: int


class Status(Answer, frozen=True, kw_only=True):
    """The counts are None while Valkey cannot be reached."""

    memories: int | None = None
    unembedded: int | None = None
    waiting_for_vector: int | None = None
    """Those of `unembedded` that are not set aside."""
    unsummarized: int | None = None
    queued: int | None = None
    failed: int | None = None
    failures: list[FailedItem] = []
    embed_model: str | None = None
    embed_dim: int | None = None
    migration: Migration | None = None
    vector_index: str | None = None
    remote_ollama_url: str | None = None
    """Set if Ollama is on another machine."""
    summarize_model: str | None = None
    agent_use: AgentUse | None = None
    last_stored_at: str | None = None
    problems: list[str] = []
    ignored: list[str] = []
    """What was of no use in the latest pushed item, of the last day, that had such a thing. It is no fault of ours."""
    spooled: int = 0
    off: list[str] = []
    team_url: str | None = None
    """While connected, the counts are the server's, and those of its queues are not shown."""
    valkey_url: str
    home: str
    disk_bytes: int
    version: str
    pids: Pids


STATUS = Operation("status", Request, Status, team="here", in_viewer=True, needs_store=False)
REPLAY = Operation("replay", Request, Replayed, in_viewer=True)
STATUS_RESOURCE = Operation("tools/status", Request, str, team="forwarded", needs_store=False)
