"""What a simulated year of use and upkeep costs the coding benchmark.

The conversations are dealt out over the year in their own order. Each day some memories are opened, chosen with no
regard to the questions, and whatever upkeep is due runs. There is no chat model.
"""

import argparse
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from coding import HITS, Hits, Question, has_evidence, read_questions
from msgspec.structs import replace
from workbench import CachedEmbedder, data_folder, in_process, ingest, print_table

from betterdb.core.records import Memory, Visibility
from betterdb.core.times import DAY_MS
from betterdb.ingest.embedding import embed_next
from betterdb.providers.choice import Models
from betterdb.recall import score_factors, search
from betterdb.recall.ranking import Ranked
from betterdb.service.context import Context
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.upkeep.runs import carry_out
from betterdb.upkeep.schedule import schedule_due_jobs, upkeep_next

DAYS = 365
OPENED_A_DAY = 10
FAVOURITES = 50


def every_memory(store: Store) -> list[Memory]:
    memories = {id: each for ids in store.memories.all_ids() for id, each in store.memories.get(ids).items()}
    return [memories[id] for id in sorted(memories)]


def deal_out(store: Store, start_ms: int, days: int) -> None:
    memories = every_memory(store)
    began = {each.conversation: each.created_at_ms for each in sorted(memories, key=lambda m: -m.created_at_ms)}
    order = sorted(began, key=lambda conversation: (began[conversation], conversation))
    day = {conversation: start_ms + at * days // len(order) * DAY_MS for at, conversation in enumerate(order)}

    def move(page: Sequence[Memory], transaction: Transaction) -> None:
        times = [day[m.conversation] + min(DAY_MS - 1, m.created_at_ms - began[m.conversation]) for m in page]
        moved = [replace(each, created_at_ms=ms, stored_at_ms=ms) for each, ms in zip(page, times, strict=True)]
        store.memories.update_state(transaction, moved)

    for start in range(0, len(memories), 500):
        store.transact(partial(move, memories[start : start + 500]))


def live(context: Context, models: Models, now: list[int], days: int) -> None:
    """Most of what is opened is from the last month. The rest are a few memories that are needed again and again."""
    store, chance = context.store, random.Random(0)
    memories = every_memory(store)
    favourites = chance.sample(memories, FAVOURITES)
    for _ in range(days):
        now[0] += DAY_MS
        recent = [each for each in memories if 0 <= now[0] - each.stored_at_ms < 30 * DAY_MS]
        again = [each for each in favourites if each.stored_at_ms <= now[0]]
        for _ in range(OPENED_A_DAY):
            if pool := again if chance.random() < 0.2 else recent:
                store.uses.note(chance.choice(pool).id, now[0])
        schedule_due_jobs(store)
        while upkeep_next(store, models.chat) or embed_next(store, models):
            pass


def score(context: Context, sets: dict[str, list[Question]]) -> dict[str, float]:
    def answer(question: Question) -> Hits:
        found = context.searcher.search(search.Query(question.question, Visibility(project=None), HITS))
        return [(each.memory.text, each.memory.source) for each in found.ranked]

    context.indexes.catch_up()
    right = {f"{name} ({len(qs)})": [has_evidence(q, answer(q)) for q in qs] for name, qs in sets.items()}
    return {name: fmean(each) for name, each in right.items()} | {"all": fmean(r for e in right.values() for r in e)}


def variants(context: Context, sets: dict[str, list[Question]]) -> Iterator[tuple[str, dict[str, float]]]:
    """Those that say nothing of use have it up to 1.1×."""

    def strictly(ranked: Sequence[Ranked], relevance: object) -> list[Ranked]:
        hot = [each for each in ranked if not each.memory.archived]
        return hot if any(relevance(each.memory) >= 1 for each in hot) else list(ranked)  # type: ignore[operator]

    changes = {
        "with no factor for use": patch.multiple(score_factors, MOST_FOR_USE=0),
        "with use up to 1.1×": patch.multiple(score_factors, MOST_FOR_USE=0.1),
        "with use up to 2×": patch.multiple(score_factors, MOST_FOR_USE=1),
        "with an age weight of 0.1": patch.object(
            context.models, "settings", replace(context.settings, age_weight=0.1)
        ),
        "with an age weight of 1": patch.object(context.models, "settings", replace(context.settings, age_weight=1)),
        "with no archive once anything hot is relevant": patch.multiple(search, unarchived_first=strictly),
    }
    for name, change in changes.items():
        with patch.multiple(score_factors, MOST_FOR_USE=0.1), change:
            yield f"… {name}", score(context, sets)


def open_answers(context: Context, models: Models, sets: dict[str, list[Question]], now: list[int]) -> None:
    """A user who finds the answer among the first 20 hits opens it on five days."""
    found = (
        (question, each.memory)
        for questions in sets.values()
        for question in questions
        for each in context.searcher.search(search.Query(question.question, Visibility(project=None), 20)).ranked
    )
    answers = {memory.id for question, memory in found if has_evidence(question, [(memory.text, "")])}
    for _ in range(5):
        now[0] += DAY_MS
        for id in answers:
            context.store.uses.note(id, now[0])
        carry_out(context.store, Visibility(project=None), ["nightly"], models.chat)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("questions", type=Path, nargs="+", help="as for coding.py")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store and the cache of vectors")
    arguments = parser.parse_args()
    sets = {
        path.stem: [each for each in read_questions(path, arguments.transcripts) if each.evidence]
        for path in arguments.questions
    }
    now = [1_800_000_000_000]
    with (
        patch.object(Store.__init__, "__defaults__", (lambda: now[0],)),
        data_folder(arguments.work / "year") as home,
        in_process(home) as context,
    ):
        embedder = CachedEmbedder(arguments.work)
        ingest(context, arguments.transcripts, embedder)
        rows = {"first week": score(context, sets)}
        deal_out(context.store, now[0], DAYS)
        models = Models(context.settings, lambda *_: embedder, context.models.chat)
        live(context, models, now, DAYS)
        memories = every_memory(context.store)
        states = Counter(name for m in memories for name in ("uses", "archived", "cold", "basis") if getattr(m, name))
        print(f"Of {len(memories)} memories after a year: {dict(states)}")
        rows["after a year"] = score(context, sets)
        print_table("evidence in 5", rows | dict(variants(context, sets)))
        open_answers(context, models, sets, now)
        rows = {"asked again": score(context, sets)}
        with patch.multiple(score_factors, MOST_FOR_USE=0):
            rows["… with no factor for use"] = score(context, sets)
        with patch.multiple(score_factors, MOST_FOR_USE=0.1):
            rows["… with use up to 1.1×"] = score(context, sets)
        print_table("once the answers were opened", rows)


if __name__ == "__main__":
    main()
