"""Commands for teams: serve, tokens, connect and share."""

import argparse
import getpass
import os
import sys
from urllib.parse import urlsplit

from betterdb.cli.common import Arguments, Commands, add_command, connect, printed_json, remark, say
from betterdb.core.errors import InputError
from betterdb.core.operations import team
from betterdb.core.operations.base import Request
from betterdb.core.operations.team import (
    ADD_TOKEN,
    CONNECT,
    DISCONNECT,
    LIST_TOKENS,
    REVOKE_TOKEN,
    SHARE,
    AddTokenRequest,
    ConnectRequest,
    RevokeTokenRequest,
    ShareRequest,
)
from betterdb.frontends import launcher
from betterdb.host.children import python_module
from betterdb.host.home import Home

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve, "serve --host 0.0.0.0 --port 7379", json=False)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=_port, default=7379, help="default: 7379")

    actions = add_command(commands, "token", list_tokens, "token add ada --team shop").add_subparsers(metavar="ACTION")
    add_command(actions, "list", list_tokens, "token list")
    parser = add_command(actions, "add", add_token, "token add ada --team shop")
    parser.add_argument("person", nargs="?", metavar="PERSON", help="leave out for a token of the team itself")
    holder = parser.add_mutually_exclusive_group(required=True)
    holder.add_argument("--team", metavar="NAME")
    holder.add_argument("--metrics", action="store_true", help="a token that opens /metrics and nothing else")
    add_command(actions, "revoke", revoke_token, "token revoke 3f2b8c1e5a47").add_argument("id", metavar="ID")

    parser = add_command(commands, "connect", join, "connect https://memory.example.com < token.txt")
    parser.add_argument("url", metavar="URL")
    add_command(commands, "disconnect", leave, "disconnect")

    parser = add_command(commands, "share", share, "share 3f2b8c1e5a474d09")
    parser.add_argument("ids", nargs="+", metavar="ID")
    parser.add_argument("--undo", action="store_true", help="make them personal again")


def serve(arguments: Arguments) -> None:
    """Run the service in the foreground, and offer the API and MCP to a team on a port."""
    launcher.stop(Home.from_environment())
    os.execv(sys.executable, python_module("betterdb.service", arguments.host, str(arguments.port)))


def list_tokens(arguments: Arguments) -> None:
    """List, add and revoke the tokens of a team's server. Run it on the server's machine."""
    _show_tokens(arguments, connect().call(LIST_TOKENS, Request()))


def add_token(arguments: Arguments) -> None:
    """Make a token and print it, once. A person may have several, which all open the same memory."""
    made = connect().call(ADD_TOKEN, AddTokenRequest(team=arguments.team, person=arguments.person))
    if not printed_json(arguments, made):
        remark(f"Token {made.id}, for {_holder(made)}. It is not shown again.")
        say(made.token or "")


def revoke_token(arguments: Arguments) -> None:
    """End a token at once. Its holder's memories stay."""
    _show_tokens(arguments, connect().call(REVOKE_TOKEN, RevokeTokenRequest(id=arguments.id)))


def join(arguments: Arguments) -> None:
    """Keep this machine's memories on a team's server from now on. The token is asked for, or read from stdin."""
    token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
    if not token.strip():
        raise InputError("No token was given. Type it when asked, or pipe it in.")
    member = connect().call(CONNECT, ConnectRequest(url=arguments.url, token=token))
    if (parts := urlsplit(member.url)).scheme == "http" and parts.hostname not in _LOOPBACK:
        remark("This address is not encrypted: the token and your memories cross the network in clear.")
    if not printed_json(arguments, member):
        say(f"Connected to {member.url} as {member.person or 'the team itself'}, in the team {member.team}.")
        say("Memories from before stay on this machine. `betterdb ingest` sends your transcripts to the server.")


def leave(arguments: Arguments) -> None:
    """Go back to this machine's own store. What is on the team's server stays there."""
    connect().call(DISCONNECT, Request())
    if not printed_json(arguments, {"connected": False}):
        say("This machine uses its own store.")


def share(arguments: Arguments) -> None:
    """Let your team recall these memories, under your name. Everything else stays personal."""
    answer = connect().call(SHARE, ShareRequest(ids=tuple(arguments.ids), shared=not arguments.undo))
    if not printed_json(arguments, answer):
        say(f"Memories that are now {'personal' if arguments.undo else 'shared'}: {len(answer.memories)}.")


def _show_tokens(arguments: Arguments, answer: team.Tokens) -> None:
    if not printed_json(arguments, answer):
        say("\n".join(f"{each.id}  {each.created_at[:10]}  {_holder(each)}" for each in answer.tokens) or "No tokens.")


def _holder(token: team.TokenInfo) -> str:
    return f"{token.person or 'the team itself'} ({token.team})" if token.team else "the metrics"


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65_535:
        raise argparse.ArgumentTypeError("give a number up to 65535")
    return int(text)
