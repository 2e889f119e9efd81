"""Calls the service's HTTP API over its unix socket. It imports little, because every command pays for that."""

import itertools
import json
import socket
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

import msgspec

from betterdb.core import errors
from betterdb.core.operations.base import Operation, Progress, RequestT
from betterdb.core.settings import EMBEDDER_VARIABLES
from betterdb.frontends import launcher
from betterdb.host import service_info
from betterdb.host.home import Home

T = TypeVar("T")

_SILENCE_S = 600


class _Line(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    progress: Progress | None = None
    error: str | None = None
    kind: str = ""


class Connection:
    """`notify` is given remarks for the user. Each call is made inside `while_waiting`."""

    def __init__(
        self,
        home: Home,
        notify: Callable[[str], None],
        may_differ: Collection[str] = (),
        while_waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self.home = home
        self._while_waiting = while_waiting
        self._may_differ = may_differ
        self._notify = notify
        self._settings = home.settings()
        self._has_compared = False

    def call(
        self,
        operation: Operation[RequestT, T],
        request: RequestT,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> T:
        with self._while_waiting():
            return self._call(operation, request, on_progress)

    def _call(
        self, operation: Operation[RequestT, T], request: RequestT, on_progress: Callable[[Progress], None] | None
    ) -> T:
        # An argument that was not valid UTF-8 holds lone surrogates, which are replaced here.
        body = json.dumps(msgspec.to_builtins(request), ensure_ascii=False).encode(errors="replace")
        connection = self._open()
        try:
            # HTTP/1.0 has no chunks, so the body is plain lines. Importing http.client would add a tenth to a search.
            connection.sendall(
                b"POST /v1/%b HTTP/1.0\r\nContent-Length: %d\r\n\r\n%b" % (operation.name.encode(), len(body), body)
            )
            for raw in filter(bytes.strip, itertools.dropwhile(bytes.strip, connection.makefile("rb"))):
                line = msgspec.json.decode(raw, type=_Line)
                if line.error is not None:
                    raise getattr(errors, line.kind, errors.BetterDBError)(line.error)
                if line.progress is None:
                    return msgspec.json.decode(line.result, type=operation.answer)
                if on_progress:
                    on_progress(line.progress)
        except (OSError, msgspec.DecodeError):
            pass
        finally:
            connection.close()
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
        ours = service_info.digests(self._settings)
        names = [n for n in ours if info and ours[n] != info.settings.get(n) and n not in self._may_differ]
        stored = service_info.read_generations(self.home) if names else None
        if stored and stored.live and stored.satisfy(self._settings.embedder):
            names = [name for name in names if name not in EMBEDDER_VARIABLES]
        if names:
            self._notify(
                f"The running service has other values for {', '.join(names)}, and goes on using them. "
                "Run `betterdb stop` to have yours used."
            )
