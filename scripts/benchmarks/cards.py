"""Prints the card of each conversation in a history beside its labelled outcome, for a reader to judge.

python scripts/benchmarks/cards.py HISTORY [--outcomes FILE] [--seed N] [--count N]
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

from workbench import data_folder, in_process, push_transcripts

from betterdb.core.records import Memory
from betterdb.derive.extracting import extract_next
from betterdb.ingest.storing import store_next
from betterdb.recall.cards import cards_of


def cards_in(history: Path) -> list[Memory]:
    with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder)) as home, in_process(home) as context:
        store = context.store
        push_transcripts(context, history, history.name)
        while store_next(store) or extract_next(store):
            pass
        return cards_of(store, [each.pk for each in store.catalog.every_conversation()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("history", type=Path, help="a folder of transcripts")
    parser.add_argument("--outcomes", type=Path, help="the labels (default: outcomes.jsonl in the history)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, help="how many to print (default: all)")
    arguments = parser.parse_args()
    outcomes = arguments.outcomes or arguments.history / "outcomes.jsonl"
    if not outcomes.is_file():
        parser.error(f"{outcomes} does not exist. Name the labels with --outcomes.")
    labels = [json.loads(line) for line in outcomes.read_text().splitlines()]
    random.Random(arguments.seed).shuffle(labels)
    cards = {memory.session_id[:8]: memory.text for memory in cards_in(arguments.history)}
    for label in labels[: arguments.count]:
        print(f"## {label['conversation']}\nLabel: {label['outcome']}\nLabelled next: {label['next']}")
        print(cards.get(label["conversation"], "(no card)"), end="\n\n")


if __name__ == "__main__":
    main()
