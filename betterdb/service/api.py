"""The HTTP API: POST /v1/NAME with a JSON body. A long operation answers with one JSON line for each step."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from betterdb.core import limits
from betterdb.core.decoding import is_too_deep
from betterdb.core.errors import (
    AccessError,
    BetterDBError,
    InputError,
    NotFoundError,
    OutageError,
    RateLimitError,
)
from betterdb.core.operations.base import Progress, ToolAnswer
from betterdb.host.events import log_fault
from betterdb.host.logs import describe_error
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here
from betterdb.service.hooks.responder import Responder
from betterdb.service.problems import explain

JSON = "application/json"
_STATUSES = {InputError: 400, AccessError: 401, NotFoundError: 404, RateLimitError: 429, OutageError: 503}


def build_app(context: Context, responder: Responder) -> Starlette:
    async def hook(request: Request) -> Response:
        context.note_use()
        try:
            body, store = await read_body(request), request.query_params.get("store")
            return Response(await run_in_threadpool(responder.respond, body, store))
        except Exception as error:
            return Response(_failure(context, error), 500)

    async def handle(request: Request) -> Response:
        return await answer(context, request, lambda fields: run_here(context, request.path_params["name"], fields))

    routes = {"/v1/hook": hook, "/v1/{name:path}": handle}
    return Starlette(routes=[Route(path, endpoint, methods=["POST"]) for path, endpoint in routes.items()])


async def answer(context: Context, request: Request, run: Callable[[object], object]) -> Response:
    """Give the request's fields to `run`, and send what it returns or raises."""
    context.note_use()
    try:
        fields = decode_fields(await read_body(request))
        result = await run_in_threadpool(run, fields)
    except Exception as error:
        return failure_response(context, error)
    if isinstance(result, Iterator):
        return StreamingResponse(_lines(context, result), media_type="application/x-ndjson")
    return result_response(result, fields)


def result_response(result: object, fields: object) -> Response:
    if isinstance(result, ToolAnswer) and not (isinstance(fields, dict) and fields.get("with_data")):
        result = result.text
    return Response(msgspec.json.encode({"result": result}), media_type=JSON)


async def read_body(request: Request) -> bytes:
    """Read a request's body. One that is too large is read to its end too, so that the sender sees the refusal."""
    body, size = bytearray(), 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) <= limits.REQUEST_BYTES:
            body += chunk
    if size > limits.REQUEST_BYTES:
        raise InputError(f"The request is over {limits.REQUEST_BYTES // 2**20} MB. Send less at a time.")
    return bytes(body)


def decode_fields(body: bytes) -> object:
    try:
        if not is_too_deep(fields := msgspec.json.decode(body or b"{}")):
            return fields
    except ValueError as error:
        raise InputError(f"The request is not valid: {error}.") from None
    except RecursionError:
        pass
    raise InputError(f"The request is nested over {limits.JSON_DEPTH} deep. Send plain arguments.")


def failure_response(context: Context, error: Exception) -> Response:
    code = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(code)
    return Response(_failure(context, error), code, headers, JSON)


def _lines(context: Context, steps: Iterator[object]) -> Iterator[bytes]:
    try:
        for step in steps:
            context.note_use()
            yield msgspec.json.encode({"progress" if isinstance(step, Progress) else "result": step}) + b"\n"
    except Exception as error:
        yield _failure(context, error) + b"\n"


def _failure(context: Context, error: Exception) -> bytes:
    if not isinstance(error, BetterDBError):
        log_fault("request_failed", error=describe_error(error))
    error = explain(context, error)
    return msgspec.json.encode({"error": str(error), "kind": type(error).__name__})


class _Server(uvicorn.Server):
    """Wakes only to keep the Date header current, if it sends one. uvicorn's own loop wakes ten times a second."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping = Future[None]()

    async def main_loop(self) -> None:
        stopped = asyncio.wrap_future(self.stopping)
        while not stopped.done():
            await self.on_tick(0)
            await asyncio.wait([stopped], timeout=1 if self.config.date_header else None)


def serve_in_thread(app: ASGIApp, listener: socket.socket, **options: Any) -> Callable[[], None]:
    """Serve an app in the background, with these options for uvicorn. Return the function that ends it."""
    if listener.family != socket.AF_UNIX:
        # Connections inherit it. Without it, a reply's body waits 40 ms for its headers to be acknowledged.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = _Server(
        uvicorn.Config(app, log_config=None, access_log=False, ws="none", timeout_graceful_shutdown=2, **options)
    )
    thread = threading.Thread(target=server.run, args=([listener],), name="api", daemon=True)
    thread.start()

    def stop() -> None:
        server.stopping.set_result(None)
        thread.join(5)

    return stop
