"""The installed hook command as a whole process, beside a bare interpreter, and with the service frozen or dead."""

import argparse
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles

from checkouts import THIS, Checkout, checked_out
from workbench import print_table

ORDERS = ("yes, go ahead", "run the tests again and fix what fails", "commit this", "now rename that helper everywhere")
REST_S = 0.2
"""Lets the service finish reading, as it would while a person types."""


def timed(checkout: Checkout, payload: object, command: str = "") -> tuple[float, bytes]:
    """Run the hook, or another command in its place."""
    command, given, start = command or checkout.hook, json.dumps(payload).encode(), time.perf_counter()
    output = subprocess.check_output(command, shell=True, input=given, env=checkout.variables)
    return 1000 * (time.perf_counter() - start), output


def event(folder: Path, name: str, session: str, **fields: str) -> dict[str, str]:
    transcript = str(folder / f"{session}.jsonl")
    return {"hook_event_name": name, "session_id": session, "cwd": str(folder), "transcript_path": transcript, **fields}


def healthy(checkouts: dict[str, Checkout], folder: Path, questions: list[str], rounds: int) -> None:
    """All go through a shell, as clients run hooks, and they take turns."""
    bare = f"'{sys.executable}' -IS -c pass || true"
    times: defaultdict[str, list[float]] = defaultdict(list)
    spoke: Counter[str] = Counter()
    for number in range(rounds):
        for version, checkout in checkouts.items():
            times["bare interpreter"].append(timed(checkout, {}, bare)[0])
            session = f"{version}-{number}"
            question, order = questions[number % len(questions)], ORDERS[number % len(ORDERS)]
            events = {
                "session start": event(folder, "SessionStart", session, source="startup"),
                "a question as first prompt": event(folder, "UserPromptSubmit", session, prompt=question),
                "an order as second prompt": event(folder, "UserPromptSubmit", session, prompt=order),
            }
            for name, fields in events.items():
                elapsed, output = timed(checkout, fields)
                times[f"{name}, {version}"].append(elapsed)
                spoke[f"{name}, {version}"] += bool(output)
            said = {"content": f"Step {number} is done.", "timestamp": datetime.now(UTC).isoformat()}
            (folder / f"{session}.jsonl").write_text(json.dumps({"role": "assistant", **said}) + "\n")
            times[f"capture, {version}"].append(timed(checkout, event(folder, "Stop", session))[0])
            time.sleep(REST_S)
    figures = {name: (median(each), quantiles(each, n=20)[-1]) for name, each in sorted(times.items())}
    usual, slow = figures["bare interpreter"]
    rows = {
        name: {
            "median ms": f"{a:.1f}",
            "ratio": a / usual,
            "p95 ms": round(b),
            "its ratio": b / slow,
            "spoke": spoke[name],
        }
        for name, (a, b) in figures.items()
    }
    print_table(f"hook, {rounds} rounds", rows)


def broken(checkout: Checkout, folder: Path, prompt: str) -> None:
    service = json.loads(checkout.run("status", "--json"))["pids"]["service"]
    rows = {}
    for state, number in (("frozen", signal.SIGSTOP), ("dead", signal.SIGKILL), ("starting", None)):
        if number:
            os.kill(service, number)
            time.sleep(0.3)
        waited, _ = timed(checkout, event(folder, "UserPromptSubmit", state, prompt=prompt))
        started, brief = timed(checkout, event(folder, "SessionStart", state, source="startup"))
        rows[state] = {"prompt ms": round(waited), "session start ms": round(started), "brief": b"Recalled" in brief}
    print_table("service", rows)
    checkout.run("start")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="stored as one project")
    parser.add_argument("questions", type=Path, help="JSON Lines with a `question` each, used as prompts")
    parser.add_argument("--cache", type=Path, required=True, help="a folder for cached vectors")
    parser.add_argument("--other", type=Path, help="a checkout with a .venv, such as one of the last release")
    parser.add_argument("--rounds", type=int, default=55)
    arguments = parser.parse_args()
    prompts = [json.loads(line)["question"] for line in arguments.questions.read_text().splitlines()]
    paths = {"this": THIS} | ({"other": arguments.other} if arguments.other else {})
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        (folder := Path(scratch, "work")).mkdir()
        checkouts = {name: stack.enter_context(checked_out(path, Path(scratch, name))) for name, path in paths.items()}
        for checkout in checkouts.values():
            checkout.fill(arguments.transcripts, arguments.cache, folder.name)
            checkout.run("search", "--all", "warm up")
        healthy(checkouts, folder, prompts, arguments.rounds)
        broken(checkouts["this"], folder, prompts[0])


if __name__ == "__main__":
    main()
