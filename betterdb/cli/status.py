"""Run and check the service: starting, stopping and inspecting it and its workers."""

import os
import sys

from betterdb.cli.common import Arguments, Commands, add_command, ask, number_between, report
from betterdb.cli.descriptions import describe_failed
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Operation, Request
from betterdb.core.operations.status import REPLAY, STATUS, Status
from betterdb.core.operations.team import TeamStatus
from betterdb.core.times import time_of
from betterdb.frontends import launcher
from betterdb.host.children import python_module
from betterdb.host.home import Home


def register(commands: Commands) -> None:
    parser = add_command(commands, "status", status, "status --json")
    parser.add_argument("--check", action="store_true", help="exit with 1 while something is at fault")
    add_command(commands, "start", start, "start")
    add_command(commands, "stop", stop, "stop")
    add_command(commands, "replay", replay, "replay")
    parser = add_command(commands, "worker", worker, "worker --metrics-port 9464", json=False)
    port = number_between(int, 0, 65_535)
    parser.add_argument("--metrics-port", type=port, metavar="PORT", help="serve Prometheus metrics, with no token")
    parser.add_argument("--metrics-host", metavar="HOST", help="the address for that (default: 127.0.0.1)")


def status(arguments: Arguments) -> None:
    """Show counts and health."""
    state = ask(arguments, Operation(STATUS.name, Request, TeamStatus))
    _report_state(arguments, state, _describe(state))
    if arguments.check and state.problems:
        raise BetterDBError(state.problems[0])


def start(arguments: Arguments) -> None:
    """Start the service. Any other command does so too, when it needs to."""
    state = ask(arguments, STATUS)
    _report_state(arguments, state, f"The service is running as process {state.pids.service}.")


def stop(arguments: Arguments) -> None:
    """Stop the service, its workers and the embedded Valkey. Waiting work goes on at the next start."""
    stopped = launcher.stop(Home.from_environment())
    report(arguments, {"stopped": stopped}, "Stopped." if stopped else "The service was not running.")


def replay(arguments: Arguments) -> None:
    """Try again the items that were set aside, restore lost vectors and their index, and clear a reported loss."""
    answer = ask(arguments, REPLAY)
    report(arguments, answer, f"Items queued again: {answer.replayed}.")


def worker(arguments: Arguments) -> None:
    """Run more workers, in the foreground, on any machine that reaches the same Valkey."""
    if arguments.metrics_host and arguments.metrics_port is None:
        arguments.usage_error("--metrics-host needs --metrics-port")
    address = (arguments.metrics_host or "127.0.0.1", str(arguments.metrics_port))
    options = () if arguments.metrics_port is None else ("--metrics", *address)
    if not Home.from_environment().settings().valkey_url:
        os.environ["BETTERDB_VALKEY_URL"] = ask(arguments, STATUS).valkey_url
    os.execv(sys.executable, python_module("betterdb_workers", *options))


def _report_state(arguments: Arguments, state: Status, text: str) -> None:
    report(arguments, state, text)
    if state.memories is None:
        raise BetterDBError(state.problems[0])


def _describe(state: TeamStatus) -> str:
    pids = state.pids
    rows: dict[str, object] = {}
    if state.team_url:
        there = "" if state.team_memories is None else f" ({state.team_memories} of the memories are there)"
        rows = {"team": state.team_url + there, "sent to team": ", ".join(state.team_projects) or "nothing"}
    if state.memories is not None:
        embedder = f"{state.embed_model}, {state.embed_dim} dimensions" if state.embed_model else "not chosen yet"
        if to := state.migration:
            embedder += f"; migrating to {to.to_model}, {to.to_dim} dimensions: {to.done} of {to.total} done"
        summaries = f"{state.summarize_model}, {state.unsummarized or 'none'} waiting"
        queue = {
            "waiting to be stored": state.queued,
            "waiting for a vector": state.waiting_for_vector,
            "set aside": state.failed,
        }
        rows |= {
            "memories": f"{state.memories} ({state.unembedded} without a vector)",
            "queue": ", ".join(f"{count} {label}" for label, count in queue.items() if count) or "empty",
            "last stored": time_of(state.last_stored_at) if state.last_stored_at else "never",
            "embedder": embedder,
            "vector index": state.vector_index,
            "summaries": summaries if state.summarize_model else "extractive",
        }
    if use := state.agent_use:
        rows["agent use"] = f"{use.command}, {use.calls_today} of {use.daily_cap} calls today"
    if state.remote_ollama_url:
        rows["ollama"] = f"{state.remote_ollama_url} (not this machine)"
    rows |= {
        "valkey": state.valkey_url + (f" (process {pids.valkey})" if pids.valkey else ""),
        "service": f"{state.version}, process {pids.service}; workers {', '.join(map(str, pids.workers)) or 'none'}",
        "data folder": f"{state.home} ({state.disk_bytes / 1e6:.1f} MB)",
    }
    rows |= {label: value for label, value in (("spooled", state.spooled), ("off for", ", ".join(state.off))) if value}
    lines = [f"{label:13}{value}" for label, value in rows.items()]
    lines += (f"{'set aside':13}{describe_failed(each)}" for each in state.failures)
    lines += (f"{'ignored':13}in a pushed item: {each}" for each in state.ignored)
    return "\n".join([*lines, *(f"{'problem':13}{problem}" for problem in state.problems)])
