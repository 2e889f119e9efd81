"""What hooks ask of the store, and how a user sees and steers them."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from betterdb.core.operations.base import Answer, ById, InProject, Latest, Name, Operation, PathOrName, QueryText

ChangedFiles = Annotated[tuple[PathOrName, ...], msgspec.Meta(max_length=200)]
"""The files that are not committed yet."""


class BriefRequest(InProject, frozen=True, kw_only=True):
    branch: str | None = None
    """Read from the folder, unless a connected machine has done that."""
    changed_files: ChangedFiles = ()


class SwitchRequest(InProject, frozen=True, kw_only=True):
    on: bool
    everything: bool = False
    pattern: Name | None = None


class AdviceRequest(InProject, frozen=True, kw_only=True):
    """What the guard rails ask of the store."""

    session_id: str
    files: Annotated[dict[str, tuple[str, ...]], msgspec.Meta(max_length=10)] = {}
    """Those that are being edited, each with its components."""
    signature: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{0,16}\Z")] = ""
    """Of an error that just came up."""
    wants_checkpoint: bool = False


class Brief(Answer, frozen=True, kw_only=True):
    text: str
    tokens: int


class InjectedItem(Answer, frozen=True, kw_only=True):
    id: str
    why: str
    text: str | None
    """Its start, if it is still stored."""
    followed_up: bool | None
    """For a conversation: the agent opened it, or edited its files afterwards."""


class Injected(Answer, frozen=True, kw_only=True):
    at: str
    client: str
    session_id: str
    folder: str
    event: str
    tokens: int
    items: list[InjectedItem]


class Injections(Answer, frozen=True, kw_only=True):
    injections: list[Injected]
    conversations_given: int
    followed_up: int


class RateRequest(ById, frozen=True, kw_only=True):
    is_useful: bool
    at_ms: int | None = None
    """The time of the injection that is meant. By default the latest counts, and `is_useful` holds everywhere."""


class Rated(Answer, frozen=True, kw_only=True):
    id: str
    kept_from: str


class Switched(Answer, frozen=True, kw_only=True):
    off: list[str]


class RecallRequest(InProject, frozen=True, kw_only=True):
    """What a hook needs."""

    session_id: str = ""
    client: str = ""
    branch: str = ""
    changed_files: ChangedFiles = ()
    wants_brief: bool = False
    prompt: QueryText = ""
    prompts: Annotated[int, msgspec.Meta(ge=0)] = 1
    """How many the conversation has had, this one included."""
    shown: frozenset[str] = frozenset()
    """The ids and parts of the items that the conversation was given."""
    compacted_at_ms: int = 0


@dataclass(frozen=True)
class ContextItem:
    """One thing to inject."""

    id: str
    text: str
    why: str
    """For the receipt. It quotes nothing."""
    section: str = ""
    is_history: bool = True
    """Otherwise it is to be heeded, as a rule is, and stands before the caution."""
    statement: str = ""
    """A fact's own words, to compare with what the client loads by itself."""
    loaded_by: str = ""
    stands_for: int = 0
    """In a brief: how many facts, pins or rules to report as left out if this item is."""
    parts: tuple[str, ...] = ()
    """Keys for what it says. An item whose id was shown comes again if one of them is new."""
    outline: str = ""
    """For the receipt: what it says under its label, with keys in place of all that came from memory."""
    sources: tuple[str, ...] = ()
    """The other memories that it quotes, in which a receipt's reader finds those words again."""

    @property
    def keys(self) -> set[str]:
        """What counts as shown once it is injected."""
        return {self.id, *self.parts}


class Recalled(msgspec.Struct):
    brief: list[ContextItem]
    for_prompt: list[ContextItem]


BRIEF = Operation("brief", BriefRequest, Brief, team="forwarded")
LOG = Operation("log", Latest, Injections, team="here")
RATE = Operation("rate", RateRequest, Rated, team="here", in_viewer=True)
SWITCH = Operation("switch", SwitchRequest, Switched, team="here", needs_store=False)
RECALL = Operation("recall", RecallRequest, Recalled, team="server")
ADVISE = Operation("advise", AdviceRequest, list[ContextItem], team="server")
