"""What a machine and a team's server say to each other, beyond the ordinary requests and answers."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.operations.base import Answer, Name, Operation, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.records import Batch, Id


class PushRequest(Request, frozen=True, kw_only=True):
    batch: Batch


class HasTurnRequest(Request, frozen=True, kw_only=True):
    id: Id


class CollectRequest(Request, frozen=True, kw_only=True):
    receipt: Name


class ShareRequest(Request, frozen=True, kw_only=True):
    ids: Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=limits.HITS)]
    shared: bool = True


class Shared(Answer, frozen=True, kw_only=True):
    memories: list[Hit]


class ConnectRequest(Request, frozen=True, kw_only=True):
    url: Name
    token: str


class Membership(Answer, frozen=True, kw_only=True):
    """Who the caller is to the server, and what they can see there."""

    url: str = ""
    person: str
    team: str
    memories: int
    embed_model: str | None
    embed_dim: int | None
    vector_index: str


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
COLLECT = Operation("collect", CollectRequest, list[int], team="server")
