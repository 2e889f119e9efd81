"""The time of `conversations` and `why` over that of `search`: in the service alone, and as whole commands."""

import argparse
import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from synthetic import Synthetic
from why_speed import code_of, commit, fill, path_of
from workbench import betterdb, data_folder, in_process, interleaved, print_table

from betterdb.core.records import Visibility
from betterdb.core.times import to_day
from betterdb.git import locations
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here

QUERIES = 30
WHOLE_COMMANDS = 7
EVERY_NTH = 20
"""One conversation in so many is on the branch that is asked for."""


def prepare(context: Context, synthetic: Synthetic, repository: Path, size: int) -> dict[str, str]:
    """Fill the store and commit the last conversation's edit. Return a day in mid-history, as a period."""
    store, location = context.store, locations.locate(str(repository))
    project = store.transact(lambda transaction: store.catalog.resolve(transaction, location)).pk
    ended_at_ms = fill(context, synthetic, project, size)
    cards = store.memories.newest(Visibility(project=project), ["summary"], size)
    on_branch = [replace(card, branch="topic") for card in cards[::EVERY_NTH]]
    store.transact(lambda transaction: store.memories.change(transaction, put=on_branch))
    context.indexes.catch_up()
    commit(repository, path_of(size - 1), code_of(size - 1), ended_at_ms[size - 1] + 600_000)
    subprocess.run(["git", "reset", "-q"], cwd=repository, check=True)
    return dict.fromkeys(("since", "until"), to_day(ended_at_ms[size // 2]))


def cases(period: Mapping[str, str], target: str) -> dict[str, tuple[str, dict[str, str]]]:
    """Return each case's command and arguments. An empty query stands for the one whose turn it is."""
    return {
        "search QUERY": ("search", {"query": ""}),
        "conversations": ("conversations", {}),
        "conversations --branch": ("conversations", {"branch": "topic"}),
        "conversations --since": ("conversations", {"since": period["since"]}),
        "conversations --until": ("conversations", {"until": period["until"]}),
        "conversations --since --until": ("conversations", {**period}),
        "conversations QUERY": ("conversations", {"query": ""}),
        "conversations QUERY --since --until": ("conversations", {"query": "", **period}),
        "why FILE:LINE": ("why", {"target": target}),
    }


def in_service(context: Context, name: str, fields: dict[str, str], query: str) -> None:
    given = {field: value or query for field, value in fields.items()}
    answer = run_here(context, name, given | {"folder": str(Path.cwd())})
    assert getattr(answer, "hits" if name == "search" else "conversations")


def as_command(name: str, fields: dict[str, str], query: str) -> None:
    words = (
        value or query if field in ("query", "target") else f"--{field}={value}" for field, value in fields.items()
    )
    betterdb(name, *words)


def ratios(
    run: Callable[[str, dict[str, str], str], None], asked: Mapping[str, tuple[str, dict[str, str]]], queries: list[str]
) -> dict[str, str]:
    ms = interleaved({title: partial(run, *case) for title, case in asked.items()}, queries)
    return {title: f"{each:.1f} ms, {each / ms['search QUERY']:.2f}×" for title, each in ms.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000)
    size = parser.parse_args().conversations
    with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder, "data")) as home:
        repository, synthetic = Path(folder, "shop").resolve(), Synthetic(100)
        subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
        with contextlib.chdir(repository):
            with in_process(home) as context:
                asked = cases(prepare(context, synthetic, repository, size), f"{path_of(size - 1)}:3")
                inside = ratios(partial(in_service, context), asked, synthetic.queries(QUERIES))
            whole = ratios(as_command, asked, synthetic.queries(WHOLE_COMMANDS))
    rows = {title: {"in the service": inside[title], "whole command": whole[title]} for title in asked}
    print_table(f"{size:,} conversations, median", rows)


if __name__ == "__main__":
    main()
