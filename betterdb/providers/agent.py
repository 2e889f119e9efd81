"""The user's own agent command as a chat model, under a daily cap."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

import msgspec

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.settings import PREFIX
from betterdb.host.files import locked, modified_at, read_json, write_atomically
from betterdb.host.home import Home
from betterdb.providers.agent_commands import AGENT_COMMANDS, STRETCH_TOKENS
from betterdb.providers.asking import with_schema
from betterdb.providers.models import Json

_TIMEOUT_S = 300
_PAUSE_S = 900
_LIMITED = re.compile(r"(?i)\b(?:rate.?limit\w*|usage limit|(?:hit|reached) your|limit reached|quota|credit balance)\b")
_TOO_MANY_REQUESTS = re.compile(r"[ (]429\b")
_LOGGED_OUT = re.compile(r"(?i)\b(?:log ?in|logged|sign in|authenticat\w+|auth method|unauthorized|api key)\b")
_INERT_AT = "\N{FULLWIDTH COMMERCIAL AT}"
"""Sent in place of "@", with which a prompt has the client attach a file."""


class Use(msgspec.Struct):
    """What the service and its workers share about the command, in the data folder."""

    day: str = ""
    calls: int = 0
    outage: str = ""
    failed_program: str = ""
    retry_at_s: float = 0


class AgentChat:
    stretch_tokens = STRETCH_TOKENS

    def __init__(self, program: str, model: str | None, daily_cap: int, home: Home) -> None:
        self.name = f"{program}:{model}" if model else program
        self.daily_cap = daily_cap
        self._program, self._model, self._home = program, model, home
        self._command = AGENT_COMMANDS[program]
        self._use_file = home.path / "agent-use.json"

    def calls_today(self) -> int:
        return self._use().calls

    def end_pause(self) -> None:
        """Have the command tried again at once, as after the user has logged in."""
        with self._changing_use() as use:
            use.retry_at_s = 0

    def check(self) -> None:
        use = self._use()
        if not shutil.which(self._program):
            raise ModelUnavailableError(
                f"`{self._program}` is not on the service's PATH. Install it, and run `betterdb stop`."
            )
        if use.failed_program == self.name and time.time() < use.retry_at_s:
            raise ModelUnavailableError(use.outage)
        if use.calls >= self.daily_cap:
            raise ModelUnavailableError(
                f"Today's {self.daily_cap} calls of `{self._program}` are used. "
                f"It goes on tomorrow, or raise {PREFIX}SUMMARIZE_DAILY_CAP."
            )

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        with self._changing_use() as use:
            self.check()
            use.calls += 1
        try:
            done = self._run(with_schema(instructions, schema), text.replace("@", _INERT_AT))
        except subprocess.TimeoutExpired:
            self._pause(f"did not answer in {_TIMEOUT_S} s. Check that it works", is_spent=True)
        except OSError as error:
            self._pause(f"could not be run: {error.strerror}. Check that it works")
        if not (reply := self._reply(done)):
            self._pause(_cause(done))
        return reply.replace(_INERT_AT, "@")

    def _run(self, instructions: str, text: str) -> subprocess.CompletedProcess[str]:
        runs = self._home.folder("agent")
        for left in runs.iterdir():  # by a worker that was killed
            if modified_at(left) < time.time() - 2 * _TIMEOUT_S:
                shutil.rmtree(left, ignore_errors=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith((PREFIX, "CLAUDECODE"))}
        with tempfile.TemporaryDirectory(dir=runs, ignore_cleanup_errors=True) as folder:
            arguments, variables = self._command.prepare(Path(folder), instructions)
            command = [self._program, *arguments, *(["--model", self._model] if self._model else [])]
            with subprocess.Popen(
                command,
                cwd=folder,
                env=inherited | variables | {f"{PREFIX}OFF": "1"},  # for hooks that an administrator enforces
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,
            ) as process:
                try:
                    output, errors = process.communicate(text, _TIMEOUT_S)
                except BaseException:
                    os.killpg(process.pid, signal.SIGKILL)
                    raise
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def _reply(self, done: subprocess.CompletedProcess[str]) -> str:
        """Return the model's reply, or nothing if the client spoke in its place."""
        reply = "" if done.returncode else done.stdout
        if field := self._command.reply_field:
            try:
                printed = json.loads(reply)
                result = printed[-1] if isinstance(printed, list) else printed  # a verbose client prints every event
                reply = "" if result.get("is_error") or result.get("error") else str(result[field])
            except (ValueError, LookupError, AttributeError):
                return ""
        is_notice = "{" not in reply and (_LIMITED.search(reply) or _LOGGED_OUT.search(reply))
        return "" if is_notice else reply.strip()

    def _pause(self, problem: str, *, is_spent: bool = False) -> NoReturn:
        outage = f"`{self._program}` {problem}. It is tried again in {_PAUSE_S // 60} minutes, or on `betterdb replay`."
        with self._changing_use() as use:
            use.outage, use.failed_program, use.retry_at_s = outage, self.name, time.time() + _PAUSE_S
            if not is_spent:
                use.calls = max(0, use.calls - 1)
        raise ModelUnavailableError(outage) from None

    def _use(self) -> Use:
        use, today = read_json(self._use_file, Use) or Use(), time.strftime("%Y-%m-%d")
        return use if use.day == today else msgspec.structs.replace(use, day=today, calls=0)

    @contextlib.contextmanager
    def _changing_use(self) -> Iterator[Use]:
        with locked(self._home.folder("run") / "agent-use.lock"):
            yield (use := self._use())
            write_atomically(self._use_file, msgspec.json.encode(use))


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    """Say why a run gave no reply, and what to do. Its words are not passed on, as it may print the conversation."""
    said = done.stdout[-4_000:] + done.stderr[-600:]
    if _LIMITED.search(said) or _TOO_MANY_REQUESTS.search(said):
        return "has reached its usage limit. Wait until that is lifted"
    if _LOGGED_OUT.search(said):
        return "is logged out. Start it and log in"
    return f"gave no reply (exit status {done.returncode}). Check that it works and is up to date"
