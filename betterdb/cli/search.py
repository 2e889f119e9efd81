"""Find and read: searching, showing and listing memories."""

import contextlib
import textwrap

from betterdb.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_limit,
    add_period,
    add_project,
    ask,
    number_between,
    report,
)
from betterdb.cli.descriptions import describe_row
from betterdb.core.errors import NotFoundError
from betterdb.core.ids import is_id
from betterdb.core.kinds import KINDS
from betterdb.core.operations.conversations import SHOW_SESSION
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import LIST, SEARCH, SHOW
from betterdb.core.times import day_of
from betterdb.text import card_lines


def register(commands: Commands) -> None:
    parser = add_command(commands, "search", search, 'search "why did we drop the cache?"')
    parser.add_argument("query", nargs="+", metavar="QUERY")
    add_project(parser, or_all=True)
    add_limit(parser, 5)
    parser.add_argument("--tag", action="append", default=[], help="only memories with this tag; may be repeated")
    parser.add_argument("--kind", action="append", default=[], choices=KINDS, help="may be repeated")
    add_period(parser, "what was said")
    parser.add_argument("--branch", metavar="NAME", help="only what was said on this branch")
    parser.add_argument("--file", metavar="PATH", help="only work on this file, or on the files in this folder")
    parser.add_argument("--client", metavar="NAME", help="only from this client, such as claude-code or codex")
    parser.add_argument("--as-of", metavar="DATE", help="answer as of then; it is also the query's today")
    parser.add_argument("--archived", action="store_true", help="search the archive too, even if other memories answer")
    parser.add_argument("--deep", action="store_true", help="also search the chat model's rewordings of the query")
    parser.add_argument("--related", action="store_true", help="also what names the best hits' files and symbols")
    parser.add_argument("--explain", action="store_true", help="show why each hit ranks where it does")

    parser = add_command(commands, "show", show, "show 3f2b8c1e --page 2")
    parser.add_argument("id", metavar="ID", help="a memory's id, or a session's id or its start")
    parser.add_argument("--page", type=number_between(int, 1, 1_000_000), metavar="N", help="of a conversation's turns")

    parser = add_command(commands, "list", browse, "list --kind decision")
    add_project(parser, or_all=True)
    parser.add_argument("--kind", choices=KINDS)
    add_period(parser, "what was said")
    add_limit(parser, 20)


def search(arguments: Arguments) -> None:
    """Search memories, by meaning and by keyword."""
    result = ask(arguments, SEARCH, query=" ".join(arguments.query), tags=arguments.tag, kinds=arguments.kind)
    text = "\n\n".join(map(_describe_hit, result.hits)) or "Nothing found."
    report(arguments, result, text, notices=result.notices)


def show(arguments: Arguments) -> None:
    """Show a conversation with its card, or one memory with the turns around it."""
    if is_id(arguments.id):
        with contextlib.suppress(NotFoundError):  # a session's id may look like a memory's
            return _show_memory(arguments)
    found = ask(arguments, SHOW_SESSION)
    cards = [card_lines.in_full(card) for card in found.conversations if found.page == 1]
    turns = [f"\n{turn.text}" if turn.role in ("user", "assistant") else turn.text for turn in found.turns]
    more = f" Next: betterdb show {arguments.id} --page {found.page + 1}" if found.page < found.pages else ""
    ending = f"\nPage {found.page} of {found.pages}.{more}"
    return report(arguments, found, *cards, *turns, ending, notices=found.notices)


def _show_memory(arguments: Arguments) -> None:
    detail = ask(arguments, SHOW)
    facts = {"source": [detail.source], "tags": detail.tags, "files": detail.files, "rests on": detail.passages}
    lines = [f"{label}: {', '.join(values)}" for label, values in facts.items() if any(values)]
    text = textwrap.indent(detail.text, "> ", lambda _: True) if detail.before or detail.after else detail.text
    report(arguments, detail, _heading(detail), *lines, "", "\n\n".join([*detail.before, text, *detail.after]))


def browse(arguments: Arguments) -> None:
    """List memories, the latest first."""
    listing = ask(arguments, LIST)
    rows = "\n".join(map(describe_row, listing.memories))
    report(arguments, listing, rows or "No memories here. `betterdb list --all` lists every project's.")


def _describe_hit(hit: Hit) -> str:
    source = f"\n  from {hit.source}" if hit.source else ""
    title = f"\n  in: {hit.conversation_title}" if hit.conversation_title else ""
    return f"{_heading(hit)}{title}{source}{_explained(hit)}\n{textwrap.indent(hit.text, '    ')}"


def _explained(hit: Hit) -> str:
    if not (why := hit.explanation):
        return ""
    adds = " + ".join(f"{name} {value:.2f}" for name, value in why.adds.items())
    factors = "".join(f" × {name} {value:.2f}" for name, value in why.multiplies.items())
    return f"\n  score {hit.score:.2f} = ({adds}){factors}\n  relevance {why.relevance:.2f} (1 is clearly relevant)"


def _heading(hit: Hit) -> str:
    facts = (
        hit.id,
        day_of(hit.created_at),
        hit.kind,
        hit.project,
        hit.branch,
        hit.author and f"shared by {hit.author}",
    )
    return "  ".join(filter(None, (*facts, hit.tier))) + "".join(f"\n  ! {mark}" for mark in hit.marks)
