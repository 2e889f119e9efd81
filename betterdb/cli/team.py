"""Work as a team: serving, tokens, connecting and sharing."""

import getpass
import os
import sys
from urllib.parse import urlsplit

from betterdb.cli.common import Arguments, Commands, add_command, ask, number_between, remark, report
from betterdb.core.errors import InputError
from betterdb.core.operations import team
from betterdb.frontends import launcher
from betterdb.host.children import python_module
from betterdb.host.home import Home

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", serve, "serve --host 0.0.0.0 --port 7379", json=False)
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=number_between(int, 0, 65_535), default=7379, help="default: 7379")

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
    _show_tokens(arguments, ask(arguments, team.LIST_TOKENS))


def add_token(arguments: Arguments) -> None:
    """Make a token and print it, once. A person may have several, which all open the same memory."""
    made = ask(arguments, team.ADD_TOKEN)
    notice = f"Token {made.id}, for {_holder(made)}. It is not shown again."
    report(arguments, made, made.token or "", notices=[notice])


def revoke_token(arguments: Arguments) -> None:
    """End a token at once. Its holder's memories stay."""
    _show_tokens(arguments, ask(arguments, team.REVOKE_TOKEN))


def join(arguments: Arguments) -> None:
    """Keep this machine's memories on a team's server from now on. The token is asked for, or read from stdin."""
    token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
    if not token.strip():
        raise InputError("No token was given. Type it when asked, or pipe it in.")
    member = ask(arguments, team.CONNECT, token=token)
    if (parts := urlsplit(member.url)).scheme == "http" and parts.hostname not in _LOOPBACK:
        remark("This address is not encrypted: the token and your memories cross the network in clear.")
    joined = f"Connected to {member.url} as {member.person or 'the team itself'}, in the team {member.team}."
    next_step = "Memories from before stay on this machine. `betterdb ingest` sends your transcripts to the server."
    report(arguments, member, joined, next_step)


def leave(arguments: Arguments) -> None:
    """Go back to this machine's own store. What is on the team's server stays there."""
    ask(arguments, team.DISCONNECT)
    report(arguments, {"connected": False}, "This machine uses its own store.")


def share(arguments: Arguments) -> None:
    """Let your team recall these memories, under your name. Everything else stays personal."""
    answer = ask(arguments, team.SHARE, shared=not arguments.undo)
    scope = "personal" if arguments.undo else "shared"
    report(arguments, answer, f"Memories that are now {scope}: {len(answer.memories)}.")


def _show_tokens(arguments: Arguments, answer: team.Tokens) -> None:
    rows = (f"{each.id}  {each.created_at[:10]}  {_holder(each)}" for each in answer.tokens)
    report(arguments, answer, "\n".join(rows) or "No tokens.")


def _holder(token: team.TokenInfo) -> str:
    return f"{token.person or 'the team itself'} ({token.team})" if token.team else "the metrics"
