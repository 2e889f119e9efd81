"""Tracing a line, a file, a commit, an issue or a pull request back to conversations."""

from typing import Annotated, Literal

import msgspec

from betterdb.core.operations.base import Answer, Caller, InProject, Name, Operation, PathOrName, Request, ToolAnswer
from betterdb.core.operations.conversations import ConversationCard
from betterdb.core.records import Ms
from betterdb.core.times import LAST_MS

MOST_CLUES = 200
MOST_LINES = 5_000

Confidence = Literal["certain", "likely", "possible"]
Digests = Annotated[tuple[Name, ...], msgspec.Meta(max_length=MOST_CLUES)]


class WhyRequest(Request, frozen=True, kw_only=True):
    folder: str
    target: PathOrName
    """FILE, FILE:LINE, COMMIT, #NUMBER, or the address of an issue or a pull request."""
    caller: Caller | None = None


class Clues(InProject, frozen=True, kw_only=True):
    """What git knows of a target, as digests, paths and times. It is all that a team's server is told."""

    sort: Literal["line", "commit", "file", "reference"]
    hashes: Digests = ()
    subjects: Digests = ()
    """Commit subjects that are long enough to stand for one change."""
    short_subjects: Digests = ()
    """Those that count only at the time of the commit."""
    references: Digests = ()
    paths: Annotated[tuple[PathOrName, ...], msgspec.Meta(max_length=MOST_CLUES)] = ()
    """The names of the file that was asked about."""
    other_paths: Annotated[tuple[PathOrName, ...], msgspec.Meta(max_length=MOST_CLUES)] = ()
    """The other files of the change."""
    lines: Annotated[tuple[Name, ...], msgspec.Meta(max_length=MOST_LINES)] = ()
    """The distinctive lines that the change added, or that the file holds."""
    line: str = ""
    """The line that was asked about, if it is one of those."""
    neighbours: Digests = ()
    """Those of `lines` that are close to it."""
    authored_at_ms: Ms = LAST_MS
    committed_at_ms: Ms = LAST_MS


class Quotation(Answer, frozen=True, kw_only=True):
    text: str
    """A whole sentence."""
    role: str
    said_at: str
    is_reason: bool


class Candidate(Answer, frozen=True, kw_only=True):
    """A sentence that may be worth quoting."""

    quotation: Quotation
    is_adjacent: bool
    """Its place shows that it is about the target, whatever its words."""


class Trace(Answer, frozen=True, kw_only=True):
    card: ConversationCard
    confidence: Confidence
    evidence: list[str]
    rank: tuple[float, ...]
    """Higher is better. It compares the traces of two stores."""
    candidates: list[Candidate]


class TracedConversation(ConversationCard, frozen=True, kw_only=True):
    confidence: Confidence
    evidence: list[str]
    passages: list[Quotation]


class CommitInfo(Answer, frozen=True, kw_only=True):
    hash: str
    subject: str
    author: str
    authored_at: str


class Why(Answer, frozen=True, kw_only=True):
    target: str
    code: str = ""
    """The line that was asked about."""
    is_uncommitted: bool = False
    commits: list[CommitInfo]
    """The one behind the target, or those that name an issue or a pull request."""
    conversations: list[TracedConversation]
    """The best match first."""
    notices: list[str]


WHY = Operation("why", WhyRequest, Why)
WHY_TOOL = Operation("why_tool", WhyRequest, ToolAnswer)
TRACE = Operation("trace", Clues, list[Trace], team="server")
