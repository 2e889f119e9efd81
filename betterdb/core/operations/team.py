"""What a machine and a team's server say to each other, beyond the ordinary requests and answers."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.operations.base import Answer, Name, Operation, PathOrName, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.status import Status
from betterdb.core.records import Batch, Id, Record


class PushRequest(Request, frozen=True, kw_only=True):
    batch: Batch


class HasTurnRequest(Request, frozen=True, kw_only=True):
    id: Id


class CollectRequest(Request, frozen=True, kw_only=True):
    receipt: Name


class Erasure(Record, frozen=True, array_like=True):
    """Where a turn is erased."""

    length: int
    stretches: tuple[tuple[int, int], ...]


class Erasures(Answer, frozen=True, kw_only=True):
    owner: str
    turns: dict[str, Erasure]
    """By the turn's id on the server, and by its fingerprint."""


class MemoryDigest(Record, frozen=True, array_like=True):
    """Finds a memory in any store that has read its conversation."""

    session_id: str
    digest: str


class Copies(Request, frozen=True, kw_only=True):
    """A request and its answer: the server gives digests for its ids, and its ids for digests."""

    ids: tuple[str, ...] = ()
    digests: tuple[MemoryDigest, ...] = ()


class ShareRequest(Request, frozen=True, kw_only=True):
    ids: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=limits.HITS)]
    shared: bool = True


class Shared(Answer, frozen=True, kw_only=True):
    memories: list[Hit]


class ConnectRequest(Request, frozen=True, kw_only=True):
    url: Name
    token: str
    """If empty, the one that is saved for this address."""
    folder: str
    projects: tuple[PathOrName, ...] = ()
    """If empty, the repository of `folder`."""
    allow_http: bool = False


class Membership(Answer, frozen=True, kw_only=True):
    """Who the caller is to the server, and what they can see there."""

    url: str = ""
    person: str
    team: str
    memories: int
    embed_model: str | None
    embed_dim: int | None
    vector_index: str
    projects: list[str] = []
    """Those that this machine sends."""


class TeamStatus(Status, frozen=True, kw_only=True):
    """The status of a machine that may be connected. `memories` counts both stores."""

    team_projects: list[str] = []
    team_memories: int | None = None
    """None while the server is away."""


class AddTokenRequest(Request, frozen=True, kw_only=True):
    """A person's token, a team's own if no person is named, or one for the metrics if neither is."""

    team: Name | None = None
    person: Name | None = None


class RevokeTokenRequest(Request, frozen=True, kw_only=True):
    id: str


class TokenInfo(Answer, frozen=True, kw_only=True):
    id: str
    team: str
    person: str
    created_at: str
    token: str | None = None
    """Shown once, when it is made."""


class Tokens(Answer, frozen=True, kw_only=True):
    tokens: list[TokenInfo]


SHARE = Operation("share", ShareRequest, Shared, team="forwarded", in_viewer=True)
CONNECT = Operation("connect", ConnectRequest, Membership, team="here", needs_store=False)
DISCONNECT = Operation("disconnect", Request, bool, team="here", needs_store=False)
LIST_TOKENS = Operation("tokens", Request, Tokens)
ADD_TOKEN = Operation("tokens/add", AddTokenRequest, TokenInfo)
REVOKE_TOKEN = Operation("tokens/revoke", RevokeTokenRequest, Tokens)
MEMBERSHIP = Operation("membership", Request, Membership, team="server")
PUSH = Operation("push", PushRequest, bool, team="server")
HAS_TURN = Operation("has-turn", HasTurnRequest, bool, team="server")
ERASURES = Operation("erasures", Request, Erasures, team="server")
COPIES = Operation("copies", Copies, Copies, team="server")
COLLECT = Operation("collect", CollectRequest, list[int], team="server")
