"""Measures the facts that a chat model writes, from its replies to the product's exact requests.

python scripts/benchmarks/facts.py FOLDER HISTORY... [--labels DIR] [--seed N] [--count N]

Each run feeds FOLDER/NAME.reply.json through a mock, and writes NAME.request.txt for each stretch that it reaches.
Answer those and run it again, until none is missing: a request holds the notes on the stretch before it. Every
conversation is read in a project of its own, so a request shows no facts of the others.

With --labels, it then prints the stored facts beside the labelled ones of DIR/HISTORY/facts.jsonl. A reader writes
FOLDER/matches.json, which maps each fact's name to the names of the labels that it states, for the next run to score.
"""

import argparse
import contextlib
import json
import random
import tempfile
from pathlib import Path

import msgspec
from workbench import data_folder, in_process

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.derive.summarizing import summarize_next
from betterdb.ingest.storing import store_next
from betterdb.ingest.transcript_files import find_transcripts
from betterdb.providers.agent_commands import STRETCH_TOKENS
from betterdb.providers.asking import with_schema
from betterdb.providers.models import Json
from betterdb.service.context import Context


class RecordedChat:
    """Writes each request to a file, and answers with the reply beside it."""

    name = "recorded"
    stretch_tokens = STRETCH_TOKENS

    def __init__(self, folder: Path, conversation: str) -> None:
        self._folder, self._conversation = folder, conversation
        self._asked = 0
        self.missing: Path | None = None

    def check(self) -> None:
        """It is always there."""

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        self._asked += 1
        request = self._folder / f"{self._conversation}-{self._asked}.request.txt"
        request.write_text(f"{with_schema(instructions, schema)}\n\n=====\n\n{text}\n")
        reply = self._folder / f"{self._conversation}-{self._asked}.reply.json"
        if not reply.exists():
            self.missing = request
            raise ModelUnavailableError(f"{reply} is missing.")
        return reply.read_text()


def chosen(history: Path, seed: int, count: int) -> list[Path]:
    """Draw transcripts at random, leaving out those of subagents."""
    files = sorted(file for file in find_transcripts(history) if "subagents" not in file.parts)
    return random.Random(seed).sample(files, min(count, len(files)))


def facts_in(context: Context, file: Path, folder: Path) -> tuple[str, list[str], Path | None]:
    """Return a conversation's short id, its facts, and the request that still lacks a reply."""
    store, project = context.store, ProjectLocation(name=file.stem)
    context.capture.read(
        file, lambda batch: store.inbox.push(msgspec.json.encode(batch)), project=project, fallback=project, ended=True
    )
    while store_next(store):
        pass
    pk = store.catalog.named(project.name)[0].pk
    conversations = [each for each in store.catalog.every_conversation() if each.project == pk]
    chat = RecordedChat(folder, conversations[0].session_id[:8])
    with contextlib.suppress(ModelUnavailableError):
        while summarize_next(store, chat):
            pass
    store.transact(lambda transaction: store.backlogs["summarize"].cancel(transaction, [c.pk for c in conversations]))
    facts = store.memories.newest(Visibility(project=pk), FACT_KINDS, 1_000)
    return conversations[0].session_id[:8], sorted(each.text for each in facts), chat.missing


def score(facts: dict[str, str], labels: dict[str, str], matches_file: Path) -> None:
    print(*(f"{name}: {text}" for name, text in sorted((facts | labels).items())), sep="\n")
    if not matches_file.exists():
        print(f"Write {matches_file} to have these scored.")
        return
    matches = json.loads(matches_file.read_text())
    stated = {name: set(matches.get(name, ())) & labels.keys() for name in facts}
    found = {label for each in stated.values() for label in each}
    print(f"Precision: {sum(map(bool, stated.values()))} of {len(facts)}. Recall: {len(found)} of {len(labels)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="for requests and replies; keep it outside the repository")
    parser.add_argument("histories", type=Path, nargs="+", help="folders of transcripts")
    parser.add_argument("--labels", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=10, help="conversations from each history")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    facts: dict[str, str] = {}
    read: set[str] = set()
    missing = []
    with tempfile.TemporaryDirectory() as folder, data_folder(Path(folder)) as home, in_process(home) as context:
        for history in arguments.histories:
            for file in chosen(history, arguments.seed, arguments.count):
                conversation, texts, request = facts_in(context, file, arguments.folder)
                read.add(conversation)
                facts |= {f"{conversation} fact {number}": text for number, text in enumerate(texts, 1)}
                missing += [request] if request else []
    print(f"{len(read)} conversations, {len(facts)} facts, {len(missing)} requests to answer", *missing, sep="\n")
    if arguments.labels and not missing:
        files = (arguments.labels / history.name / "facts.jsonl" for history in arguments.histories)
        rows = [json.loads(line) for file in files for line in file.read_text().splitlines()]
        labels = {
            f"{row['conversation']} label {number}": row["fact"]
            for number, row in enumerate(rows, 1)
            if row["conversation"] in read
        }
        score(facts, labels, arguments.folder / "matches.json")


if __name__ == "__main__":
    main()
