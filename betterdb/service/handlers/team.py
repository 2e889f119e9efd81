"""Sharing, and tokens. The latter are offered on the unix socket only, so they take access to the server's machine."""

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations import team
from betterdb.core.operations.base import Request
from betterdb.core.strings import one_line, printable
from betterdb.core.times import to_iso
from betterdb.memories import sharing
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.people import Token


@handles(team.SHARE)
def share(context: Context, request: team.ShareRequest, owner: str) -> team.Shared:
    memories = sharing.share(context.store, request, owner)
    context.indexes.catch_up()
    return team.Shared(memories=reading.hits(context.store, memories))


@handles(team.ADD_TOKEN)
def add(context: Context, request: team.AddTokenRequest, owner: str) -> team.TokenInfo:
    names = [one_line(printable(name or ""), 60) for name in (request.team, request.person)]
    if [bool(name) for name in names] != [bool(request.team), bool(request.person)] or (names[1] and not names[0]):
        raise InputError("A name is missing or blank. Give a team's name, and a person's if the token is theirs.")
    token, secret = context.store.people.add_token(*names)
    return replace(_info(context, token), token=secret)


@handles(team.LIST_TOKENS)
def listing(context: Context, request: Request, owner: str) -> team.Tokens:
    return team.Tokens(tokens=[_info(context, token) for token in context.store.people.tokens()])


@handles(team.REVOKE_TOKEN)
def revoke(context: Context, request: team.RevokeTokenRequest, owner: str) -> team.Tokens:
    if not context.store.people.revoke(request.id):
        raise NotFoundError(f"There is no token {one_line(request.id, 12)}. `betterdb token list` shows their ids.")
    return listing(context, request, owner)


def _info(context: Context, token: Token) -> team.TokenInfo:
    user = context.store.people.user(token.owner)
    names = {"team": user.team if user else "", "person": user.name if user else ""}
    return team.TokenInfo(id=token.id, created_at=to_iso(token.created_at_ms), **names)
