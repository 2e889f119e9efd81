"""Changing the embedder."""

from typing import Literal

from betterdb.core.operations.base import Answer, Name, Operation, Request
from betterdb.core.records import EmbedderChoice


class MigrateRequest(Request, frozen=True, kw_only=True):
    choice: EmbedderChoice = EmbedderChoice()
    """The caller's settings, which may be newer than the service's."""
    model: Name | None = None
    dry_run: bool = False
    cancel: bool = False


class MigrationResult(Answer, frozen=True, kw_only=True):
    outcome: Literal["planned", "migrated", "cancelled", "unchanged"]
    memories: int
    from_model: str | None
    from_dim: int | None
    to_model: str | None = None
    to_dim: int | None = None
    estimated_seconds: float | None = None


class Migration(Answer, frozen=True, kw_only=True):
    """A migration that is under way."""

    to_model: str
    to_dim: int
    done: int
    total: int


MIGRATE = Operation("migrate-embeddings", MigrateRequest, MigrationResult)
