"""Commands that correct a memory, and tell how things changed."""

from betterdb.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_limit,
    add_project,
    connect,
    here,
    printed_json,
    say,
)
from betterdb.core.operations.base import ById
from betterdb.core.operations.history import ABOUT, HISTORY, AboutRequest
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.memories import UPDATE, UpdateRequest
from betterdb.core.strings import one_line

_TEXT_CHARS = 400


def register(commands: Commands) -> None:
    parser = add_command(commands, "history", history, "history 3f2b8c1e5a474d09")
    parser.add_argument("id", metavar="ID")

    parser = add_command(commands, "update", update, 'update 3f2b8c1e5a474d09 "We deploy on Tuesdays"')
    parser.add_argument("id", metavar="ID")
    parser.add_argument("text", nargs="+", metavar="TEXT")

    parser = add_command(commands, "about", about, "about src/cart.py")
    parser.add_argument("name", nargs="+", metavar="NAME")
    add_project(parser, or_all=True)
    add_limit(parser, 30)


def history(arguments: Arguments) -> None:
    """Show every version of a memory, and what is linked to them, in the order they were said."""
    result = connect().call(HISTORY, ById(id=arguments.id))
    if not printed_json(arguments, result):
        links = [link for link in result.links if link.relation != "contradicts"]  # a conflict is a mark already
        for hit in result.memories:
            say(_entry(hit, *(f"{link.relation} {link.earlier}" for link in links if link.later == hit.id)))


def update(arguments: Arguments) -> None:
    """Correct a memory. The old text stays in its history."""
    request = UpdateRequest(id=arguments.id, text=" ".join(arguments.text))
    saved = connect().call(UPDATE, request)
    if not printed_json(arguments, saved):
        say("It says that already." if saved.id == arguments.id else f"{saved.id} replaces {arguments.id}.")


def about(arguments: Arguments) -> None:
    """Tell the story of a file, symbol, package, service, person or error, in time order."""
    name = " ".join(arguments.name)
    request = AboutRequest(
        folder=here(), project=arguments.project, all_projects=arguments.all, name=name, limit=arguments.limit
    )
    story = connect().call(ABOUT, request)
    if not printed_json(arguments, story):
        say("\n".join(_entry(hit, around=name) for hit in story.memories) or f"Nothing in memory names {name}.")
        if story.related:
            say(f"\nOften named with it: {', '.join(each.name for each in story.related)}")


def _entry(hit: Hit, *links: str, around: str = "") -> str:
    notes = "; ".join((*links, *hit.marks))
    heading = f"{hit.created_at[:10]}  {hit.id}  {hit.kind}" + (f"  ({notes})" if notes else "")
    start = max(0, hit.text.lower().find(around.lower()) - _TEXT_CHARS // 2)
    return f"{heading}\n    {'…' * bool(start)}{one_line(hit.text[start:], _TEXT_CHARS)}"
