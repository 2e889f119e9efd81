"""Forgetting."""

from betterdb.core.operations.base import Answer, Name, Operation, PathOrName, QueryText, Request
from betterdb.core.operations.hits import Hit


class ForgetRequest(Request, frozen=True, kw_only=True):
    """Either ids, or conditions that must all hold."""

    ids: tuple[str, ...] = ()
    folder: str = "/"
    project: PathOrName | None = None
    conversation: Name | None = None
    since: Name | None = None
    until: Name | None = None
    matching: QueryText | None = None
    confirmed: bool = False


class ForgetResult(Answer, frozen=True, kw_only=True):
    matched: list[Hit]
    """The first of the memories."""
    missing: list[str]
    memories: int
    turns: int
    """Those that lose some or all of their text."""
    queued: int
    """Items that were not stored yet."""
    removed: int
    """The memories, or 0 for a preview."""
    notices: list[str]


FORGET = Operation("forget", ForgetRequest, ForgetResult, team="forwarded", in_viewer=True)
FORGET_TOOL = Operation("tools/forget", ForgetRequest, str, team="forwarded")
