"""Recall on LoCoMo and LongMemEval, as plain transcripts: one project for each haystack, all in one store."""

import argparse
import json
import lzma
import re
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from statistics import fmean

from workbench import CachedEmbedder, baselines, data_folder, in_process, ingest, print_table, search

HITS = 100


@dataclass(frozen=True)
class Haystack:
    sessions: list[list[dict[str, str]]]
    questions: list[tuple[str, set[int]]]
    """Each with the numbers of its gold sessions."""
    asked_on: str | None = None


def locomo(folder: Path) -> Iterator[Haystack]:
    """The first speaker plays the user, and each turn starts with its speaker's name."""
    for file in sorted(folder.glob("*.json")):
        data = json.loads(file.read_bytes())
        names = [name for name in data if re.fullmatch(r"session_\d+", name)]
        sessions = [
            [
                {
                    "role": "user" if turn["speaker"] == data["speaker_a"] else "assistant",
                    "content": f"{turn['speaker']}: {turn['text']}",
                    "timestamp": datetime.strptime(data[f"{name}_date_time"], "%I:%M %p on %d %B, %Y").isoformat(),
                }
                for turn in data[name]
            ]
            for name in names
        ]
        questions = []
        for entry in data["qa"]:
            named = {f"session_{number}" for number in re.findall(r"D(\d+):\d+", " ".join(entry["evidence"]))}
            if gold := {number for number, name in enumerate(names) if name in named}:
                questions.append((entry["question"], gold))
        yield Haystack(sessions, questions)


def longmemeval(folder: Path) -> Iterator[Haystack]:
    with lzma.open(folder / "sample-100.jsonl.xz") as lines:
        for data in map(json.loads, lines):
            times = (datetime.strptime(date, "%Y/%m/%d (%a) %H:%M").isoformat() for date in data["haystack_dates"])
            sessions = [
                [{"role": turn["role"], "content": turn["content"], "timestamp": time} for turn in session]
                for time, session in zip(times, data["haystack_sessions"], strict=True)
            ]
            gold = {n for n, id in enumerate(data["haystack_session_ids"]) if id in data["answer_session_ids"]}
            yield Haystack(sessions, [(data["question"], gold)], data["question_date"][:10].replace("/", "-"))


Metric = Callable[[list[int], set[int]], float]
SETS: dict[str, tuple[Callable[[Path], Iterator[Haystack]], dict[str, Metric]]] = {
    "locomo": (
        locomo,
        {
            "a gold session first": lambda ranked, gold: bool(gold.intersection(ranked[:1])),
            "fraction of gold in 10": lambda ranked, gold: len(gold.intersection(ranked[:10])) / len(gold),
        },
    ),
    "longmemeval": (
        longmemeval,
        {
            "any gold session in 5": lambda ranked, gold: bool(gold.intersection(ranked[:5])),
            "all gold sessions in 5": lambda ranked, gold: gold.issubset(ranked[:5]),
        },
    ),
}


def write_transcripts(haystack: Haystack, folder: Path) -> None:
    folder.mkdir(parents=True)
    for number, session in enumerate(haystack.sessions):
        (folder / f"{number}.jsonl").write_text("".join(json.dumps(turn) + "\n" for turn in session))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=SETS)
    parser.add_argument("data", type=Path, help="the data set's folder")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store and the cache of vectors")
    parser.add_argument("--keep", action="store_true", help="search the last run's store: only ranking has changed")
    arguments = parser.parse_args()
    read, metrics = SETS[arguments.set]
    rankings: defaultdict[str, list[tuple[list[int], set[int]]]] = defaultdict(list)
    with data_folder(arguments.work / arguments.set, keep=arguments.keep) as home, in_process(home) as context:
        embedder = CachedEmbedder(arguments.work)
        for number, haystack in enumerate(read(arguments.data)):
            project = f"haystack-{number}"
            if not context.store.catalog.named(project):
                write_transcripts(haystack, home.path / project)
                ingest(context, home.path / project, embedder, project)
                shutil.rmtree(home.path / project)
            for query, gold in haystack.questions:
                alone = baselines(context, query, project, HITS)
                found = {name: [memory.session_id for memory in memories] for name, memories in alone.items()}
                found["BetterDB"] = [hit.session_id for hit in search(context, query, project, HITS)]
                if haystack.asked_on:
                    hits = search(context, query, project, HITS, as_of=haystack.asked_on)
                    found["BetterDB `--as-of` the question's date"] = [hit.session_id for hit in hits]
                for name, sessions in found.items():
                    rankings[name].append(([int(session) for session in dict.fromkeys(sessions)], gold))
    rows = {
        name: {label: fmean(metric(*pair) for pair in pairs) for label, metric in metrics.items()}
        for name, pairs in rankings.items()
    }
    print_table(f"{len(rankings['BetterDB'])} questions", rows)


if __name__ == "__main__":
    main()
