"""The installed hook command as a whole process, beside a bare interpreter, and with the service frozen or dead."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

from workbench import CachedEmbedder, betterdb, data_folder, in_process, ingest, print_table

from betterdb.clients.installers.entries import hook_command
from betterdb.host.home import Home

ROUNDS = 200
REST_S = 0.1
"""Lets the service finish reading, as it would while a person types."""


def timed(command: str, payload: object) -> tuple[float, bytes]:
    start = time.perf_counter()
    output = subprocess.run(command, shell=True, input=json.dumps(payload).encode(), stdout=subprocess.PIPE).stdout
    return 1000 * (time.perf_counter() - start), output


def event(folder: Path, name: str, session: str, **fields: str) -> dict[str, str]:
    transcript = str(folder / f"{session}.jsonl")
    return {"hook_event_name": name, "session_id": session, "cwd": str(folder), "transcript_path": transcript, **fields}


def healthy(home: Home, folder: Path, prompts: list[str]) -> None:
    """Both go through a shell, as clients run hooks, and they take turns."""
    hook, bare = hook_command(home, "claude-code"), f"'{sys.executable}' -IS -c pass || true"
    times: dict[str, list[float]] = {"bare interpreter": [], "prompt": [], "session start": [], "capture": []}
    spoke = 0
    for number in range(ROUNDS):
        session, prompt = f"s{number}", prompts[number % len(prompts)]
        times["bare interpreter"].append(timed(bare, {})[0])
        times["session start"].append(timed(hook, event(folder, "SessionStart", session, source="startup"))[0])
        elapsed, output = timed(hook, event(folder, "UserPromptSubmit", session, prompt=prompt))
        times["prompt"].append(elapsed)
        spoke += bool(output)
        reply = {"role": "assistant", "content": f"Step {number} is done.", "timestamp": datetime.now(UTC).isoformat()}
        (folder / f"{session}.jsonl").write_text(json.dumps(reply) + "\n")
        times["capture"].append(timed(hook, event(folder, "Stop", session))[0])
        time.sleep(REST_S)
    figures = {name: (median(each), quantiles(each, n=20)[-1]) for name, each in times.items()}
    usual, slow = figures["bare interpreter"]
    rows = {
        name: {"median ms": round(a), "ratio": a / usual, "95th percentile ms": round(b), "its ratio": b / slow}
        for name, (a, b) in figures.items()
    }
    print_table(f"hook ({spoke} of {ROUNDS} prompts got memories)", rows)


def broken(home: Home, folder: Path, prompt: str) -> None:
    hook = hook_command(home, "claude-code")
    service = json.loads(betterdb("status", "--json"))["pids"]["service"]
    rows = {}
    for state, number in (("frozen", signal.SIGSTOP), ("dead", signal.SIGKILL), ("starting", None)):
        if number:
            os.kill(service, number)
            time.sleep(0.3)
        waited, _ = timed(hook, event(folder, "UserPromptSubmit", state, prompt=prompt))
        started, brief = timed(hook, event(folder, "SessionStart", state, source="startup"))
        rows[state] = {"prompt ms": round(waited), "session start ms": round(started), "brief": b"Recalled" in brief}
    print_table("service", rows)
    betterdb("start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="stored as one project")
    parser.add_argument("questions", type=Path, help="JSON Lines with a `question` each, used as prompts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for cached vectors")
    arguments = parser.parse_args()
    prompts = [json.loads(line)["question"] for line in arguments.questions.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as scratch, data_folder(Path(scratch, "data")) as home:
        (folder := Path(scratch, "work")).mkdir()
        with in_process(home) as context:
            ingest(context, arguments.transcripts, CachedEmbedder(arguments.cache), folder.name)
        betterdb("search", "--all", "warm up")
        healthy(home, folder, prompts)
        broken(home, folder, prompts[0])


if __name__ == "__main__":
    main()
