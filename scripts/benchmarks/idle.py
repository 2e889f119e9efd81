"""What the product costs while nobody uses it, after an import and a search, beside another checkout.

Each runs from its own `.venv`, at the same time, with the built-in embedder and the default chat model absent.
It reads /proc, so it needs Linux.
"""

import argparse
import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from workbench import print_table

MB = 1e6
PROMPTS = ("How are the tests run?", "Why did the build fail?", "Which files were renamed?")


class Installation:
    def __init__(self, python: Path, folder: Path, ollama_url: str) -> None:
        self._python, self._folder = python, folder
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("BETTERDB_")}
        self._env |= {"BETTERDB_HOME": str(folder / "data"), "BETTERDB_OLLAMA_URL": ollama_url}
        self._env |= {
            "HOME": str(folder),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        }
        folder.mkdir()

    def run(self, *arguments: object) -> str:
        command = [self._python, "-I", "-m", "betterdb", *map(str, arguments)]
        return subprocess.check_output(command, env=self._env, cwd=self._folder, text=True, stderr=subprocess.DEVNULL)

    def start(self) -> float:
        """Start the service, and return the CPU seconds that all its processes need for that."""
        self._service = psutil.Process(json.loads(self.run("status", "--json"))["pids"]["service"])
        time.sleep(4)
        return self.counters()[0]

    def processes(self) -> list[psutil.Process]:
        return [self._service, *self._service.children(recursive=True)]

    def counters(self) -> tuple[float, int]:
        """Return the CPU seconds of all live threads, and how often they have gone to sleep."""
        cpu_ns = sleeps = 0
        for task in (task for each in self.processes() for task in Path(f"/proc/{each.pid}/task").iterdir()):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                cpu_ns += int((task / "schedstat").read_text().split()[0])
                sleeps += int((task / "status").read_text().partition("\nvoluntary_ctxt_switches:")[2].split()[0])
        return cpu_ns / 1e9, sleeps

    def capture_a_turn(self) -> None:
        """Add a turn to a conversation that has not ended, as the hook after a reply does."""
        transcript = self._folder / "live.jsonl"
        transcript.write_text('{"role": "user", "content": "Rename it"}\n{"role": "assistant", "content": "Done."}\n')
        event = {"hook_event_name": "Stop", "session_id": "live", "cwd": str(self._folder)}
        command = [self._python, "-I", "-m", "betterdb.clients.relay", "claude-code"]
        payload = json.dumps(event | {"transcript_path": str(transcript)})
        subprocess.run(command, input=payload, text=True, env=self._env, cwd=self._folder, check=True)

    def prompt_ms(self) -> float:
        """Time a prompt's hook as a whole process."""
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "later", "cwd": str(self._folder)}
        command = [self._python, "-I", "-m", "betterdb.clients.relay", "claude-code"]
        payload, began = json.dumps(event | {"prompt": PROMPTS[0]}).encode(), time.perf_counter()
        subprocess.run(command, input=payload, env=self._env, cwd=self._folder, stdout=subprocess.DEVNULL, check=True)
        return 1000 * (time.perf_counter() - began)


def watch(installations: dict[str, Installation], rest_s: float, seconds: float) -> dict[str, dict[str, float]]:
    time.sleep(rest_s)
    before = {name: each.counters() for name, each in installations.items()}
    time.sleep(seconds)
    figures = {}
    for name, each in installations.items():
        (cpu_s, sleeps), memory = each.counters(), [process.memory_full_info() for process in each.processes()]
        figures[name] = {
            "CPU, % of a core": 100 * (cpu_s - before[name][0]) / seconds,
            "wake-ups a second": (sleeps - before[name][1]) / seconds,
            "RSS, MB": sum(info.rss for info in memory) / MB,
            "PSS, MB": sum(info.pss for info in memory) / MB,
            "processes": len(memory),
        }
    return figures


def report(title: str, figures: dict[str, dict[str, float]]) -> None:
    ours, theirs = figures.values()
    rows = {
        row: {name: f"{each[row]:.3g}" for name, each in figures.items()} | {"ratio": ours[row] / theirs[row]}
        for row in ours
    }
    print_table(title, rows)


@contextlib.contextmanager
def installed(other: Path) -> Iterator[dict[str, Installation]]:
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as closed_port, contextlib.ExitStack() as cleanup:
        closed_port.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed_port.getsockname()[1]}"
        pythons = {"this": Path(sys.executable), "other": other.absolute() / ".venv/bin/python"}
        installations = {name: Installation(python, Path(scratch, name), url) for name, python in pythons.items()}
        for each in installations.values():
            cleanup.callback(each.run, "stop")
        yield installations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="imported first")
    parser.add_argument("other", type=Path, help="a checkout with a .venv, such as one of the last release")
    parser.add_argument("--rest", type=float, default=60, help="seconds from the last use until the measurement")
    parser.add_argument("--seconds", type=float, default=60, help="how long each measurement lasts")
    arguments = parser.parse_args()
    with installed(arguments.other) as installations:
        starts = {name: each.start() for name, each in installations.items()}
        for each in installations.values():
            each.run("ingest", arguments.transcripts.absolute(), "--project", "benchmark", "--wait")
            for prompt in PROMPTS:
                each.run("search", prompt, "--all")
        figures = watch(installations, arguments.rest, arguments.seconds)
        for name, each in installations.items():
            figures[name] |= {"the next prompt's hook, ms": each.prompt_ms(), "CPU of a start, s": starts[name]}
        report("idle", figures)
        for each in installations.values():
            each.capture_a_turn()
        report("between a conversation's turns", watch(installations, arguments.rest, arguments.seconds))


if __name__ == "__main__":
    main()
