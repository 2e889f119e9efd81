"""Finding code by meaning and by keyword."""

from betterdb.core.operations.base import Answer, Caller, Limit, Operation, PathOrName, QueryText, Request, ToolAnswer
from betterdb.core.operations.why import TracedConversation


class ScoutRequest(Request, frozen=True, kw_only=True):
    folder: str
    query: QueryText
    limit: Limit = 5
    explain: bool = False
    """Have the chat model say how the hits fit together."""
    file: PathOrName | None = None
    """Have the chat model answer the query from this file."""
    wait: bool = False
    """Wait for every vector."""
    caller: Caller | None = None


class CodeHit(Answer, frozen=True, kw_only=True):
    path: str
    """From the top of the repository."""
    line: int
    """Where `text` starts."""
    name: str
    """The definition that it is, or is part of."""
    text: str
    matched_line: int
    """The line that has most of the query's words. `conversations` are those behind it."""
    conversations: list[TracedConversation] = []


class Scouted(Answer, frozen=True, kw_only=True):
    root: str
    hits: list[CodeHit]
    answer: str = ""
    """The chat model's, if it was asked."""
    notices: list[str]


SCOUT = Operation("scout", ScoutRequest, Scouted)
SCOUT_TOOL = Operation("scout_tool", ScoutRequest, ToolAnswer)
