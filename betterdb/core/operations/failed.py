"""The items that were set aside."""

from typing import Literal

from betterdb.core.operations.base import Answer, Limit, Name, Operation, Request


class FailedRequest(Request, frozen=True, kw_only=True):
    id: Name | None = None
    """An item's id, or the start of it. With none, the request is about all items, and may not discard."""
    replay: bool = False
    discard: bool = False
    limit: Limit = 50


class FailedItem(Answer, frozen=True, kw_only=True):
    """An item that was set aside. A conversation or a memory may be so in several lanes, under one id."""

    lane: str
    id: str
    error: str
    session_id: str | None = None
    text: str | None = None
    """The redacted item, or the memory's text. Given only for an item that is asked for by its id."""


class FailedItems(Answer, frozen=True, kw_only=True):
    outcome: Literal["listed", "replayed", "discarded"]
    items: list[FailedItem]
    total: int
    """How many the request was about. `items` holds at most its `limit`."""


FAILED = Operation("failed", FailedRequest, FailedItems, in_viewer=True)
