"""Replays Claude Code transcripts through the hooks in time order, as if live, and counts what is injected.

The hooks' own code answers, in this process and with no deadline. The workers catch up after each reply.
"""

import argparse
import heapq
import json
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

from workbench import CachedEmbedder, data_folder, in_process, print_table, work_off

from betterdb.clients.claude_code.transcript import typed_text
from betterdb.core.strings import count_tokens, one_line
from betterdb.service.hooks.responder import Responder

Event = dict[str, Any]
EDITS = ("Edit", "Write", "MultiEdit")


def replay(source: Path, live: Path) -> Iterator[tuple[str, Event]]:
    """Yield each event with its time. The live transcript grows as the events are taken."""
    lines = source.read_bytes().splitlines(keepends=True)
    records = [record_in(line) for line in lines]
    if not (first := next((each for each in records if each.get("cwd") and each.get("timestamp")), None)):
        return
    origin = {"session_id": source.stem, "transcript_path": str(live), "cwd": first["cwd"]}
    at, calls = first["timestamp"], {}
    yield at, origin | {"hook_event_name": "SessionStart", "source": "startup"}
    for line, record in zip(lines, records, strict=True):
        at = max(at, record.get("timestamp") or at)
        yield from ((at, origin | event) for event in events_before(record, calls))
        with live.open("ab") as file:
            file.write(line)
    if source.with_suffix("").is_dir():
        shutil.copytree(source.with_suffix(""), live.with_suffix(""), dirs_exist_ok=True)
    yield at, origin | {"hook_event_name": "SessionEnd"}


def record_in(line: bytes) -> Event:
    try:
        return dict(json.loads(line))
    except (ValueError, TypeError):
        return {}


def events_before(record: Event, calls: dict[str, Event]) -> Iterator[Event]:
    if record.get("subtype") == "compact_boundary":
        yield {"hook_event_name": "PreCompact"}
        yield {"hook_event_name": "SessionStart", "source": "compact"}
    if record.get("isSidechain") or record.get("isMeta") or record.get("isCompactSummary"):
        return
    content = (record.get("message") or {}).get("content") or []
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    if record.get("type") == "user" and (prompt := typed_text("\n".join(each.get("text", "") for each in blocks))):
        yield {"hook_event_name": "Stop"}
        yield {"hook_event_name": "UserPromptSubmit", "prompt": prompt}
    for block in blocks:
        if block.get("type") == "tool_use":
            calls[block["id"]] = {"tool_name": block["name"], "tool_input": block["input"]}
            if block["name"] in EDITS:
                yield {"hook_event_name": "PreToolUse", **calls[block["id"]]}
        elif (call := calls.get(block.get("tool_use_id"))) and call["tool_name"] in ("Bash", *EDITS):
            if block.get("is_error"):
                yield {"hook_event_name": "PostToolUseFailure", **call, "error": str(block.get("content"))}
            else:
                yield {"hook_event_name": "PostToolUse", **call, "tool_response": {"stdout": str(block.get("content"))}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("transcripts", type=Path, help="the folder of Claude Code transcripts")
    parser.add_argument("--work", type=Path, required=True, help="a folder for the store, vectors and injected.txt")
    arguments = parser.parse_args()
    sources = sorted(path for path in arguments.transcripts.rglob("*.jsonl") if not path.name.startswith("agent-"))
    fired: Counter[str] = Counter()
    costs: defaultdict[str, list[int]] = defaultdict(list)
    by_session: Counter[str] = Counter()
    with (
        data_folder(arguments.work / "week") as home,
        in_process(home) as context,
        (arguments.work / "injected.txt").open("w") as log,
    ):
        responder, embedder, live = Responder(context), CachedEmbedder(arguments.work), home.folder("live")
        for at, event in heapq.merge(*(replay(each, live / each.name) for each in sources), key=lambda pair: pair[0]):
            name, session = event["hook_event_name"], event["session_id"]
            reply = responder.respond(b"claude-code\0%f\0\0\0\0%b" % (time.time() + 600, json.dumps(event).encode()))
            text = json.loads(reply)["hookSpecificOutput"]["additionalContext"] if reply else ""
            fired[name] += 1
            by_session[session] += count_tokens(text)
            if text:
                costs[name].append(count_tokens(text))
                cause = event.get("prompt") or event.get("error") or event.get("tool_input", {}).get("file_path", "")
                print(f"=== {at} {session[:8]} {name}: {one_line(cause, 400)}\n{text}", file=log)
            if name in ("Stop", "PreCompact", "SessionEnd"):
                context.watcher.step()
                work_off(context, embedder)

    rows = {
        name: {"fired": fired[name], "spoke": len(each), "mean tokens": round(fmean(each))}
        for name, each in costs.items()
    }
    print_table("event", rows)
    totals = list(by_session.values())
    spread = {"median": median(totals), "mean": fmean(totals), "90th": quantiles(totals, n=10)[-1], "most": max(totals)}
    print_table("tokens", {f"each of {len(totals)} conversations": {k: round(v) for k, v in spread.items()}})


if __name__ == "__main__":
    main()
