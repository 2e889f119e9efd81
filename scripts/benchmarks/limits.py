"""Measures ingest's memory on a huge transcript, redaction's time on hostile text, and how long a forget takes.

    python scripts/benchmarks/limits.py ingest|redaction|forget

The text is made up. The transcript is shaped like a real one: nearly all of it is tool output, which is parsed and
not kept.
"""

import argparse
import itertools
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

import psutil
from workbench import BETTERDB, betterdb, data_folder, print_table

from betterdb.core.redaction import redact

MB = 10**6
KEY = "PRIVATE " + "KEY-----"
HOSTILE = {
    "one letter": "a",
    "spaces": " ",
    "labels": "password=token:secret is ",
    "labels and open quotes": 'api_key="',
    "label before a long word": "password=" + "a1" * 490 + "(",
    "addresses without a host": "://u:",
    "token prefixes": "sk-",
    "web token prefixes": "eyJaaaaaaaa.",
    "key openings": f"-----BEGIN {KEY}",
    "key openings and space": f"-----BEGIN {KEY}" + " " * 100,
    "curl": "curl -u ",
    "mysql": "mysql ",
    "bearer": "Bearer ",
    "open tags": "<betterdb-memory><private>",
    "escapes": "\x1b[1;",
}


class Writer:
    """Writes Claude Code's records, with words of a natural frequency."""

    def __init__(self) -> None:
        self.random = random.Random(1)
        self._words = ["".join(self.random.choices("etaoinshrdlucmfw", k=3 + n % 7)) for n in range(50_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, len(self._words) + 1)))
        self._count = 0

    def prose(self, chars: int) -> str:
        return " ".join(self.random.choices(self._words, cum_weights=self._weights, k=chars // 7))

    def line(self, kind: str, block: Mapping[str, object], session: str, **more: object) -> str:
        self._count += 1
        origin = {"uuid": str(self._count), "sessionId": session, "cwd": "/shop", "timestamp": 1.77e9 + self._count}
        return json.dumps({"type": kind, **origin, "message": {"role": kind, "content": [block]}, **more}) + "\n"

    def say(self, kind: str, text: str, session: str = "s") -> str:
        return self.line(kind, {"type": "text", "text": text}, session)

    def call(self, output: str) -> str:
        """The client writes a tool's output twice."""
        use = {"type": "tool_use", "id": str(self._count), "name": "Bash", "input": {"command": self.prose(80)}}
        result = {"type": "tool_result", "tool_use_id": use["id"], "content": output}
        return self.line("assistant", use, "s") + self.line("user", result, "s", toolUseResult={"stdout": output})


def ingest(folder: Path, megabytes: int) -> None:
    writer, path = Writer(), folder / "huge.jsonl"
    output = writer.prose(40_000)
    with path.open("w") as file:
        file.write(writer.say("user", "Show the whole log") + writer.call(output * 250))  # one line of 20 MB
        while file.tell() < megabytes * MB:
            file.write(writer.say("user", writer.prose(300)))
            file.writelines(writer.call(output[: writer.random.randrange(100, 20_000)]) for _ in range(8))
            file.write(writer.say("assistant", writer.prose(1_500)))
    with data_folder(folder / "data"):
        (folder / "small.jsonl").write_text(writer.say("user", "Load the model", "small"))
        betterdb("ingest", str(folder / "small.jsonl"), "--wait")
        service = psutil.Process(json.loads(betterdb("status", "--json"))["pids"]["service"])
        before, peak, most = _memory(service), dict[str, int](), 0
        command = subprocess.Popen([BETTERDB, "ingest", str(path), "--json"], stdout=subprocess.PIPE)
        while command.poll() is None:
            now = _memory(service)
            most = max(most, sum(now.values()))
            peak = {name: max(size, peak.get(name, 0)) for name, size in now.items()}
            time.sleep(0.05)
        result, status = json.loads(command.communicate()[0]), json.loads(betterdb("status", "--json"))
    peak["all, at one time"], before["all, at one time"] = most, sum(before.values())
    rows = {
        name: {"idle MB": before[name] // MB, "extra MB at the peak": (size - before[name]) // MB}
        for name, size in peak.items()
    }
    title = f"{path.stat().st_size // MB:,} MB, {result['turns']:,} turns, {status['memories']:,} memories"
    print_table(title, rows)


def _memory(service: psutil.Process) -> dict[str, int]:
    sizes = {"service": service.memory_info().rss, "workers": 0, "Valkey": 0}
    for child in service.children():
        try:
            sizes["Valkey" if "valkey" in child.name() else "workers"] += child.memory_info().rss
        except psutil.NoSuchProcess:
            continue
    return sizes


def redaction() -> None:
    def seconds(unit: str, chars: int) -> float:
        text = unit * (chars // len(unit))
        times = []
        for _ in range(3):
            started = time.process_time()
            redact(text)
            times.append(time.process_time() - started)
        return min(times)

    prose = Writer().prose(10_000) + " "
    usual = seconds(prose, MB)
    rows = {}
    for name, unit in {"prose": prose, **HOSTILE}.items():
        small, large = seconds(unit, MB // 8), seconds(unit, MB)
        rows[name] = {"time for 8 times the text": f"{large / small:.1f}", "against prose": f"{large / usual:.1f}"}
    print_table(f"text (prose: {usual:.2f} s per MB)", rows)


def forget(folder: Path, memories: int) -> None:
    writer, transcripts = Writer(), folder / "transcripts"
    transcripts.mkdir()
    for number in range(memories // 100):
        texts = [f"zq{number}x{turn}x {writer.prose(1_000)}" for turn in range(100)]
        (transcripts / f"{number}.jsonl").write_text("".join(writer.say("user", text, str(number)) for text in texts))
    rows = {}
    with data_folder(folder / "data") as home:
        betterdb("ingest", str(transcripts))
        count = json.loads(betterdb("status", "--json"))["memories"]
        hit = json.loads(betterdb("search", "zq1x7x", "--all", "--json"))["hits"][0]
        for name, word, arguments in (
            ("by id", hit["text"].split()[1], [hit["id"]]),
            ("by conversation", "zq2x7x", ["--conversation", "2"]),
            ("by text", "zq3x7x", ["--matching", "zq3x7x"]),
        ):
            before, started = _files_holding(home.path, word), time.monotonic()
            notices = json.loads(betterdb("forget", *arguments, "--yes", "--json"))["notices"]
            rows[name] = {
                "seconds": f"{time.monotonic() - started:.1f}",
                "purge finished": not notices,
                "files with the text before": before,
                "after": _files_holding(home.path, word),
                "others are found": "zq1x8x" in betterdb("search", "zq1x8x", "--all"),
            }
    print_table(f"{count:,} memories", rows)


def _files_holding(folder: Path, word: str) -> int:
    return len(subprocess.run(["grep", "-rlsF", word, str(folder)], stdout=subprocess.PIPE).stdout.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["ingest", "redaction", "forget"])
    parser.add_argument("--megabytes", type=int, default=1_000, help="the size of the transcript for `ingest`")
    parser.add_argument("--memories", type=int, default=20_000, help="the size of the store for `forget`")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "ingest":
            ingest(Path(folder), arguments.megabytes)
        elif arguments.what == "forget":
            forget(Path(folder), arguments.memories)
        else:
            redaction()


if __name__ == "__main__":
    main()
