"""What it costs to capture, push and import, beside another checkout: CPU time, Valkey commands, bytes and syncs.

Each checkout runs its own hooks, service and workers, with no chat model. Unless `--builtin` is given, a stand-in for
Ollama embeds, and its CPU time is not counted. What the idle processes use meanwhile is measured and taken off.
It reads /proc, so it needs Linux, and `import` needs strace.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import psutil
from workbench import print_table

from betterdb.core.errors import NotATranscriptError
from betterdb.core.records import ProjectLocation, Turn
from betterdb.ingest.reader import TranscriptReader
from betterdb.ingest.transcript_files import find_transcripts
from betterdb.store import keys
from betterdb.store.database import Database

sys.path.append(str(Path(__file__).parents[2]))
from tests.support.models import StandInOllama

EARLY = 20
WORKERS_END_S = 33
"""After this long, the workers that only a backfill needs have ended."""
CALLS = 4
BATCHED = 20
REPLY_CHARS = 2_000
CPU, WORKERS_CPU, COMMANDS, WRITTEN = "CPU of all, ms", "workers' CPU, ms", "Valkey commands", "KB written"
Exchange = list[Turn]
Figures = dict[str, float]


class Installation:
    def __init__(self, checkout: Path, folder: Path, settings: dict[str, str]) -> None:
        self.python, self.folder = checkout / ".venv/bin/python", folder
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("BETTERDB_")}
        self.env.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))
        self.env |= {"HOME": str(folder), "BETTERDB_HOME": str(folder / "data"), **settings}
        self.hooks_s = 0.0
        self.idle: Figures = {}
        """What a second of doing nothing costs."""
        (folder / "shop").mkdir(parents=True)

    def command(self, *arguments: object) -> list[str]:
        return list(map(str, (self.python, "-I", "-m", "betterdb", *arguments)))

    def run(self, *arguments: object) -> str:
        return subprocess.check_output(self.command(*arguments), env=self.env, text=True, stderr=subprocess.DEVNULL)

    def start(self) -> None:
        self.service = psutil.Process(json.loads(self.run("status", "--json"))["pids"]["service"])
        self.valkey = next(each for each in self.service.children() if "valkey" in each.name())
        self.database = Database(f"unix://{next((self.folder / 'data').rglob('valkey*.sock'))}")
        relay = "import betterdb.clients.relay as relay; print(relay.__file__)"
        self.relay = subprocess.check_output([self.python, "-Ic", relay], text=True).strip()

    def add_turns(self, exchanges: Sequence[Exchange]) -> None:
        """Write exchanges to a transcript as Claude Code does, and run the hook that follows a reply."""
        transcript, origin = self.folder / "live.jsonl", {"cwd": str(self.folder / "shop")}
        with transcript.open("a") as file:
            for role, content in (message for exchange in exchanges for message in as_messages(exchange)):
                record = {"type": role, "uuid": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
                record |= {"sessionId": "live", "message": {"role": role, "content": content}}
                print(json.dumps(record | origin), file=file)
        event = {"hook_event_name": "Stop", "session_id": "live", "transcript_path": str(transcript), **origin}
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([self.python, "-IS", self.relay, "claude-code"], input=json.dumps(event).encode(), env=self.env)
        self.hooks_s += sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    def push(self, *items: object) -> None:
        self.database.call("RPUSH", keys.INBOX, *map(json.dumps, items))

    def is_busy(self) -> bool:
        lanes = ("store", "extract", "find-mistakes", "link", "embed", "find-decisions")
        soon_ms = 1000 * (time.time() + 15)
        reads = [("LLEN", keys.INBOX), *(("ZCOUNT", keys.backlog(lane)[0], "-inf", soon_ms) for lane in lanes)]
        return any(self.database.call_many(reads))

    def counters(self) -> Figures:
        """Return the totals so far. Threads and workers that have ended are included."""
        workers = [each for each in self.service.children() if each != self.valkey]
        workers_s = sum(map(cpu_s, workers)) + sum(self.service.cpu_times()[2:4])
        parts = {"hook": self.hooks_s, "service": cpu_s(self.service), "Valkey": cpu_s(self.valkey)}
        return {
            CPU: 1000 * (workers_s + sum(parts.values())),
            WORKERS_CPU: 1000 * workers_s,
            **{f"{name}'s CPU, ms": 1000 * seconds for name, seconds in parts.items()},
            COMMANDS: self.database.call("INFO", "stats")["total_commands_processed"],
            WRITTEN: sum(each.io_counters().write_bytes for each in (self.service, self.valkey, *workers)) / 1000,
        }


Both = dict[str, Installation]


def cpu_s(process: psutil.Process) -> float:
    return time.clock_gettime(~process.pid << 3 | 2)  # the id that clock_getcpuclockid gives


def exchanges_in(transcripts: Path) -> list[Exchange]:
    """Return real exchanges in a fixed, shuffled order: each a prompt, its first few tool calls and its last reply."""
    found = []
    for file in find_transcripts(transcripts):
        with contextlib.suppress(NotATranscriptError):
            reader = TranscriptReader(file, None, project=None, fallback=ProjectLocation(name="shop"))
            turns = (turn for batch, _ in reader.batches() for turn in batch)
            for _, group in itertools.groupby(turns, lambda turn: turn.exchange):
                prompt, *rest = group
                calls = [turn.call for turn in rest if turn.role == "action"][:CALLS]
                tools = [turn for turn in rest if turn.role in ("action", "error") and turn.call in calls]
                replies = [turn for turn in rest if turn.role == "assistant"]
                if prompt.role == "user" and replies:
                    found.append([prompt, *tools, replies[-1]])
    random.Random(0).shuffle(found)
    return found


def as_messages(exchange: Exchange) -> Iterator[tuple[str, object]]:
    prompt, *tools, reply = exchange
    yield "user", prompt.text[:REPLY_CHARS]
    for action in (turn for turn in tools if turn.role == "action"):
        id, error = uuid.uuid4().hex, "".join(t.text for t in tools if t.role == "error" and t.call == action.call)
        name = "Bash" if action.text else "Edit" if action.changes_files else "Read"
        arguments = {"command": action.text} if action.text else {"file_path": "".join(action.files[:1])}
        yield "assistant", [{"type": "tool_use", "id": id, "name": name, "input": arguments}]
        yield "user", [{"type": "tool_result", "tool_use_id": id, "content": error or "ok", "is_error": bool(error)}]
    yield "assistant", [{"type": "text", "text": reply.text[:REPLY_CHARS]}]


def settle(both: Both, rest_s: float) -> None:
    time.sleep(2)
    while any(each.is_busy() for each in both.values()):
        time.sleep(1)
    time.sleep(rest_s)


def measure(
    both: Both, steps: Sequence[Callable[[Installation], None]], pause_s: float, per: int
) -> dict[str, Figures]:
    """Take the steps in both, with a pause after each, and return what they cost, divided by `per`."""
    began, before = time.monotonic(), {name: each.counters() for name, each in both.items()}
    for step in steps:
        for each in both.values():
            step(each)
        time.sleep(pause_s)
    while any(each.is_busy() for each in both.values()):
        time.sleep(1)
    seconds = time.monotonic() - began
    return {
        name: {
            row: (total - before[name][row] - seconds * each.idle.get(row, 0)) / per
            for row, total in each.counters().items()
        }
        for name, each in both.items()
    }


def measure_idling(both: Both, seconds: int = 8) -> None:
    for each in both.values():
        each.idle = {}
    for name, figures in measure(both, [lambda _: None], seconds, seconds).items():
        both[name].idle = figures


def report(title: str, figures: dict[str, Figures]) -> None:
    ours, theirs = figures["this"], figures["other"]
    rows = {
        row: {"this": f"{ours[row]:.1f}", "other": f"{theirs[row]:.1f}", "ratio": ours[row] / theirs[row]}
        for row in ours
        if theirs[row]
    }
    print_table(title, rows)


def report_ratio(title: str, over: dict[str, Figures], under: dict[str, Figures]) -> None:
    rows = {row: {name: over[name][row] / under[name][row] for name in over} for row in (WORKERS_CPU, CPU, COMMANDS)}
    print_table(title, rows)


def turns(both: Both, exchanges: list[Exchange], arguments: argparse.Namespace) -> None:
    """The same exchanges are measured early and late in one conversation."""
    sample, others = exchanges[: arguments.count], itertools.cycle(exchanges[arguments.count :])
    steps = [lambda each, exchange=exchange: each.add_turns([exchange]) for exchange in sample]
    costs, said = [], 0
    for number in sorted({EARLY, arguments.late}):
        for count, rest_s in ((number - said - 1, WORKERS_END_S), (1, 6)):
            filler = list(itertools.islice(others, count))
            for each in both.values():
                each.add_turns(filler)
            settle(both, rest_s)
        measure_idling(both)
        costs.append(measure(both, steps, arguments.pause, len(steps)))
        report(f"a captured turn, from turn {number}", costs[-1])
        said = number + len(steps)
    report_ratio(f"turn {arguments.late} over turn {EARLY}", costs[-1], costs[0])


def pushes(both: Both, exchanges: list[Exchange], arguments: argparse.Namespace) -> None:
    """An item is a prompt and a reply. The other checkout may know no `messages`, so it gets a `transcript`."""
    count, numbers = arguments.count, itertools.count()

    def step(session: str, items: Sequence[Sequence[Exchange]]) -> Callable[[Installation], None]:
        said = [
            [
                (turn.role, f"{next(numbers)}. {turn.text[:REPLY_CHARS]}")
                for each in item
                for turn in (each[0], each[-1])
            ]
            for item in items
        ]
        ours = [{"messages": [{"role": role, "content": text} for role, text in item]} for item in said]
        theirs = [{"transcript": "\n".join(f"{role.title()}: {text}" for role, text in item)} for item in said]
        meta = {"meta": {"sessionId": session, "project": "shop"}}
        return lambda each: each.push(*(item | meta for item in (ours if each is both["this"] else theirs)))

    def fill(session: str, turns: int) -> None:
        measure(both, [step(session, [list(itertools.islice(itertools.cycle(exchanges), turns))])], 2, 1)
        settle(both, WORKERS_END_S)
        measure(both, [step(session, [exchanges[-1:]])], 6, 1)

    sample = [[each] for each in exchanges[:count]]
    fill("short", EARLY)
    measure_idling(both)
    lone = measure(both, [step("short", [item]) for item in sample], 2, count)
    report("a lone push", lone)
    early = measure(both, [step("short", sample * BATCHED)], 3, BATCHED * count)
    report(f"a push in a batch of {BATCHED * count}", early)
    report_ratio("lone over batched", lone, early)
    fill("long", arguments.late)
    late = measure(both, [step("long", sample * BATCHED)], 3, BATCHED * count)
    report_ratio(f"batched, after turn {arguments.late} over after turn {EARLY}", late, early)


def syncs(both: Both, transcripts: Path) -> None:
    figures = {}
    for name, each in both.items():
        each.run("stop")
        trace = each.folder / "syncs"
        strace = ["strace", "-f", "-y", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", str(trace)]
        with subprocess.Popen([*strace, *each.command("start")], env=each.env, stdout=subprocess.PIPE) as tracer:
            assert tracer.stdout
            tracer.stdout.readline()
            each.run("ingest", transcripts, "--wait")
            each.run("stop")
        places = Counter("valkey" in path for path in re.findall(r"sync\(\d+<([^>]*)>", trace.read_text()))
        figures[name] = {"syncs": places.total(), "by Valkey": places[True], "of other files": places[False]}
    report("an import", figures)


def huge_message(both: Both, exchanges: list[Exchange]) -> None:
    talk = "\n".join(turn.text for exchange in exchanges for turn in exchange).encode("ascii", "ignore").decode()
    line = json.dumps({"role": "user", "content": talk * (63_000_000 // len(json.dumps(talk)))})

    def ingest(each: Installation) -> None:
        (each.folder / "huge.jsonl").write_text(line + "\n")
        each.run("ingest", each.folder / "huge.jsonl", "--project", "shop")

    report(f"a message of {len(line) / 1e6:.0f} MB", measure(both, [ingest], 0, 1))


@contextlib.contextmanager
def installed(other: Path, *, builtin: bool) -> Iterator[Both]:
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as cleanup:
        ollama = StandInOllama()
        cleanup.callback(ollama.stop)
        ollama.models = {"words:latest": 384}
        settings = {"BETTERDB_OLLAMA_URL": ollama.url, "BETTERDB_SUMMARIZE_MODEL": "none"}
        settings |= {"BETTERDB_EMBED_PROVIDER": "builtin"} if builtin else {"BETTERDB_EMBED_MODEL": "words"}
        checkouts = {"this": Path(__file__).absolute().parents[2], "other": other.absolute()}
        both = {name: Installation(checkout, Path(scratch, name), settings) for name, checkout in checkouts.items()}
        for each in both.values():
            cleanup.callback(each.run, "stop")
            each.start()
        yield both


def main() -> None:
    parts = ("turns", "pushes", "import", "huge")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="what is said, and what is imported")
    parser.add_argument("other", type=Path, help="a checkout with a .venv, such as one of the last release")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--count", type=int, default=12, help="turns in each measurement")
    parser.add_argument("--pause", type=float, default=6, help="seconds between turns")
    parser.add_argument("--late", type=int, default=1_000, help="the turn at which to measure again")
    parser.add_argument("--builtin", action="store_true", help="embed with the built-in model, and count its CPU time")
    arguments = parser.parse_args()
    exchanges = exchanges_in(arguments.transcripts)
    for part in arguments.only or parts:
        with installed(arguments.other, builtin=arguments.builtin) as both:
            if part == "import":
                syncs(both, arguments.transcripts.absolute())
            elif part == "huge":
                huge_message(both, exchanges)
            else:
                (turns if part == "turns" else pushes)(both, exchanges, arguments)


if __name__ == "__main__":
    main()
