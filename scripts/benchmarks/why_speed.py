"""The time of `why` beside that of `search`, in one project of many conversations that change a few hundred files."""

import argparse
import subprocess
import tempfile
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from synthetic import Synthetic
from workbench import data_folder, in_process, interleaved, print_table, search

from betterdb.core.annotations import LINES, line_digests
from betterdb.core.cards import Card
from betterdb.core.ids import derive_id
from betterdb.core.records import Memory, ProjectLocation, Turn
from betterdb.git import locations
from betterdb.recall.cards import card_id
from betterdb.recall.clues import question_for
from betterdb.service.context import Context
from betterdb.service.handlers.why import answer

FILES = 200
QUESTIONS = 30
MEMORIES = 3
"""Of each conversation: two passages and its card."""
REPLY = "I capped the batch size, because the queue refuses larger ones. The tests pass."


def code_of(number: int) -> str:
    return "".join(f"limit_{number}_{line} = compute_limit({line})\n" for line in range(10))


def path_of(number: int) -> str:
    return f"module_{number % FILES}.py"


def fill(context: Context, synthetic: Synthetic, project: str, size: int) -> dict[int, int]:
    """Store conversations of one exchange with one edit and 20 commands. Return when each ended."""
    ended_at_ms: dict[int, int] = {}
    turns: list[Turn] = []
    numbers = iter(range(size * MEMORIES))

    def vary(memory: Memory) -> Memory:
        number, part = divmod(next(numbers), MEMORIES)
        conversation, at_ms, files = derive_id("conversation", number), memory.created_at_ms, (path_of(number),)
        memory = replace(memory, project=project, conversation=conversation, session_id=str(number), files=files)
        if part < MEMORIES - 1:
            return replace(memory, exchange=0)
        ended_at_ms[number] = at_ms
        turn = partial(Turn, conversation=conversation, exchange=0, said_at_ms=at_ms)
        said = [
            partial(turn, role="user", text=memory.text),
            *(partial(turn, role="action", text=f"pytest tests/test_{each}.py") for each in range(20)),
            partial(turn, role="action", text="", files=files, changes_files=True),
            partial(turn, role="annotation", tool=LINES, text=" ".join(line_digests(code_of(number))), files=files),
            partial(turn, role="assistant", text=REPLY),
        ]
        turns.extend(make(id=derive_id(conversation, at), position=at) for at, make in enumerate(said))
        if len(turns) > 5_000 or number == size - 1:
            context.store.transact(lambda transaction: context.store.turns.put(transaction, turns))
            turns.clear()
        card = Card(title=memory.text[:60], started_at_ms=at_ms, ended_at_ms=at_ms)
        return replace(memory, id=card_id(conversation), kind="summary", spans=(), card=card)

    synthetic.fill(context.store, "synthetic", 0, size * MEMORIES, vary)
    context.indexes.catch_up()
    return ended_at_ms


def commit(repository: Path, path: str, code: str, at_ms: int) -> None:
    (repository / path).write_text(code)
    person = f"Someone <someone@example.com> {at_ms // 1000} +0000"
    script = f"commit refs/heads/main\ncommitter {person}\ndata 6\nChange\n"
    script += "from refs/heads/main^0\n" if len(list(repository.glob("*.py"))) > 1 else ""
    script += f"M 644 inline {path}\ndata {len(code)}\n{code}\n"
    subprocess.run(["git", "fast-import", "--quiet"], cwd=repository, input=script, text=True, check=True)


def measure(context: Context, repository: Path, size: int) -> None:
    store, synthetic = context.store, Synthetic(100)
    location: ProjectLocation = locations.locate(str(repository))
    project = store.transact(lambda transaction: store.catalog.resolve(transaction, location))
    ended_at_ms = fill(context, synthetic, project.pk, size)
    queries = synthetic.queries(QUESTIONS)
    found, unmatched = {}, {}
    for at, query in enumerate(queries):
        number, other = size - 1 - at, size - 1 - QUESTIONS - at
        commit(repository, path_of(number), code_of(number), ended_at_ms[number] + 600_000)
        commit(repository, path_of(other), code_of(other + size), ended_at_ms[other] + 600_000)
        found[query], unmatched[query] = f"{path_of(number)}:3", f"{path_of(other)}:3"
    subprocess.run(["git", "reset", "-q"], cwd=repository, check=True)
    questions = {target: question_for(repository, target) for target in (*found.values(), *unmatched.values())}

    def why(targets: dict[str, str], query: str) -> None:
        conversations = answer(context, targets[query], questions[targets[query]]).conversations
        assert bool(conversations) == (targets is found)

    actions = {
        "search": lambda query: search(context, query, project.pk, 5),
        "why, with a match": partial(why, found),
        "why, with none": partial(why, unmatched),
        "git, for why": lambda query: question_for(repository, found[query]),
    }
    ms = interleaved(actions, queries)
    print_table(f"{size:,} conversations", {name: {"median ms": f"{each:.1f}"} for name, each in ms.items()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=10_000)
    size = parser.parse_args().conversations
    with (
        tempfile.TemporaryDirectory() as folder,
        data_folder(Path(folder, "data")) as home,
        in_process(home) as context,
    ):
        repository = Path(folder, "shop").resolve()
        subprocess.run(["git", "init", "-q", "-b", "main", repository], check=True)
        measure(context, repository, size)


if __name__ == "__main__":
    main()
