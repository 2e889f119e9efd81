"""Finds a command's exit status, which Codex leaves out of its hook's payload but has just written to the rollout."""

import contextlib
import os
from pathlib import Path

from betterdb.clients.installers.documents import nested
from betterdb.core.decoding import Json, decode_json

_END_BYTES = 2**20


def with_exit_status(payload: Json) -> Json:
    """Return a command's result with its `exitCode`. Any other payload, or one that is not found, stays as it is."""
    call, rollout, output = (payload.get(name) for name in ("tool_use_id", "transcript_path", "tool_response"))
    if payload.get("tool_name") == "Bash" and call and isinstance(rollout, str) and isinstance(output, str):
        with contextlib.suppress(OSError, ValueError):
            if (status := _recorded_status(Path(rollout), str(call))) is not None:
                return payload | {"tool_response": {"output": output, "exitCode": status}}
    return payload


def _recorded_status(rollout: Path, call: str) -> int | None:
    if not rollout.is_file():
        return None
    with rollout.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _END_BYTES))
        lines = file.read(_END_BYTES).split(b"\n")
    for line in reversed(lines):
        if call.encode() in line and nested(item := nested(decode_json(line), "payload", "item"), "id") == call:
            return status if isinstance(status := item.get("exit_code"), int) else None
    return None
