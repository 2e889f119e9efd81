"""Writes small transcripts and repositories."""

import json
import subprocess
import uuid

from betterdb.core.times import to_iso

SESSION = "11111111-1111-4111-8111-111111111111"


def record(kind, content, *, cwd="/work/shop", session=SESSION, at="2026-03-05T10:00:00Z", **more):
    """One of Claude Code's records."""
    origin = {"uuid": str(uuid.uuid4()), "sessionId": session, "cwd": str(cwd), "gitBranch": "main", "timestamp": at}
    return {"type": kind, **origin, "message": {"role": kind, "content": content}, **more}


def user(content, **more):
    return record("user", content, **more)


def assistant(text, **more):
    return record("assistant", [{"type": "text", "text": text}], **more)


def tool_use(name, given, id="call-1", **more):
    return record("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}], **more)


def tool_result(text, id="call-1", is_error=False, **more):
    return record("user", [{"type": "tool_result", "tool_use_id": id, "content": text, "is_error": is_error}], **more)


def plain(*texts, at="2026-03-05T10:00:00Z"):
    """A user and an assistant, in turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": text, "timestamp": at} for n, text in enumerate(texts)]


def codex_rollout(session, at_ms, parent=None, cwd="/work/shop"):
    """The first record of a Codex rollout in the older layout."""
    meta = {"id": session, "cwd": str(cwd), "timestamp": to_iso(at_ms), "forked_from_id": parent}
    return {"timestamp": to_iso(at_ms), "type": "session_meta", "payload": meta}


def codex_said(role, text, at_ms):
    event = {"type": "user_message" if role == "user" else "agent_message", "message": text}
    return {"timestamp": to_iso(at_ms), "type": "event_msg", "payload": event}


def codex_fork(session, records, at_ms):
    """A fork that repeats these records with new times."""
    copies = (each | {"timestamp": to_iso(at_ms)} for each in records)
    return [codex_rollout(session, at_ms, records[0]["payload"]["id"], records[0]["payload"]["cwd"]), *copies]


def gemini_chat(session=SESSION):
    return {"sessionId": session, "projectHash": "0" * 64}


def gemini_said(role, text, at_ms, id):
    kind, content = ("user", [{"text": text}]) if role == "user" else ("gemini", text)
    return {"id": id, "timestamp": to_iso(at_ms), "type": kind, "content": content}


def gemini_compression(messages, kept, at_ms, name):
    """What Gemini CLI appends to compress these messages and keep the last few. The removal comes last."""
    summary = f"<state_snapshot>{json.dumps([each['content'] for each in messages])}</state_snapshot>"
    return [
        gemini_said("user", summary, at_ms, f"{name}-summary"),
        gemini_said("assistant", "Got it. Thanks for the additional context!", at_ms, f"{name}-reply"),
        *(each | {"id": f"{name}-{n}", "timestamp": to_iso(at_ms)} for n, each in enumerate(messages[-kept:])),
        {"$patch": {"removeIds": [each["id"] for each in messages]}},
    ]


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)
    return path


def git(folder, *arguments):
    settings = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    done = subprocess.run(["git", *settings, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode().strip()


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def write_files(folder, texts):
    for path, text in texts.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    return folder


def worth_exporting(folder):
    """Write a transcript with an edit, other scripts and a turn that is cut into several passages."""
    records = [
        user("Move invoices to integer cents, for the quokka merger"),
        tool_use("Edit", {"file_path": "/work/shop/money.py"}),
        assistant("Done."),
        user("Größe проверка 誤差 " + "filler " * 600 + "wombat"),
    ]
    return append(folder / f"{SESSION}.jsonl", records)
