"""Tracing a line, a file, a commit, an issue or a pull request back to conversations."""

from betterdb.core.operations.base import Answer, Caller, Operation, PathOrName, Request
from betterdb.core.operations.conversations import ConversationCard


class WhyRequest(Request, frozen=True, kw_only=True):
    folder: str
    target: PathOrName
    """FILE, FILE:LINE, COMMIT, #NUMBER, or the address of an issue or a pull request."""
    caller: Caller | None = None


class Why(Answer, frozen=True, kw_only=True):
    conversations: list[ConversationCard]


WHY = Operation("why", WhyRequest, Why)
WHY_TOOL = Operation("why_tool", WhyRequest, str)
