"""Sending a machine's earlier conversations and memories to its team's server."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.kinds import Kind
from betterdb.core.operations.base import Answer, InProject, Operation, Request
from betterdb.core.records import Id, Ms, Record

AT_ONCE = 500


class SendHistoryRequest(Request, frozen=True, kw_only=True):
    dry_run: bool = False


class SentHistory(Answer, frozen=True, kw_only=True):
    projects: list[str] = []
    conversations: int = 0
    memories: int = 0
    """Those that were saved on purpose or indexed. The server derives the others from the conversations."""
    new_turns: int = 0
    new_memories: int = 0
    """As `new_turns`, it counts what the server did not have."""
    notices: list[str] = []


class EarlierConversation(Record, frozen=True, kw_only=True):
    id: Id
    is_card_forgotten: bool = False
    forgotten_facts: tuple[tuple[Id, int], ...] = ()
    """Each as its turn, and its number among that turn's facts."""


class AnnounceRequest(Request, frozen=True, kw_only=True):
    conversations: Annotated[tuple[EarlierConversation, ...], msgspec.Meta(max_length=AT_ONCE)] = ()


class SavedMemory(Record, frozen=True, kw_only=True):
    """What a server takes of a memory that comes from no conversation. The fields are those of `Memory`."""

    kind: Kind
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=2 * limits.MEMORY_CHARS)]
    created_at_ms: Ms
    tags: tuple[str, ...] = ()
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.5
    pinned: str = ""
    session_id: str = ""
    client: str = ""
    source: str = ""
    branch: str = ""
    commit: str = ""
    files: tuple[str, ...] = ()
    turn: str = ""
    passages: tuple[str, ...] = ()
    is_saved_by_agent: bool = False
    made_by: str = ""


class SavedMemoriesRequest(InProject, frozen=True, kw_only=True):
    memories: Annotated[tuple[SavedMemory, ...], msgspec.Meta(max_length=AT_ONCE)] = ()


class KeptMemories(Answer, frozen=True, kw_only=True):
    ids: list[str]
    """The server's id for each."""
    new: int
    unpinned: int
    """Those that lost their pin, as the project's pinned memories were at their limit."""


class UserMarks(Record, frozen=True, kw_only=True):
    """What the user did to a memory. It names a saved one by the server's id, and a derived one by its digest."""

    id: str = ""
    session_id: str = ""
    digest: str = ""
    pinned: str = ""
    is_confirmed: bool = False
    is_closed: bool = False
    is_archived: bool = False


class MarksRequest(Request, frozen=True, kw_only=True):
    conversations: tuple[Id, ...] = ()
    """Those that the marked memories are derived from."""
    marks: Annotated[tuple[UserMarks, ...], msgspec.Meta(max_length=AT_ONCE)] = ()


class Marked(Answer, frozen=True, kw_only=True):
    deriving: int = 0
    """How much is left to derive from those conversations. Nothing is marked until that is 0."""
    found: list[int] = []
    """The places in the request of the marks whose memory the server has."""


SEND_HISTORY = Operation("send-history", SendHistoryRequest, SentHistory)
ANNOUNCE = Operation("earlier/conversations", AnnounceRequest, list[str], team="server")
KEEP_SAVED = Operation("earlier/memories", SavedMemoriesRequest, KeptMemories, team="server")
MARK = Operation("earlier/marks", MarksRequest, Marked, team="server")
