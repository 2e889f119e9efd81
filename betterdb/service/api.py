"""What the viewer's and the team's web servers share: operations as Starlette responses, and uvicorn."""

import asyncio
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

import uvicorn
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import ASGIApp

from betterdb.core import limits
from betterdb.service.context import Context
from betterdb.service.replies import (
    JSON,
    JSON_LINES,
    decode_fields,
    failure_body,
    result_body,
    status_of,
    step_lines,
    too_large,
)


async def answer(context: Context, request: Request, run: Callable[[object], object]) -> Response:
    """Give the request's fields to `run`, and send what it returns or raises."""
    context.note_use()
    try:
        fields = decode_fields(await read_body(request))
        result = await run_in_threadpool(run, fields)
    except Exception as error:
        return failure_response(context, error)
    if isinstance(result, Iterator):
        return StreamingResponse(step_lines(context, result), media_type=JSON_LINES)
    return result_response(result, fields)


def result_response(result: object, fields: object) -> Response:
    return Response(result_body(result, fields), media_type=JSON)


async def read_body(request: Request) -> bytes:
    """Read a request's body. One that is too large is read to its end too, so that the sender sees the refusal."""
    body, size = bytearray(), 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) <= limits.REQUEST_BYTES:
            body += chunk
    if size > limits.REQUEST_BYTES:
        raise too_large()
    return bytes(body)


def failure_response(context: Context, error: Exception) -> Response:
    code = status_of(error)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(code)
    return Response(failure_body(context, error), code, headers, JSON)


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
