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
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import psutil
from workbench import print_table

MB = 1e6
PROMPTS = ("How are the tests run?", "Why did the build fail?", "Which files were renamed?")


class Installation:
    def __init__(self, checkout: Path, folder: Path, ollama_url: str) -> None:
        self._checkout, self._python, self._folder = checkout, checkout / ".venv/bin/python", folder
        self._env = {name: value for name, value in os.environ.items() if not name.startswith("BETTERDB_")}
        self._env |= {"BETTERDB_HOME": str(folder / "data"), "BETTERDB_OLLAMA_URL": ollama_url}
        self._env |= {
            "HOME": str(folder),
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
        }
        folder.mkdir()

    def run(self, *arguments: object) -> str:
        command = [self._python, "-I", "-m", "betterdb", *map(str, arguments)]
        return subprocess.check_output(command, env=self._env, cwd=self._folder, text=True)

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
        transcript, now = self._folder / "live.jsonl", datetime.now(UTC).isoformat()
        said = {"user": "Rename it", "assistant": "Done."}
        lines = (json.dumps({"role": role, "content": text, "timestamp": now}) + "\n" for role, text in said.items())
        transcript.write_text("".join(lines))
        self.hook_ms("Stop", session_id="live", transcript_path=str(transcript))

    def hook_ms(self, event: str, **fields: str) -> float:
        """Run a hook as a client does, and return how long its process took."""
        command = [self._python, "-IS", self._checkout / "betterdb/clients/relay.py", "claude-code"]
        payload = json.dumps({"hook_event_name": event, "cwd": str(self._folder), **fields}).encode()
        began = time.perf_counter()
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
        checkouts = {"this": Path(__file__).absolute().parents[2], "other": other.absolute()}
        installations = {name: Installation(path, Path(scratch, name), url) for name, path in checkouts.items()}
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
        for name, each in installations.items():  # the project is named like the folder that the hooks run in
            each.run("ingest", arguments.transcripts.absolute(), "--project", name, "--wait")
            for prompt in PROMPTS:
                each.run("search", prompt, "--all")
        figures = watch(installations, arguments.rest, arguments.seconds)
        for name, each in installations.items():
            prompt_ms = each.hook_ms("UserPromptSubmit", session_id="later", prompt=PROMPTS[0])
            figures[name] |= {"the next prompt's hook, ms": prompt_ms, "CPU of a start, s": starts[name]}
        report("idle", figures)
        for each in installations.values():
            each.capture_a_turn()
        report("between a conversation's turns", watch(installations, arguments.rest, arguments.seconds))


if __name__ == "__main__":
    main()
