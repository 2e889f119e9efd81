"""Saving and changing memories."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.kinds import Kind
from betterdb.core.operations.base import (
    Answer,
    ById,
    InProject,
    Name,
    Operation,
    PathOrName,
    QueryText,
    Tags,
    ToolAnswer,
)
from betterdb.core.operations.hits import Hit, Listing, Saved
from betterdb.core.records import Scope


class RememberRequest(InProject, frozen=True, kw_only=True):
    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)]
    kind: Kind = "decision"
    tags: Tags = ()
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.8
    scope: Scope = "personal"
    everywhere: bool = False
    """Save it in the profile."""
    replaces: Annotated[tuple[Name, ...], msgspec.Meta(max_length=limits.TAGS)] = ()
    file: PathOrName | None = None
    """The file that shows it."""
    agent_session: Annotated[str, msgspec.Meta(max_length=limits.NAME_CHARS)] | None = None
    """Set if an agent saves it: its session's id, or empty if that is unknown. The service takes it from `caller`."""
    branch: str = ""
    commit: str = ""
    """These two are read from the folder, unless a connected machine has done that."""


class SavedWithNotices(Saved, frozen=True, kw_only=True):
    notices: list[str] = []
    """What was taken out of the text before it was saved."""


class RelatedFact(Answer, frozen=True, kw_only=True):
    id: str
    text: str
    is_suggested: bool = False
    """It awaits confirmation."""


class Remembered(SavedWithNotices, frozen=True, kw_only=True):
    replaced: list[str] = []
    related: list[RelatedFact] = []
    """The current facts on the same subject."""


class RelatedRequest(InProject, frozen=True, kw_only=True):
    text: QueryText


class Facts(Answer, frozen=True, kw_only=True):
    facts: list[Hit]
    suggested: list[Hit]
    notices: list[str] = []


class HitWithNotices(Hit, frozen=True, kw_only=True):
    notices: list[str] = []
    """What was taken out of the pin's reason before it was saved."""


class PinRequest(ById, frozen=True, kw_only=True):
    reason: Name | None = None


class UpdateRequest(ById, frozen=True, kw_only=True):
    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)]


class UpdateOrCloseRequest(ById, frozen=True, kw_only=True):
    """The `update_memory` tool: a correction, a closing, or both."""

    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)] = ""
    close: bool = False


REMEMBER = Operation("remember", RememberRequest, Remembered, team="forwarded", in_viewer=True)
FACTS = Operation("facts", InProject, Facts, team="forwarded")
CONFIRM_FACT = Operation("confirm-fact", ById, Hit, team="forwarded", in_viewer=True)
DISMISS_FACT = Operation("dismiss-fact", ById, Hit, team="forwarded", in_viewer=True)
RELATED_FACTS = Operation("related-facts", RelatedRequest, list[RelatedFact], team="server")
UPDATE = Operation("update", UpdateRequest, SavedWithNotices, team="forwarded", in_viewer=True)
CLOSE = Operation("close", ById, Hit, team="forwarded", in_viewer=True)
PIN = Operation("pin", PinRequest, HitWithNotices, team="forwarded", in_viewer=True)
UNPIN = Operation("unpin", ById, Hit, team="forwarded", in_viewer=True)
PINNED = Operation("pinned", InProject, Listing, team="forwarded")
ARCHIVE = Operation("archive", ById, Hit, team="forwarded", in_viewer=True)
RESTORE = Operation("restore", ById, Hit, team="forwarded", in_viewer=True)
STORE_INSIGHT = Operation("tools/store_insight", RememberRequest, ToolAnswer, team="forwarded")
UPDATE_MEMORY = Operation("tools/update_memory", UpdateOrCloseRequest, ToolAnswer, team="forwarded")
