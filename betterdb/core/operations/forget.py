"""Forgetting."""

from betterdb.core.operations.base import Answer, Name, Operation, PathOrName, QueryText, Request, ToolAnswer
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
    """Every memory that goes."""
    shortened: list[Hit] = []
    """Passages that lose some of their words, and otherwise stay as they are."""
    labels: list[str] = []
    """Branch names and git's marks that are taken off what stays."""
    missing: list[str]
    memories: int
    turns: int
    """Those that lose some or all of their text."""
    queued: int
    """Items that were not stored yet."""
    removed: int
    """The memories, or 0 for a preview."""
    notices: list[str]

    @property
    def is_empty(self) -> bool:
        return not (self.memories or self.turns or self.queued or self.labels)


FORGET = Operation("forget", ForgetRequest, ForgetResult, team="forwarded", in_viewer=True)
FORGET_TOOL = Operation("tools/forget", ForgetRequest, ToolAnswer, team="forwarded")
