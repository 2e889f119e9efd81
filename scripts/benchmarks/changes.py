"""Changes of mind, with no chat model: does the current fact rank first, and is nothing wrongly marked as replaced?"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from workbench import CachedEmbedder, data_folder, in_process, print_table, search

from betterdb.core.records import LOCAL_OWNER, Memory, ProjectLocation
from betterdb.core.times import DAY_MS
from betterdb.derive.linking import link_next
from betterdb.ingest.embedding import embed_next
from betterdb.memories.remembering import remember
from betterdb.providers.choice import Models
from betterdb.service.context import Context
from betterdb.store.store import Store


class Case(msgspec.Struct):
    changes: bool
    """False for a look-alike, which leaves the earlier statement true."""
    earlier: str
    later: str
    question: str


class Outcome(NamedTuple):
    case: Case
    earlier: Memory
    later: Memory
    hits: list[str]


def save(context: Context, project: str, texts: Sequence[str], days_ago: int) -> list[str]:
    then_ms = context.store.clock() - days_ago * DAY_MS
    stores = (Store(context.store.database, (then_ms + n).__int__) for n in range(len(texts)))
    place = ProjectLocation(name=project)
    return [remember(s, t, place, owner=LOCAL_OWNER, kind="decision").id for s, t in zip(stores, texts, strict=True)]


def ask(context: Context, project: str, cases: Sequence[Case], pairs: Sequence[tuple[str, str]]) -> list[Outcome]:
    context.indexes.catch_up()
    outcomes = []
    for case, ids in zip(cases, pairs, strict=True):
        earlier, later = context.store.memories.get(ids).values()
        outcomes.append(Outcome(case, earlier, later, [hit.id for hit in search(context, case.question, project, 5)]))
    return outcomes


def measures(outcomes: Sequence[Outcome]) -> dict[str, str]:
    changes = [each for each in outcomes if each.case.changes]
    alike = [each for each in outcomes if not each.case.changes]
    counts = {
        "changes: current first": [each.later.id in each.hits[:1] for each in changes],
        "changes: current in the first two": [each.later.id in each.hits[:2] for each in changes],
        "changes: marked replaced": [bool(each.earlier.replaced_by) for each in changes],
        "changes: marked in conflict": [bool(each.earlier.conflicts_with) for each in changes],
        "look-alikes: earlier first": [each.earlier.id in each.hits[:1] for each in alike],
        "look-alikes: earlier in the first two": [each.earlier.id in each.hits[:2] for each in alike],
        "look-alikes: wrongly replaced": [bool(each.earlier.replaced_by) for each in alike],
        "look-alikes: wrongly in conflict": [bool(each.earlier.conflicts_with) for each in alike],
        "later statements: wrongly replaced": [bool(each.later.replaced_by) for each in outcomes],
    }
    return {name: f"{sum(flags)} of {len(flags)}" for name, flags in counts.items()}


def parse_arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", type=Path, nargs="+", help="JSON Lines of changes, earlier, later and question")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store and the cache of vectors")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments(__doc__)
    rows: defaultdict[str, dict[str, str]] = defaultdict(dict)
    with data_folder(arguments.work / "changes") as home, in_process(home) as context:
        embedder = CachedEmbedder(arguments.work)
        models = Models(context.settings, lambda *_: embedder, context.models.chat)
        for path in arguments.cases:
            cases = msgspec.json.Decoder(Case).decode_lines(path.read_bytes())
            # All cases share one project, and the later statements are stored first.
            later = save(context, path.stem, [case.later for case in cases], 1)
            pairs = list(zip(save(context, path.stem, [case.earlier for case in cases], 8), later, strict=True))
            while embed_next(context.store, models):
                pass
            while link_next(context.store):
                pass
            for name, figure in measures(ask(context, path.stem, cases, pairs)).items():
                rows[name][path.stem] = figure
    print_table("cases", rows)


if __name__ == "__main__":
    main()
