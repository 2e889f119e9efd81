"""The hook: stdin to the service, and its reply to stdout. Run as `python -IS relay.py CLIENT [DATA_FOLDER SOCKET]`.

It runs on every prompt, so it imports only modules that are built into the interpreter, unless the service is down.
Whatever happens, it ends in time and with status 0.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import posix
import sys
import time

TYPE_CHECKING = False  # importing `typing` would slow every hook
if TYPE_CHECKING:
    import subprocess

NO_VALKEY = "no-valkey"
"""A file in `run/`, which says that the last start could not download Valkey."""

_DEADLINE_S = 0.7
_COLD_START_S = 4.0
"""How long a session start waits for a service that is starting, if no brief is cached."""
_STDIN_S = 0.7
_SESSION_FIELDS = ("session_id", "conversation_id", "transcript_path", "cwd", "workspace_roots", "source")
_NOTED_FIELDS = ("hook_event_name", *_SESSION_FIELDS, "agent_id", "parent_agent_id", "agent_transcript_path")
_NOTICE = "<betterdb-memory>\nTell the user once: BetterDB Memory {}\n</betterdb-memory>"
_NOT_RUNNING = "is not answering. `betterdb doctor` says why."
_FULL_DISK = "captures nothing for now: the disk that holds {} is full. Free some space."
_FOLDER_GONE = (
    "captures nothing: its data folder {} is gone. If it was moved, run `betterdb install` with BETTERDB_HOME set to "
    "the new place. To begin with an empty one, run `betterdb start`."
)
_LEAST_FREE_BYTES = 2 * 2**20


def main() -> bytes:
    _signal.signal(_signal.SIGALRM, lambda *_: posix._exit(0))
    _signal.setitimer(_signal.ITIMER_REAL, _STDIN_S)
    payload = sys.stdin.buffer.read()
    _signal.setitimer(_signal.ITIMER_REAL, _COLD_START_S + 1)
    client, *paths = sys.argv[1:]
    home, socket = paths or _default_paths()
    if not payload.strip():
        return b""
    try:
        return _ask(socket, client, payload)
    except OSError as error:
        return _without_service(home, socket, client, payload, is_frozen=isinstance(error, TimeoutError))


def post(connection: _socket.socket, path: bytes, body: bytes) -> None:
    """Write an HTTP/1.0 POST to a connected socket. The caller reads the reply."""
    connection.sendall(b"POST %b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (path, len(body), body))


def sender_and_folder(client: str, event: dict[str, object], launched_in: str) -> tuple[str, str]:
    """Return the client that sent an event to the hook registered for `client`, and the session's folder."""
    roots = event.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots else ""
    sender = "cursor" if "cursor_version" in event or root else client  # Cursor runs Claude Code's hooks too
    # Claude Code's `cwd` follows the agent around.
    folder = root or (launched_in if client == "claude-code" else "") or event.get("cwd")
    return sender, folder if isinstance(folder, str) else ""


def answer(client: str, event_name: str, text: str) -> bytes:
    """Return text to inject, in the client's own form only: Codex discards an answer with a key it does not know."""
    import json

    key = {"cursor": "additional_context", "copilot": "additionalContext"}.get(client)
    nested = {"hookSpecificOutput": {"hookEventName": event_name, "additionalContext": text}}
    return json.dumps({key: text} if key else nested, ensure_ascii=False).encode() if text else b""


def _variable(name: bytes) -> bytes:
    return posix.environ.get(name, b"")


def _store() -> str:
    """Return a digest of the store's address in this environment, which may hold a password, or "" for none."""
    url = _variable(b"BETTERDB_VALKEY_URL").decode(errors="replace").strip()
    return _digest(url) if url else ""


def _ask(socket: str, client: str, payload: bytes) -> bytes:
    deadline = time.time() + _DEADLINE_S
    registration = "".join(sys.argv).encode(errors="replace")
    facts = (client.encode(), b"%f" % deadline, _variable(b"BETTERDB_OFF"), _variable(b"CLAUDE_PROJECT_DIR"))
    body = b"\0".join((*facts, registration, payload))
    connection = _socket.socket(_socket.AF_UNIX)
    connection.settimeout(_DEADLINE_S)
    connection.connect(socket)
    post(connection, b"/v1/hook?store=" + _store().encode(), body)
    reply = b""
    while not _is_whole(reply):
        connection.settimeout(max(0.001, deadline - time.time()))
        if not (chunk := connection.recv(65536)):
            raise ConnectionError
        reply += chunk
    return reply.partition(b"\r\n\r\n")[2] if reply[9:12] == b"200" else b""


def _is_whole(reply: bytes) -> bool:
    head, found, body = reply.partition(b"\r\n\r\n")
    return bool(found) and len(body) >= int(head.partition(b"content-length: ")[2].split(b"\r")[0] or 0)


def _default_paths() -> tuple[str, str]:
    """Return the data folder and the service's socket. They must agree with `betterdb.host.home`."""
    import os

    home = os.path.realpath(os.path.expanduser(os.environ.get("BETTERDB_HOME") or "~/.local/share/betterdb"))
    sockets = f"{home}/run" if len(os.fsencode(home)) <= 81 else f"/tmp/betterdb-{os.getuid()}-{_digest(home)}"
    is_ours = not os.path.exists(sockets) or os.lstat(sockets).st_uid == os.getuid()
    return home, f"{sockets}/service.sock" if is_ours else ""


def _digest(text: str) -> str:
    from _blake2 import blake2b

    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


def _without_service(home: str, socket: str, client: str, payload: bytes, *, is_frozen: bool) -> bytes:
    """Leave a note that holds no talk, start the service, and at a session start fall back on the cached brief."""
    import json
    import os

    event = json.loads(payload.decode("utf-8-sig", errors="replace"))
    off, launched_in = _variable(b"BETTERDB_OFF").decode(), _variable(b"CLAUDE_PROJECT_DIR").decode(errors="replace")
    wants_brief = event["hook_event_name"].lower() == "sessionstart" and off.lower() in ("", "0", "false", "no")
    sender, folder = sender_and_folder(client, event, launched_in)
    if sys.argv[2:] and not os.path.isdir(home):  # `install` made it, so this is no first run
        return answer(sender, "SessionStart", _NOTICE.format(_FOLDER_GONE.format(home))) if wants_brief else b""
    cache = f"{home}/briefs/{_digest(folder)}.json"
    brief = None
    if wants_brief and event.get("source") not in ("resume", "fork") and os.path.exists(cache):
        with open(cache, "rb") as file:
            brief = json.load(file)

    noted = {name: event[name] for name in _NOTED_FIELDS if name in event}
    shown = brief["receipt"] if brief else None
    note = {"client": client, "off": off, "launched_in": launched_in, "at": time.time(), "event": noted, "shown": shown}
    os.umask(0o077)
    started = None
    try:
        _leave_note(home, json.dumps(note | {"store": _store()}))
        if not is_frozen:
            started = _start_service(home)
    except OSError:
        if not _is_full(home):
            raise
    if wants_brief and _is_full(home):
        texts = (brief["text"] if brief else "", _NOTICE.format(_FULL_DISK.format(home)))
        return answer(sender, "SessionStart", "\n".join(filter(None, texts)))

    if brief is None and wants_brief:
        give_up = time.monotonic() + _COLD_START_S - _DEADLINE_S
        # After a failed download, a start fails again or takes longer than we may wait.
        is_hopeless = is_frozen or os.path.exists(f"{home}/run/{NO_VALKEY}")
        while not is_hopeless and time.monotonic() < give_up:
            try:
                return _ask(socket, client, payload)
            except OSError:
                time.sleep(0.05)
                is_hopeless = started is not None and bool(started.poll())
        # A service that is only slow to start gives its brief with the first prompt.
        brief = {"text": _NOTICE.format(_NOT_RUNNING) if is_hopeless or not _is_starting(home) else ""}
    return answer(sender, "SessionStart", brief["text"]) if brief else b""


def _leave_note(home: str, note: str) -> None:
    import os

    os.makedirs(f"{home}/notes", exist_ok=True)
    name = f"{home}/notes/{time.time_ns()}-{os.getpid()}"
    try:
        with open(name, "w", encoding="utf-8") as output:
            output.write(note)
        os.rename(name, f"{name}.json")
    finally:
        if os.path.exists(name):
            os.unlink(name)


def _is_full(home: str) -> bool:
    """Say whether the disk is full. It must agree with `betterdb.host.files`."""
    disk = posix.statvfs(home)
    return disk.f_bavail * disk.f_frsize < _LEAST_FREE_BYTES


def _is_starting(home: str) -> bool:
    import fcntl

    try:
        with open(f"{home}/run/service.lock", "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _start_service(home: str) -> "subprocess.Popen[bytes] | None":
    import os
    import subprocess

    if not _is_starting(home):
        os.makedirs(f"{home}/logs", exist_ok=True)
        with open(f"{home}/logs/service.out", "wb") as output:
            return subprocess.Popen(
                [sys.executable, "-I", "-m", "betterdb.service"],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd="/",
                env=os.environ | {"BETTERDB_HOME": home},
                start_new_session=True,
            )
    return None


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(main())
        sys.stdout.buffer.flush()
    finally:
        posix._exit(0)  # also after an error, and with nothing on stderr, which Gemini CLI would take for an answer
