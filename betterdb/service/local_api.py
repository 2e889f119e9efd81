"""The API on the unix socket: POST /v1/NAME with a JSON body, and POST /v1/hook from the relay.

One thread reads, runs and answers each request. uvicorn and Starlette took five times as long to carry one.
"""

import contextlib
import threading
from collections.abc import Callable, Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingUnixStreamServer
from urllib.parse import parse_qs

from betterdb.core import limits
from betterdb.core.errors import InputError
from betterdb.host.waiting import wait_until
from betterdb.service import replies
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here
from betterdb.service.hooks.responder import Responder

_LAST_ANSWERS_S = 2


class _Server(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, context: Context, responder: Responder) -> None:
        super().__init__(str(context.home.service_socket), _Request)
        self.context = context
        self.responder = responder
        self.unanswered: set[_Request] = set()


class _Request(BaseHTTPRequestHandler):
    server: _Server

    def handle(self) -> None:
        self.server.unanswered.add(self)
        try:
            with contextlib.suppress(ConnectionError):  # the caller has given up
                super().handle()
        finally:
            self.server.unanswered.remove(self)

    def do_POST(self) -> None:
        name, _, query = self.path.removeprefix("/v1/").partition("?")
        context = self.server.context
        if name == "hook":
            try:
                self._answer_hook(parse_qs(query, keep_blank_values=True).get("store", [None])[-1])
            finally:
                context.note_use()  # only now, as the loops that it wakes would hold the answer up
        else:
            context.note_use()
            self._answer(name)

    def log_message(self, format: str, *args: object) -> None:
        """Log no requests."""

    def _answer_hook(self, store: str | None) -> None:
        try:
            status, body = 200, self.server.responder.respond(self._read_body(), store)
        except Exception as error:
            status, body = 500, replies.failure_body(self.server.context, error)
        self._send(status, body)

    def _answer(self, name: str) -> None:
        context = self.server.context
        try:
            fields = replies.decode_fields(self._read_body())
            result = run_here(context, name, fields)
            body = None if isinstance(result, Iterator) else replies.result_body(result, fields)
        except Exception as error:
            self._send(replies.status_of(error), replies.failure_body(context, error))
            return
        if body:
            self._send(200, body)
        elif isinstance(result, Iterator):
            self.wfile.write(_head(200, f"content-type: {replies.JSON_LINES}"))
            self.wfile.writelines(replies.step_lines(context, result))

    def _read_body(self) -> bytes:
        """Read the body. One that is too large is read to its end too, so that the sender sees the refusal."""
        length = self.headers.get("content-length", "")
        if not length.isdecimal():
            raise InputError("The request does not say how long it is. Send a Content-Length.")
        if (left := int(length)) > limits.REQUEST_BYTES:
            while left and (chunk := self.rfile.read(min(left, limits.REQUEST_BYTES))):
                left -= len(chunk)
            raise replies.too_large()
        if len(body := self.rfile.read(left)) < left:
            raise InputError("The request was cut short. Send it again.")
        return body

    def _send(self, status: int, body: bytes) -> None:
        self.wfile.write(_head(status, f"content-type: {replies.JSON}", f"content-length: {len(body)}") + body)


def _head(status: int, *headers: str) -> bytes:
    return "\r\n".join((f"HTTP/1.0 {status} {HTTPStatus(status).phrase}", *headers, "\r\n")).encode()


def serve_locally(context: Context, responder: Responder) -> Callable[[], None]:
    """Serve in the background. Return the function that takes the socket away, and lets the last answers go out."""
    path = context.home.service_socket
    path.unlink(missing_ok=True)
    server = _Server(context, responder)
    threading.Thread(target=server.serve_forever, args=(None,), name="api", daemon=True).start()

    def stop() -> None:
        path.unlink(missing_ok=True)
        wait_until(lambda: not server.unanswered, _LAST_ANSWERS_S)

    return stop
