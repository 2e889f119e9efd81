"""Precision and recall of the decisions and mistakes that are captured from real transcripts."""

import argparse
import contextlib
import csv
from collections.abc import Iterator
from pathlib import Path

from workbench import print_table

from betterdb.core.errors import NotATranscriptError
from betterdb.core.records import ProjectLocation, Turn
from betterdb.derive.decisions import decision_in
from betterdb.derive.mistakes import mistakes_in, runs_in
from betterdb.ingest.reader import TranscriptReader
from betterdb.ingest.transcript_files import find_transcripts

LABELS = Path(__file__).with_name("labels") / "capture.csv"
"""Model-labelled. A prompt is named by its turn's id, and a tool result by its call's."""


def conversations(folder: Path) -> Iterator[list[Turn]]:
    for file in find_transcripts(folder):
        with contextlib.suppress(NotATranscriptError):
            reading = TranscriptReader(file, None, project=None, fallback=ProjectLocation(name="benchmark"))
            yield [turn for turns, _ in reading.batches() for turn in turns]


def measures(labels: dict[str, bool], found: set[str]) -> dict[str, object]:
    wanted, taken = {id for id, label in labels.items() if label}, found & labels.keys()
    right = len(wanted & taken)
    counts = {"labelled": len(labels), "positive": len(wanted), "captured": len(taken), "right": right}
    return {**counts, "precision": right / max(1, len(taken)), "recall": right / len(wanted)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of every client's transcripts")
    parser.add_argument("--half", choices=("tune", "report"), default="report")
    arguments = parser.parse_args()
    rows = list(csv.DictReader(LABELS.read_text().splitlines()))
    decisions, mistakes = (
        {row["id"]: row["label"] == "1" for row in rows if (row["kind"], row["half"]) == (kind, arguments.half)}
        for kind in ("decision", "mistake")
    )
    talks = list(conversations(arguments.transcripts))
    prompts = {turn.id: turn.text for turns in talks for turn in turns if turn.id in decisions}
    if not prompts:
        raise SystemExit(f"The labelled prompts are not in {arguments.transcripts}.")
    print(f"{len(decisions) - len(prompts)} labelled prompts were not read as turns, and count as not captured.")
    decided = {id for id, text in prompts.items() if decision_in(text)}
    runs = [list(runs_in(turns, has_ended=True)) for turns in talks]
    failed = {run.action.call for each in runs for run in each if run.failure}
    table = {
        "decisions": measures(decisions, decided),
        "mistakes": measures(mistakes, failed),
    }
    print_table(f"{arguments.half} half", table)
    distinct = [mistake for pair in zip(talks, runs, strict=True) for mistake in mistakes_in(*pair).values()]
    print(f"Both halves: {len(failed)} failures, of which {len(failed - {row['id'] for row in rows})} have no label.")
    print(f"They make {len(distinct)} mistakes, {sum(bool(each.fix) for each in distinct)} with a fix.")


if __name__ == "__main__":
    main()
