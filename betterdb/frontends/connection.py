"""Calls the service's HTTP API over its unix socket. It imports little, because every command pays for that."""

import json
import socket
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec

from betterdb.clients import relay
from betterdb.core import errors
from betterdb.core.operations.base import AnswerT, Operation, Progress, RequestT
from betterdb.core.operations.doctor import DOCTOR, Diagnosis, Finding
from betterdb.core.times import minutes_east
from betterdb.frontends import launcher
from betterdb.frontends.settings_check import Difference, compare_settings
from betterdb.host import service_info
from betterdb.host.home import Home

_SILENCE_S = 600
_INSPECTIONS = ("status", "tools/status", DOCTOR.name)
"""These look at the service as it runs, whatever its settings."""


class _Line(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    progress: Progress | None = None
    error: str | None = None
    kind: str = ""


class Connection:
    """Calls the service of a data folder, and starts it if need be.

    A service with another store or model than ours is restarted, or the call is refused. `notify` is told, once, of
    any other difference. The settings in `may_differ` are not compared.
    """

    def __init__(self, home: Home, notify: Callable[[str], None], may_differ: Collection[str] = ()) -> None:
        self.home = home
        self._may_differ = may_differ
        self._notify = notify
        self._told: Difference | None = None
        home.settings()  # raises if one is not valid

    def call(
        self,
        operation: Operation[RequestT, AnswerT],
        request: RequestT,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> AnswerT:
        """Return the operation's answer, or raise the error that the service gave."""
        connection, difference = self._open(is_inspection=operation.name in _INSPECTIONS)
        with connection:
            answer = self._exchange(connection, operation, request, on_progress)
        if isinstance(answer, Diagnosis) and difference and difference.action == "refuse":
            answer.findings.append(Finding.of("service", difference.message))
        return answer

    def _exchange(
        self,
        connection: socket.socket,
        operation: Operation[RequestT, AnswerT],
        request: RequestT,
        on_progress: Callable[[Progress], None] | None,
    ) -> AnswerT:
        fields = {"minutes_east": minutes_east(), "with_data": True} | msgspec.to_builtins(request)
        # JSON cannot hold lone surrogates, so they are replaced.
        body = json.dumps(fields, ensure_ascii=False).encode(errors="replace")
        with suppress(OSError, msgspec.DecodeError):
            relay.post(connection, f"/v1/{operation.name}".encode(), body)
            reply = connection.makefile("rb")
            while reply.readline().strip():  # the headers end at a blank line
                pass
            for raw in filter(bytes.strip, reply):
                line = msgspec.json.decode(raw, type=_Line)
                if line.error is not None:
                    raise getattr(errors, line.kind, errors.BetterDBError)(line.error)
                if line.progress is None:
                    return msgspec.json.decode(line.result, type=operation.answer)
                if on_progress:
                    on_progress(line.progress)
        raise errors.OutageError("The service ended or went silent before it answered. Nothing is lost: try again.")

    def _open(self, *, is_inspection: bool) -> tuple[socket.socket, Difference | None]:
        running = service_info.read_service_info(self.home)
        difference = compare_settings(self.home, self._may_differ)
        launcher.stop_other_version(self.home)
        if difference and not is_inspection:
            launcher.stop_if(self.home, self._needs_restart)
        connection = launcher.connect_or_start(self.home)
        connection.settimeout(_SILENCE_S)
        if service_info.read_service_info(self.home) != running:  # another caller may have been the one to start it
            difference = compare_settings(self.home, self._may_differ)
        if difference and difference.action != "tell" and not is_inspection:
            connection.close()
            raise errors.InputError(f"Nothing was done. {difference.message}")
        if difference and difference != self._told:
            self._told = difference
            self._notify(difference.message)
        return connection, difference

    def _needs_restart(self) -> bool:
        difference = compare_settings(self.home, self._may_differ)
        return difference is not None and difference.action == "restart"
