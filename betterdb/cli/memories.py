"""Commands that write, find and remove memories."""

import argparse
import textwrap

from betterdb.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_limit,
    add_project,
    connect,
    here,
    printed_json,
    remark,
    say,
)
from betterdb.cli.progress import progress_bar
from betterdb.core.errors import BetterDBError
from betterdb.core.kinds import KINDS
from betterdb.core.operations.base import ById
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.ingest import INGEST, IngestRequest, IngestResult
from betterdb.core.operations.memories import REMEMBER, RememberRequest
from betterdb.core.operations.search import LIST, SEARCH, SHOW, ListRequest, SearchRequest
from betterdb.core.strings import one_line


def register(commands: Commands) -> None:
    parser = add_command(commands, "ingest", ingest, "ingest ~/.claude/projects --wait")
    parser.add_argument("paths", nargs="+", metavar="PATH", help="a transcript, or a folder of them")
    parser.add_argument("--project", metavar="NAME", help="file them under this project, not the folder they record")
    parser.add_argument("--wait", action="store_true", help="also wait for vectors and summaries")

    parser = add_command(commands, "search", search, 'search "why did we drop the cache?"')
    parser.add_argument("query", nargs="+", metavar="QUERY")
    add_project(parser, or_all=True)
    add_limit(parser, 5)
    parser.add_argument("--tag", action="append", default=[], help="only memories with this tag; may be repeated")
    parser.add_argument("--kind", action="append", default=[], choices=KINDS, help="may be repeated")
    parser.add_argument("--since", metavar="DATE", help="only what was said from then on: 2026-03-05, 'last week'")
    parser.add_argument("--until", metavar="DATE", help="only what was said up to then")
    parser.add_argument("--branch", metavar="NAME", help="only what was said on this branch")
    parser.add_argument("--file", metavar="PATH", help="only work on this file, or on the files in this folder")
    parser.add_argument("--client", metavar="NAME", help="only from this client, such as claude-code or codex")
    parser.add_argument("--as-of", metavar="DATE", help="answer as of then; it is also the query's today")
    parser.add_argument("--archived", action="store_true", help="search the archive too, even if hot memories answer")
    parser.add_argument("--deep", action="store_true", help="take some seconds to rank with further models")
    parser.add_argument("--related", action="store_true", help="also what names the best hits' files and symbols")
    parser.add_argument("--explain", action="store_true", help="show why each hit ranks where it does")

    parser = add_command(commands, "remember", remember, 'remember "We deploy on Tuesdays" --tag ops')
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument("--kind", choices=KINDS, default="decision", help="default: decision")
    add_project(parser)
    parser.add_argument("--tag", action="append", default=[], help="may be repeated")
    parser.add_argument("--importance", type=_fraction, default=0.8, metavar="X", help="from 0 to 1 (default: 0.8)")

    parser = add_command(commands, "show", show, "show 3f2b8c1e5a474d09")
    parser.add_argument("id", metavar="ID")

    parser = add_command(commands, "list", browse, "list --kind decision")
    add_project(parser, or_all=True)
    parser.add_argument("--kind", choices=KINDS)
    add_limit(parser, 20)


def ingest(arguments: Arguments) -> None:
    """Read transcripts. Returns when their text is searchable."""
    request = IngestRequest(folder=here(), project=arguments.project, paths=tuple(arguments.paths), wait=arguments.wait)
    with progress_bar() as on_progress:
        result = connect().call(INGEST, request, on_progress)
    if not printed_json(arguments, result):
        say(describe_ingest(result))
        for notice in result.notices:
            remark(notice)
    if result.errors:
        more = f" ({len(result.errors) - 1} more errors; --json lists them.)" if result.errors[1:] else ""
        raise BetterDBError(result.errors[0] + more)


def describe_ingest(result: IngestResult) -> str:
    counts = {"unreadable lines skipped": result.skipped_lines, "long turns shortened": result.shortened}
    extras = "".join(f", {label}: {count}" for label, count in counts.items() if count)
    return f"Files read: {result.files}, new turns: {result.turns}{extras}."


def search(arguments: Arguments) -> None:
    """Search memories, by meaning and by keyword."""
    request = SearchRequest(
        folder=here(),
        project=arguments.project,
        all_projects=arguments.all,
        query=" ".join(arguments.query),
        limit=arguments.limit,
        tags=tuple(arguments.tag),
        kinds=tuple(arguments.kind),
        since=arguments.since,
        until=arguments.until,
        branch=arguments.branch,
        file=arguments.file,
        client=arguments.client,
        as_of=arguments.as_of,
        deep=arguments.deep,
        archived=arguments.archived,
        related=arguments.related,
        explain=arguments.explain,
    )
    result = connect().call(SEARCH, request)
    if not printed_json(arguments, result):
        say("\n\n".join(map(describe_hit, result.hits)) or "Nothing found.")
        for notice in result.notices:
            remark(notice)


def remember(arguments: Arguments) -> None:
    """Store one memory. It is durable and searchable on return."""
    request = RememberRequest(
        folder=here(),
        project=arguments.project,
        text=" ".join(arguments.text),
        kind=arguments.kind,
        tags=tuple(arguments.tag),
        importance=arguments.importance,
    )
    saved = connect().call(REMEMBER, request)
    if not printed_json(arguments, saved):
        say(f"Remembered as {saved.id} in the project {saved.project}.")


def show(arguments: Arguments) -> None:
    """Show one memory, with the turns around it."""
    detail = connect().call(SHOW, ById(id=arguments.id))
    if printed_json(arguments, detail):
        return
    say(_heading(detail))
    facts = {"source": [detail.source], "tags": detail.tags, "files": detail.files, "rests on": detail.passages}
    for label, values in facts.items():
        if any(values):
            say(f"{label}: {', '.join(values)}")
    text = textwrap.indent(detail.text, "> ", lambda _: True) if detail.before or detail.after else detail.text
    say("\n" + "\n\n".join([*detail.before, text, *detail.after]))


def browse(arguments: Arguments) -> None:
    """List memories, the latest first."""
    request = ListRequest(
        folder=here(), project=arguments.project, all_projects=arguments.all, kind=arguments.kind, limit=arguments.limit
    )
    listing = connect().call(LIST, request)
    if not printed_json(arguments, listing):
        say(
            "\n".join(map(describe_row, listing.memories))
            or "No memories here. `betterdb list --all` lists every project's."
        )


def describe_hit(hit: Hit) -> str:
    source = f"\n  from {hit.source}" if hit.source else ""
    return f"{_heading(hit)}{source}{_explained(hit)}\n{textwrap.indent(hit.text, '    ')}"


def _explained(hit: Hit) -> str:
    if not (why := hit.explanation):
        return ""
    adds = " + ".join(f"{name} {value:.2f}" for name, value in why.adds.items())
    factors = "".join(f" × {name} {value:.2f}" for name, value in why.multiplies.items())
    return f"\n  score {hit.score:.2f} = ({adds}){factors}\n  relevance {why.relevance:.2f} (1 is enough to inject)"


def _heading(hit: Hit) -> str:
    facts = (hit.id, hit.created_at[:10], hit.kind, hit.project, hit.branch, hit.author and f"shared by {hit.author}")
    return "  ".join(filter(None, (*facts, hit.tier))) + "".join(f"\n  ! {mark}" for mark in hit.marks)


def describe_row(hit: Hit) -> str:
    mark = "(replaced) " if hit.replaced_by else ""
    return f"{hit.id}  {hit.created_at[:10]}  {hit.kind:8}  {mark}{one_line(hit.text, 80)}"


def _fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError("give a number from 0 to 1")
    return float(text)
