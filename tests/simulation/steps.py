"""What can happen. To bring a new job into the simulation, add a function here.

A step gets the world and the process that runs it. A job's step returns whether it found work, and is also run, once
the faults have stopped, until it finds none. A user's step records what the user was promised, after the call returns.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import Mock

from betterdb.core.kinds import KINDS
from betterdb.core.operations.forget import ForgetRequest
from betterdb.core.operations.upkeep import JOBS
from betterdb.core.records import ProjectLocation
from betterdb.core.times import DAY_MS
from betterdb.derive import extracting, linking, storing_mistakes, summarizing
from betterdb.derive.storing_decisions import decisions_next
from betterdb.host.home import Home
from betterdb.ingest import embedding, migrating, storing
from betterdb.memories import remembering, tiers
from betterdb.memories.forget import erasing
from betterdb.recall.search import Query, Searcher
from betterdb.service.handlers.forget import forget as forget_operation
from betterdb.store.project_merging import merge_projects
from betterdb.upkeep import runs, schedule, use
from tests.simulation import rewriting
from tests.simulation.models import WIDTHS, WORD
from tests.support.pipeline import EVERYTHING

WORKERS = ("worker 1", "worker 2", "worker 3")
CALLERS = ("caller 1", "caller 2")
CONVERSATIONS = {"first": "shop", "second": "shop", "third": "depot"}
STEPS = []


@dataclass(frozen=True)
class Step:
    run: Callable
    weight: float
    processes: tuple[str, ...]
    is_job: bool


def step(weight, processes=CALLERS, *, is_job=False):
    def register(run):
        STEPS.append(registered := Step(run, weight, processes, is_job))
        return registered

    return register


def job(weight, processes=WORKERS):
    return step(weight, processes, is_job=True)


@job(12)
def store(world, process):
    return storing.store_next(process.store)


@job(2)
def extract(world, process):
    return extracting.extract_next(process.store)


@job(6)
def embed(world, process):
    return embedding.embed_next(process.store, process.models)


@job(4)
def summarize(world, process):
    return summarizing.summarize_next(process.store, process.models.chat)


@job(2)
def link(world, process):
    return linking.link_next(process.store)


@job(1)
def find_mistakes(world, process):
    return storing_mistakes.mistakes_next(process.store)


@job(1)
def find_decisions(world, process):
    return decisions_next(process.store)


@job(6)
def reembed(world, process):
    return embedding.reembed_next(process.store, process.models)


@job(5)
def steer(world, process):
    truth = world.truth
    if not truth.backlogs["migrate"].due():
        return False
    live, before = truth.vectors.generations().live, _memories(world)
    did_work = migrating.migrate_next(process.store)
    if live and (now := truth.vectors.generations().live) != live:
        kept = [memory.id for memory in _memories(world) if memory in before]
        lacking = set(truth.vectors.lacking(now, kept)) - set(truth.backlogs["embed"].failures(1_000))
        assert not lacking, "the migration switched to vectors that were not whole"
    return did_work


@job(3)
def upkeep(world, process):
    return schedule.upkeep_next(process.store, process.models.chat)


@job(2, ("spool",))
def drain_spool(world, process):
    waiting = len(process.spool)
    process.spool.drain()
    return waiting > 0


@step(6, ("agent",))
def say(world, process):
    """Write a transcript's next line, or only a part of it."""
    name = world.random.choice(list(CONVERSATIONS))
    if name in world.torn:
        line, word = world.torn.pop(name)
    else:
        word, role = world.new_word(), ("user", "assistant")[len(world.written[name]) % 2]
        content = f"The {role} has a whole sentence to say about {word} and the work around it."
        line = json.dumps({"role": role, "content": content, "timestamp": "2026-03-05T10:00:00Z"}) + "\n"
        if world.written[name] and world.random.random() < 0.15:
            line, world.torn[name] = line[:40], (line[40:], word)
    with _transcript(world, name).open("a") as file:
        file.write(line)
    if name not in world.torn:
        world.written[name].append(word)
    if world.random.random() < 0.7:
        world.offer(capture)
    return word


@step(1.5, ("capturer",))
def capture(world, process):
    ended, live = world.random.random() < 0.6, world.random.random() < 0.5
    for name, project in CONVERSATIONS.items():
        if words := list(world.written[name]):
            location, path = ProjectLocation(name=project), _transcript(world, name)
            process.capture.read(path, process.spool.send, project=location, fallback=location, ended=ended, live=live)
            world.acknowledged.update(words)
    location = ProjectLocation(name="shop")
    for chat in world.random.sample(list(world.chats.values()), len(world.chats)):
        if chat.path.exists():
            words = chat.words - world.paused
            process.capture.read(
                chat.path, process.spool.send, project=location, fallback=location, ended=ended, live=live
            )
            world.acknowledged.update(words)
            chat.captured = words


@step(4, ("agent",))
def say_and_rewrite(world, process):
    """Talk in Gemini CLI or Codex, perhaps during a pause. Then the client may compress or fork the conversation."""
    done = [rewriting.talk(world)]
    if world.random.random() < 0.4:
        world.offer(capture)
    if world.random.random() < 0.6:
        done.append(rewriting.rewrite(world, meanwhile=lambda: world.offer(capture)))
    if world.random.random() < 0.5:
        world.offer(capture)
    return done


@step(0.5, ("capturer",))
def lose_cursors(world, process):
    for file in (world.folder / "cursors").iterdir():
        file.unlink()


@step(1.5, ("producer",))
def push_text(world, process):
    """Another producer pushes its whole conversation each time, so its items overlap."""
    world.written["pushed"].append(world.new_word())
    words = list(world.written["pushed"])
    text = "\n".join(f"User: Another tool has a whole sentence to say about {word} as well." for word in words)
    process.store.inbox.push(json.dumps({"transcript": text, "meta": {"project": "shop", "sessionId": "x"}}).encode())
    world.acknowledged.update(words)


@step(2)
def remember(world, process):
    word, location = world.new_word(), ProjectLocation(name=world.random.choice(("shop", "depot")))
    remembering.remember(process.store, f"Always keep {word} in mind.", location, owner="local", kind="decision")
    world.acknowledged.add(word)
    return word


@step(2)
def forget(world, process):
    if not (memories := _memories(world)):
        return None
    memory = world.random.choice(memories)
    is_derived = memory.basis or (memory.conversation and memory.kind != "passage")
    words = set() if is_derived else set(WORD.findall(memory.text))
    world.doubtful |= words
    acknowledged = set(world.acknowledged)
    erasing.erase_memories(process.store, [memory])
    # A `remember` that has not returned may yet repeat its write, and then it rightly comes after the forget.
    world.forgotten |= words if memory.conversation else words & acknowledged
    return f"{memory.kind} {sorted(words)}"


@step(1)
def forget_matching(world, process):
    """The whole operation, which also finds text that is still in the spool or the queue."""
    if not world.acknowledged:
        return None
    word = world.random.choice(sorted(world.acknowledged))
    context = SimpleNamespace(
        store=process.store, home=Home(world.folder), valkey=None, indexes=Mock(), purger=Mock(wait=list)
    )
    try:
        forget_operation(context, ForgetRequest(matching=word, confirmed=True), "local")
    finally:  # a match takes its whole passage, which is a prompt and its reply
        exchanges = (world.written[name][at : at + 2] for name in CONVERSATIONS for at in range(0, 100, 2))
        exchanges = (*exchanges, *(each for chat in world.chats.values() for each in chat.exchanges))
        world.doubtful.update(next((each for each in exchanges if word in each), [word]))
    world.forgotten.add(word)
    return word


@step(0.6)
def remember_alike(world, process):
    """A topic, or near-duplicates. These hold no word of their own, which would rightly keep them apart."""
    if world.random.random() < 0.5:
        return [remember.run(world, process) for _ in range(3)]
    for end in world.random.sample(("", ".", "!", "..."), 2):
        remembering.remember(
            process.store, f"Leave the build green{end}", ProjectLocation(name="shop"), owner="local", kind="pattern"
        )
    return None


@step(1, ("service",))
def wake_up(world, process):
    """The machine has slept."""
    days = world.random.choice((1, 40, 100, 200))
    world.weather.now_ms += days * DAY_MS
    schedule.schedule_due_jobs(process.store)
    return days


@step(0.7)
def maintain(world, process):
    return runs.carry_out(process.store, EVERYTHING, JOBS, process.models.chat).outcome


@step(0.3)
def undo_upkeep(world, process):
    return runs.undo(process.store, "local", None).outcome


@step(1)
def pin_use_or_move(world, process):
    if not (memories := _memories(world)):
        return None
    id, move = (
        world.random.choice(memories).id,
        world.random.choice((tiers.pin, tiers.unpin, tiers.archive, tiers.restore, None)),
    )
    return move(process.store, id, "local").id if move else use.note_use(process.store, id)


@step(0.3)
def merge(world, process):
    if len(projects := world.truth.catalog.projects()) > 1:
        merge_projects(process.store, *world.random.sample(projects, 2))


@step(1.2)
def begin_migration(world, process):
    name, state = world.random.choice(list(WIDTHS)), process.store.vectors.generations()
    return migrating.begin(
        process.store, process.models.migration_target(state, process.models.settings.embedder, name)
    )


@step(0.3)
def cancel_migration(world, process):
    return migrating.cancel(process.store)


@step(0.4, ("ollama",))
def pull_model_anew(world, process):
    world.pulls[world.random.choice(list(WIDTHS))] += 1


@step(1.5, ("service",))
def follow_and_search(world, process):
    forgotten = set(world.forgotten)
    process.indexes.catch_up()
    # A search embeds in a thread, whose turn no seed decides. So its models draw no random numbers.
    searcher = Searcher(process.store, process.indexes, world.sound_models)
    found = searcher.search(Query(" ".join(["sentence mind", *sorted(forgotten)]), EVERYTHING, limit=100))
    shown = {word for hit in found.ranked for word in WORD.findall(hit.memory.text)}
    assert not forgotten & shown, "a search found what was forgotten"


@step(0.2, ("service",))
def lose_indexes(world, process):
    vars(process).pop("indexes", None)
    shutil.rmtree(world.folder / "indexes", ignore_errors=True)


def _transcript(world, name):
    return world.folder / "transcripts" / f"{name}.jsonl"


def _memories(world):
    return world.truth.memories.newest(EVERYTHING, KINDS, 10_000)
