"""What a program with an agent of its own asks: to keep its messages, and for the text to put before its model."""

from typing import Any

from betterdb.core.operations.base import Answer, InProject, Name, Operation, PathOrName, Request
from betterdb.core.operations.hooks import Brief


class AddRequest(Request, frozen=True, kw_only=True):
    """An item of the queue, and where its sender works. A team's server takes the item itself as the body."""

    item: dict[str, Any]
    folder: str
    project: PathOrName | None = None
    is_off: bool = False
    """BETTERDB_OFF is set for the sender."""
    private_words: dict[str, list[str]] = {}
    """The keys of what the sender took out of the item as private. They go no further than its own service."""


class Added(Answer, frozen=True, kw_only=True):
    is_stored: bool
    """It can be searched now. Otherwise it waits in the queue, or a notice says that memory is off."""
    notices: list[str] = []


class ContextRequest(InProject, frozen=True, kw_only=True):
    prompt: str
    session_id: Name
    tools: bool = True
    """The model has the MCP tools, so the text may name them."""


ADD = Operation("add", AddRequest, Added, team="forwarded", needs_store=False)
CONTEXT = Operation("context", ContextRequest, Brief, team="here", needs_store=False)
