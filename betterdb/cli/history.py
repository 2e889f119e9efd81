"""Find and read: how a memory, or something that memories name, changed over time."""

from betterdb.cli.common import Arguments, Commands, add_command, add_limit, add_project, ask, report
from betterdb.core.operations.history import ABOUT, HISTORY
from betterdb.core.operations.hits import Hit
from betterdb.core.strings import one_line
from betterdb.core.times import day_of

_TEXT_CHARS = 400


def register(commands: Commands) -> None:
    add_command(commands, "history", history, "history 3f2b8c1e5a474d09").add_argument("id", metavar="ID")

    parser = add_command(commands, "about", about, "about src/cart.py")
    parser.add_argument("name", nargs="+", metavar="NAME")
    add_project(parser, or_all=True)
    add_limit(parser, 30)


def history(arguments: Arguments) -> None:
    """Show every version of a memory, and what is linked to them, in the order they were said."""
    result = ask(arguments, HISTORY)
    links = [link for link in result.links if link.relation != "contradicts"]  # a conflict is a mark already
    entries = []
    for hit in result.memories:
        entries.append(_entry(hit, *(f"{link.relation} {link.earlier}" for link in links if link.later == hit.id)))
    report(arguments, result, *entries)


def about(arguments: Arguments) -> None:
    """Tell the story of a file, symbol, package, service, person or error, in time order."""
    name = " ".join(arguments.name)
    story = ask(arguments, ABOUT, name=name)
    lines = [_entry(hit, around=name) for hit in story.memories] or [f"Nothing in memory names {name}."]
    if story.related:
        lines.append(f"\nOften named with it: {', '.join(each.name for each in story.related)}")
    report(arguments, story, *lines)


def _entry(hit: Hit, *links: str, around: str = "") -> str:
    """Return a heading, and the part of the memory's text that holds `around`."""
    notes = "; ".join((*links, *hit.marks))
    heading = f"{day_of(hit.created_at)}  {hit.id}  {hit.kind}" + (f"  ({notes})" if notes else "")
    start = max(0, hit.text.lower().find(around.lower()) - _TEXT_CHARS // 2)
    return f"{heading}\n    {'…' if start else ''}{one_line(hit.text[start:], _TEXT_CHARS)}"
