"""How often `why` finds the conversation behind a line, in a real history and a clone of its repository.

A commit is a conversation's if its transcript shows the hash or, where the clone lacks that hash, the subject. A commit
is nobody's if it is from the history's time, by an author who has none of those, and no transcript shows its subject.
"""

import argparse
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
from workbench import data_folder, in_process, print_table

from betterdb.core.operations.why import Why
from betterdb.core.times import parse_time
from betterdb.derive.extracting import extract_next
from betterdb.git import blame, locations
from betterdb.git.runner import run_git
from betterdb.ingest.storing import store_next
from betterdb.recall.clues import Question, question_for
from betterdb.service.context import Context
from betterdb.service.handlers.why import answer
from betterdb.text.why_report import report_lines

MADE = re.compile(r"\[[\w/.-]+(?: \([\w -]+\))? ([0-9a-f]{7,12})\] ((?:[^\\\"]|\\\")+)")
STRANGERS = 100
HIDDEN = {
    "nothing hidden": {},
    "hashes hidden": {"hashes": ()},
    "hashes and subjects hidden": {"hashes": (), "subjects": (), "short_subjects": ()},
}


def label(history: Path, clone: Path) -> tuple[dict[str, set[str]], list[str]]:
    """Return the sessions that made each commit, and the commits that none made."""
    texts = {file.stem: file.read_text() for file in sorted(history.glob("*.jsonl"))}
    days = sorted(day for text in texts.values() for day in re.findall(r'"timestamp": ?"([^"]+)"', text))
    first_s, last_s = ((parse_time(day) or 0) // 1000 for day in (days[0], days[-1]))
    log = run_git(clone, "log", "--all", "--no-merges", f"--since={days[0]}", "--format=%H%x00%at%x00%an%x00%s")
    rows = [row for line in log.splitlines() if first_s <= int((row := line.split("\0"))[1]) <= last_s]
    made: defaultdict[str, set[str]] = defaultdict(set)
    for session, text in texts.items():
        for short, subject in set(MADE.findall(text)):
            by_hash = [row[0] for row in rows if row[0].startswith(short)]
            by_subject = [row[0] for row in rows if row[3] == subject.replace('\\"', '"')]
            for hash in (by_hash or by_subject)[:1]:
                made[hash].add(session)
    authors = {row[2] for row in rows if row[0] in made}
    others = list({row[3]: row for row in rows if row[2] not in authors}.values())
    random.Random(0).shuffle(others)
    strangers = [row[0] for row in others[:STRANGERS] if not any(row[3] in text for text in texts.values())]
    return dict(made), strangers


def label_by_trailers(history: Path, clone: Path) -> dict[str, set[str]]:
    """Return the sessions that Entire's `Entire-Checkpoint` trailers give to commits, most of them made by hand."""
    sessions = {file.stem for file in history.glob("*.jsonl")}
    branches = run_git(clone, "for-each-ref", "--format=%(refname)", "refs/**/entire/checkpoints/v1").split()
    command = ["git", "grep", '"session_id"', *branches[:1], "--", "*metadata.json"]
    listed = subprocess.run(command, cwd=clone, capture_output=True, text=True).stdout if branches else ""
    of_checkpoint: defaultdict[str, set[str]] = defaultdict(set)
    for start, rest, session in re.findall(r':(\w\w)/(\w+)/.*"session_id": "[^"]*?([\w-]{36})"', listed):
        of_checkpoint[start + rest] |= {session} & sessions
    log = run_git(clone, "log", "--no-merges", "--format=%H %(trailers:key=Entire-Checkpoint,valueonly,separator= )")
    rows = [line.split() for line in log.splitlines()]
    return {row[0]: of_checkpoint[row[1]] for row in rows if len(row) == 2 and of_checkpoint[row[1]]}


def ask_about_a_line(clone: Path, hash: str) -> tuple[str, Question] | None:
    """Check the commit out, and draw one of the lines that are not blank and that blame gives to it."""
    places = [
        f"{change.paths[-1]}:{number}"
        for change in blame.changes_of(clone, hash)
        for before in [set(change.before)]
        for number, line in enumerate(change.after, 1)
        if line.strip() and line not in before
    ]
    subprocess.run(["git", "checkout", "-qf", "--detach", hash], cwd=clone, check=True)
    for place in random.Random(hash).sample(places, min(5, len(places))):
        question = question_for(clone, f"./{place}")
        if question.commits and question.commits[0].hash == hash:
            return place, question
    return None


def ingest(context: Context, history: Path, clone: Path) -> None:
    """File the history under the clone's project. Nothing is embedded: `why` uses no vectors."""
    store, location = context.store, locations.locate(str(clone))
    for file in sorted(history.rglob("*.jsonl")):
        context.capture.read(
            file,
            lambda batch: store.inbox.push(msgspec.json.encode(batch)),
            project=location,
            fallback=location,
            ended=True,
        )
    while store_next(store) or extract_next(store):
        pass


def answers(context: Context, place: str, question: Question) -> Iterator[tuple[str, Why]]:
    for name, hidden in HIDDEN.items():
        clues = msgspec.structs.replace(question.clues, **hidden)
        yield name, answer(context, place, replace(question, clues=clues))


def has_edit(context: Context, question: Question, sessions: set[str]) -> bool:
    """Say whether these sessions' own transcripts change the file. If not, a subagent, a script or a person did."""
    return any(
        turn.changes_files and any(file.endswith(question.clues.paths) for file in turn.files)
        for conversation in context.store.catalog.every_conversation()
        if conversation.session_id in sessions
        for turn in context.store.turns.all(conversation.pk)
    )


def measure(
    context: Context, title: str, clone: Path, made: dict[str, set[str]], strangers: list[str], *, verbose: bool
) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for hash in (*made, *strangers):
        if not (asked := ask_about_a_line(clone, hash)):
            continue
        for name, why in answers(context, *asked):
            found = [each.session_id for each in why.conversations]
            count = counts[name]
            if hash in made:
                is_right = bool(found) and found[0] in made[hash]
                count.update({"commits": 1, "right first": is_right, "no match": not found})
                count["no edit of the file is stored"] += not has_edit(context, asked[1], made[hash])
                count["listed"] += not made[hash].isdisjoint(found)
                count["with a reason"] += is_right and any(each.is_reason for each in why.conversations[0].passages)
            else:
                is_right = not found
                count.update({"nobody's commits": 1, "given one": bool(found)})
            if verbose and (not is_right or name == "hashes hidden"):
                print(name, "right" if is_right else "wrong", [each[:8] for each in made.get(hash, ())])
                print(*report_lines(why), "", sep="\n")
    print_table(title, {name: {key: int(n) for key, n in count.items()} for name, count in counts.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("history", type=Path, help="a folder of Claude Code's transcripts")
    parser.add_argument("clone", type=Path, help="a clone of their repository, which is only read")
    parser.add_argument("--verbose", action="store_true", help="print the answers")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        data_folder(Path(folder, "data")) as home,
        in_process(home) as context,
    ):
        clone = Path(folder, "clone").resolve()
        subprocess.run(["git", "clone", "-q", "--mirror", "--shared", arguments.clone, clone / ".git"], check=True)
        subprocess.run(["git", "config", "core.bare", "false"], cwd=clone, check=True)
        ingest(context, arguments.history, clone)
        context.indexes.catch_up()
        by_trailers = label_by_trailers(arguments.history, clone)
        measure(context, "shown in a transcript", clone, *label(arguments.history, clone), verbose=arguments.verbose)
        if by_trailers:
            measure(context, "named by a trailer", clone, by_trailers, [], verbose=arguments.verbose)


if __name__ == "__main__":
    main()
