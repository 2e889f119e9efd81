"""Plays an agent client: writes a transcript and runs the installed hook command, as Claude Code does."""

import json
import marshal
import shlex
import subprocess
import tempfile
import uuid
from datetime import UTC, datetime
from pathlib import Path

from betterdb.clients.installers.entries import hook_command
from tests.support.servers import eventually
from tests.support.transcripts import append, assistant, tool_result, tool_use, user

WITNESS = Path(__file__).with_name("relay_witness.py")


def run_hook(product, stdin, client="claude-code", env=None, *, is_frozen=False):
    """Return the hook's answer, or None for silence. Fail if the relay or the service crashed, which looks the same.

    `is_frozen` says that the test has stopped the service, so that no reply is to be expected.
    """
    command = hook_command(product.home, client).replace(" 2>/dev/null || true", "")  # the guard would hide faults
    with tempfile.NamedTemporaryFile() as report:
        witness = shlex.join([str(WITNESS), report.name, "0" if is_frozen else "30"])
        command = command.replace(" -IS ", f" -IS {witness} ", 1)
        done = subprocess.run(
            command, shell=True, input=stdin, capture_output=True, env=product.env | (env or {}), timeout=60
        )
        assert (done.returncode, done.stderr) == (0, b""), done.stderr
        seen = marshal.load(report)
    assert not seen["crash"], f"the relay crashed: {seen['crash']}"
    if seen["connected"] and not is_frozen:
        head, _, body = seen["reply"].partition(b"\r\n\r\n")
        assert head[9:12] == b"200", f"the service failed: {seen['reply'] or 'it never replied'}"
        assert done.stdout or not body or seen["is_late"], f"the relay dropped the answer: {body}"
    elif stdin.strip():
        assert seen["left_note"], "the relay neither reached the service nor left a note"
    return json.loads(done.stdout) if done.stdout else None


class Agent:
    def __init__(self, product, folder=None, env=None):
        self.product, self.env = product, env
        self.folder = folder or product.folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.session = str(uuid.uuid4())
        self.transcript = product.user_home / "transcripts" / f"{self.session}.jsonl"

    def fire(self, event, *, is_frozen=False, **fields):
        """Return the injected text."""
        origin = {"session_id": self.session, "transcript_path": str(self.transcript), "cwd": str(self.folder)}
        payload = json.dumps({**origin, "hook_event_name": event, **fields}).encode()
        answer = run_hook(self.product, payload, env=self.env, is_frozen=is_frozen)
        return answer["hookSpecificOutput"]["additionalContext"] if answer else ""

    def insist(self, event, **fields):
        """On a busy machine a hook may miss its deadline and say nothing. Then nothing counts as shown."""
        return eventually(lambda: self.fire(event, **fields), 30)

    def write(self, prompt, reply):
        origin = {"cwd": self.folder, "session": self.session, "at": datetime.now(UTC).isoformat()}
        append(self.transcript, [user(prompt, **origin), assistant(reply, **origin)])

    def talk(self, prompt, reply):
        self.write(prompt, reply)
        self.fire("Stop")

    def tool(self, name, given, output="", *, fails=False):
        """Use a tool, with its hooks. Return all that they injected."""
        call, fields = str(uuid.uuid4()), {"tool_name": name, "tool_input": given}
        origin = {"cwd": self.folder, "session": self.session, "at": datetime.now(UTC).isoformat()}
        before = self.fire("PreToolUse", **fields) if name != "Bash" else ""
        if self.transcript.exists():
            append(self.transcript, [tool_use(name, given, call, **origin), tool_result(output, call, fails, **origin)])
        if fails:
            return before + self.fire("PostToolUseFailure", **fields, error=output)
        return before + self.fire("PostToolUse", **fields, tool_response={"stdout": output})

    def edit(self, path):
        return self.tool("Edit", {"file_path": str(self.folder / path)})

    def run(self, command, error=None):
        return self.tool("Bash", {"command": command}, f"Exit code 1\n{error}" if error else "", fails=bool(error))

    def stored(self):
        listed = self.product.ask("list", limit=1000, folder=str(self.folder))["memories"]
        return "\n".join(memory["text"] for memory in listed)

    def await_stored(self, text):
        eventually(lambda: text in self.stored())
