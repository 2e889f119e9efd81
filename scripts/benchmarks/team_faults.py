"""Fifty clients on two servers over one Valkey, while a server and a worker are killed.

One more client, a real connected machine, is cut off from its server for the whole run and must catch up afterwards.
"""

import argparse
import contextlib
import json
import signal
import subprocess
import time
from pathlib import Path

import psutil
from team_stack import THIS_CHECKOUT, Client, Stack, at_work, note, wait_for

from betterdb.clients.installers.entries import hook_command
from betterdb.frontends import launcher
from betterdb.host.home import Home

CLIENTS = 50
OFFLINE_TURNS = 20


def talk_offline(home: Home, folder: Path, env: dict[str, str]) -> None:
    transcript = folder / "offline.jsonl"
    event = {"hook_event_name": "Stop", "session_id": "offline", "cwd": str(folder), "transcript_path": str(transcript)}
    for number in range(OFFLINE_TURNS):
        with transcript.open("a") as file:
            print(json.dumps({"role": "user", "content": note(number)}), file=file)
        subprocess.run(hook_command(home, "claude-code"), shell=True, input=json.dumps(event).encode(), env=env)
        time.sleep(0.2)


def run(stack: Stack, laptop: Home, seconds: float) -> None:
    first, second, away = stack.servers(3)
    offline, *clients = stack.clients(1 + CLIENTS, [first, second])
    connect = stack.command("connect", f"http://127.0.0.1:{away.port}", "--project", stack.folder)
    env = stack.env | {"BETTERDB_HOME": str(laptop.path)}
    subprocess.run(connect, input=offline.token, text=True, env=env, check=True, capture_output=True)
    away.end()

    kill_at = time.monotonic() + seconds / 3
    with at_work(clients, Client.push_and_search, seconds, rest_s=2):
        talk_offline(laptop, stack.folder, env)
        time.sleep(max(0, kill_at - time.monotonic()))
        psutil.Process(first.process.pid).children()[0].kill()
        second.end(signal.SIGKILL)
        second.start()
    drained = wait_for(lambda: stack.store.queued() == 0)
    lost, doubled = map(sum, zip(*(client.audit() for client in clients), strict=True))
    spooled, offline.sent = len(list(laptop.path.glob("team-spool/*/*.json"))), OFFLINE_TURNS
    away.start()
    away.await_port()
    caught_up = wait_for(lambda: offline.audit() == (0, 0))

    sent, retried = sum(each.sent for each in clients), sum(each.errors for each in clients)
    set_aside = sum(backlog.failed() for backlog in stack.store.backlogs.values())
    print(f"{sent} turns: lost {lost}, doubled {doubled}, set aside {set_aside}, retried {retried}")
    print(f"queue empty {drained:.1f} s after the run; {spooled} spooled batches caught up in {caught_up:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20)
    arguments = parser.parse_args()
    with contextlib.closing(Stack(THIS_CHECKOUT, None, {"EMBED_PROVIDER": "builtin"})) as stack:
        laptop = Home.at(stack.folder / "laptop")
        try:
            run(stack, laptop, arguments.seconds)
        finally:
            launcher.stop(laptop)


if __name__ == "__main__":
    main()
