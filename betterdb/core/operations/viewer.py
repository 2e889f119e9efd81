"""Opening the viewer, and what it reads from a store. A team's server answers the same for each member's own."""

from datetime import date
from typing import Annotated, Literal

import msgspec

from betterdb.core import limits
from betterdb.core.operations.base import Answer, ById, InProject, Name, Operation, Request
from betterdb.core.operations.conversations import ConversationCard
from betterdb.core.operations.hits import Hit

Day = Annotated[str, msgspec.Meta(pattern=r"^\d{4}-\d\d-\d\d\Z")]
Ids = Annotated[tuple[Name, ...], msgspec.Meta(max_length=20 * limits.HITS)]


class ViewerAddress(Answer, frozen=True, kw_only=True):
    url: str


class TimelineRequest(InProject, frozen=True, kw_only=True):
    all_projects: bool = False
    until: Day | None = None
    """The latest day to list."""
    back_to: Day | None = None
    """List at least as far as this day."""


class TimelineDay(Answer, frozen=True, kw_only=True):
    day: date
    conversations: list[ConversationCard]
    """Those in which something was said on that day, the latest first."""
    is_cut: bool = False


class Timeline(Answer, frozen=True, kw_only=True):
    days: list[TimelineDay]
    earlier: date | None = None
    """The next day that has something to list."""
    notices: list[str] = []


class Said(Answer, frozen=True, kw_only=True, omit_defaults=True):
    """A turn, as a transcript shows it."""

    at_ms: int
    role: str
    text: str
    tool: str = ""
    """An action's tool, or the sort of an annotation."""
    files: tuple[str, ...] = ()
    description: str = ""
    changes_files: bool = False
    is_taken_back: bool = False
    subagent: int = 0
    """The number of the subagent whose turn it is, from 1."""


class Transcript(Answer, frozen=True, kw_only=True):
    session_id: str
    conversations: list[ConversationCard]
    """One for each project that it worked in."""
    turns: list[Said]
    drawn: list[Hit]
    """The facts, threads and mistakes that were drawn from it."""
    notices: list[str] = []


class SourceTurn(Answer, frozen=True, kw_only=True):
    said: Said
    lines: tuple[int, int]
    """The first and the last line that the memory rests on, from 0."""


class NotesRequest(InProject, frozen=True, kw_only=True):
    which: Literal["facts", "threads", "mistakes", "documents", "archive"]
    all_projects: bool = False


class Notes(Answer, frozen=True, kw_only=True):
    memories: list[Hit]
    suggested: list[Hit] = []
    is_cut: bool = False
    notices: list[str] = []


class GivenRequest(Request, frozen=True, kw_only=True):
    """What some receipts name."""

    sessions: Ids = ()
    ids: Ids = ()
    sources: Ids = ()
    handoff_of: Name | None = None
    keys: Ids = ()
    """Of the words that were quoted from those memories and that session's hand-off."""
    at_ms: int = 0
    """When they were quoted."""


class Given(Answer, frozen=True, kw_only=True):
    memories: dict[str, Hit]
    quotes: dict[str, str]
    """By key."""
    titles: dict[str, str]
    """By session."""


OPEN_VIEWER = Operation("ui", InProject, ViewerAddress, team="here", needs_store=False)
TIMELINE = Operation("timeline", TimelineRequest, Timeline, team="server")
TRANSCRIPT = Operation("transcript", ById, Transcript, team="server")
SOURCE_TURNS = Operation("source-turns", ById, list[SourceTurn], team="server")
NOTES = Operation("notes", NotesRequest, Notes, team="server")
GIVEN = Operation("given", GivenRequest, Given, team="server")
