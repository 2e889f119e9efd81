"""Calls the service's HTTP API over its unix socket. It imports little, because every command pays for that."""

import json
import socket
from collections.abc import Callable, Collection
from contextlib import suppress

import msgspec

from betterdb.clients import relay
from betterdb.core import errors
from betterdb.core.operations.base import AnswerT, Operation, Progress, RequestT
from betterdb.core.settings import EMBEDDER_VARIABLES
from betterdb.frontends import launcher
from betterdb.host import service_info
from betterdb.host.home import Home

_SILENCE_S = 600


class _Line(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    progress: Progress | None = None
    error: str | None = None
    kind: str = ""


class Connection:
    """Calls the service of a data folder, and starts it if need be.

    `notify` is told, once, if the service runs with other settings than ours, those in `may_differ` aside.
    """

    def __init__(self, home: Home, notify: Callable[[str], None], may_differ: Collection[str] = ()) -> None:
        self.home = home
        self._may_differ = may_differ
        self._notify = notify
        self._settings = home.settings()
        self._has_compared = False

    def call(
        self,
        operation: Operation[RequestT, AnswerT],
        request: RequestT,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> AnswerT:
        """Return the operation's answer, or raise the error that the service gave."""
        # JSON cannot hold lone surrogates, so they are replaced.
        body = json.dumps(msgspec.to_builtins(request), ensure_ascii=False).encode(errors="replace")
        with self._open() as connection, suppress(OSError, msgspec.DecodeError):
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

    def _open(self) -> socket.socket:
        launcher.stop_other_version(self.home)
        connection = launcher.connect_or_start(self.home)
        connection.settimeout(_SILENCE_S)
        self._compare_settings()
        return connection

    def _compare_settings(self) -> None:
        info = None if self._has_compared else service_info.read_service_info(self.home)
        self._has_compared = True
        ours = service_info.settings_hashes(self._settings)
        names = [n for n in ours if info and ours[n] != info.settings.get(n) and n not in self._may_differ]
        stored = service_info.read_generations(self.home) if names else None
        if stored and stored.live and stored.accepts(self._settings.embedder):
            names = [name for name in names if name not in EMBEDDER_VARIABLES]
        if names:
            self._notify(
                f"The running service has other values for {', '.join(names)}, and goes on using them. "
                "Run `betterdb stop` to have yours used."
            )
