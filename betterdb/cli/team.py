"""Work as a team: serving, tokens, connecting and sharing."""

import getpass
import os
import shlex
import sys
from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, ask, number_between, report
from betterdb.cli.sending import offer_to_send_history
from betterdb.core.errors import InputError
from betterdb.core.operations import team
from betterdb.core.times import day_of
from betterdb.frontends import launcher
from betterdb.git.repository import find_repository
from betterdb.host.children import python_module
from betterdb.host.home import Home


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

    parser = add_command(commands, "connect", join, "connect https://memory.example.com --project shop < token.txt")
    parser.add_argument("url", metavar="URL")
    chosen = "a project that goes to the team, by name or folder; may be repeated (default: this repository)"
    parser.add_argument("--project", dest="projects", action="append", default=[], metavar="NAME", help=chosen)
    parser.add_argument("--allow-http", action="store_true", help="send the token and memories unencrypted")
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
    """Keep the projects that you choose on a team's server. All others stay on this machine.

    The token is asked for, or read from stdin. To choose anew, connect again: the saved token will do.
    On a terminal it offers to send what this machine already has of those projects, as `send-history` does.
    """
    projects = arguments.projects or (_ask_for_projects() if sys.stdin.isatty() else [])
    token = getpass.getpass("Token: ") if sys.stdin.isatty() else sys.stdin.readline()
    member = ask(arguments, team.CONNECT, token=token, projects=projects)
    joined = f"Connected to {member.url} as {member.person or 'the team itself'}, in the team {member.team}."
    chosen = f"These projects go to the team, and no others: {', '.join(member.projects)}."
    report(arguments, member, joined, chosen)
    if not arguments.json:
        offer_to_send_history(arguments)


def _ask_for_projects() -> list[str]:
    """Ask on the terminal. An empty answer stands for this repository."""
    here = find_repository(Path.cwd())
    default = f" [{here.main_worktree.name}]" if here else ""
    question = f"Which projects go to the team? Names or folders, with spaces between{default}: "
    print(question, end="", file=sys.stderr, flush=True)
    try:
        return shlex.split(sys.stdin.readline().replace(",", " "))
    except ValueError:
        raise InputError("A quotation mark is not closed. Connect again, with --project NAME.") from None


def leave(arguments: Arguments) -> None:
    """Keep every project in this machine's own store again. What is on the team's server stays there."""
    ask(arguments, team.DISCONNECT)
    report(arguments, {"connected": False}, "This machine uses its own store.")


def share(arguments: Arguments) -> None:
    """Let your team recall these memories, under your name. Everything else stays personal."""
    answer = ask(arguments, team.SHARE, shared=not arguments.undo)
    scope = "personal" if arguments.undo else "shared"
    report(arguments, answer, f"Memories that are now {scope}: {len(answer.memories)}.")


def _show_tokens(arguments: Arguments, answer: team.Tokens) -> None:
    rows = (f"{each.id}  {day_of(each.created_at)}  {_holder(each)}" for each in answer.tokens)
    report(arguments, answer, "\n".join(rows) or "No tokens.")


def _holder(token: team.TokenInfo) -> str:
    return f"{token.person or 'the team itself'} ({token.team})" if token.team else "the metrics"
