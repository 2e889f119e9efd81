"""The team's server: the API and MCP on a port, for callers with a token."""

import contextlib
import contextvars
import threading
import time
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import msgspec
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from betterdb.core import limits
from betterdb.core.errors import AccessError, InputError, RateLimitError
from betterdb.core.operations import base
from betterdb.frontends.mcp_server import build_server
from betterdb.host.http import is_this_machine
from betterdb.recall.reading import read_by
from betterdb.service.api import failure_response, read_body, result_response
from betterdb.service.context import Context
from betterdb.service.replies import JSON, decode_fields
from betterdb.service.team.metrics import Metrics
from betterdb.service.team.operations import OFFERED, run_for_member

REQUESTS_PER_S = 50
BURST = 500
_SMALL_BYTES = 2**16

_caller: contextvars.ContextVar[tuple[str, str | None]] = contextvars.ContextVar("caller")
"""The owner behind an MCP request, and the project that its URL names."""


class RateLimit:
    """A token bucket for each owner, in this server's memory."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}
        self._lock = threading.Lock()

    def spend(self, owner: str, now_s: float) -> None:
        with self._lock:
            left, then_s = self._buckets.get(owner, (BURST, now_s))
            left = min(BURST, left + (now_s - then_s) * REQUESTS_PER_S)
            self._buckets[owner] = left - 1 if left >= 1 else left, now_s
        if left < 1:
            raise RateLimitError(f"Too many requests: the limit is {REQUESTS_PER_S} a second. Wait, then try again.")


class OriginMiddleware:
    """Answers 403 to a request that a web page of another site made. Other callers send no Origin."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(raw=scope.get("headers", []))
        if all(_is_own_origin(origin, headers.get("host", "")) for origin in headers.getlist("origin")):
            return await self._app(scope, receive, send)
        self._metrics.refusals.labels(403).inc()
        message = "The request comes from another site's web page. Call the server from a program, with no Origin."
        body = msgspec.json.encode({"error": message, "kind": AccessError.__name__})
        return await Response(body, 403, media_type=JSON)(scope, receive, send)


def _is_own_origin(origin: str, host: str) -> bool:
    """Say whether the Origin is this server. Over http://, a matching Host is no proof: DNS can be rebound."""
    try:
        parts = urlsplit(origin.lower())
    except ValueError:
        return False
    return parts.netloc == host.lower() and (parts.scheme == "https" or is_this_machine(parts.hostname or ""))


class TeamServer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._metrics = Metrics(context.store)
        self._rate = RateLimit()
        # The library's check needs a list of hosts, and a proxy may pass on any. OriginMiddleware takes its place.
        self._mcp = build_server(self._call_tool, "/", for_team=True).streamable_http_app(
            stateless_http=True,
            json_response=True,
            max_request_body_size=limits.REQUEST_BYTES,
            transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
        )
        routes = [
            Route("/health", self._health),
            Route("/metrics", self._report),
            Route("/v1/{name:path}", self._operate, methods=["POST"]),
            Mount("/", self._serve_mcp),
        ]
        self.app = Starlette(
            routes=routes, middleware=[Middleware(OriginMiddleware, self._metrics)], lifespan=self._lifespan
        )

    @contextlib.asynccontextmanager
    async def _lifespan(self, app: Starlette) -> AsyncIterator[None]:
        async with self._mcp.router.lifespan_context(self._mcp):
            yield

    async def _health(self, request: Request) -> Response:
        try:
            await run_in_threadpool(self._context.store.check_format)
        except Exception:
            return Response(b'{"ok":false}', 503, media_type=JSON)
        return Response(b'{"ok":true}', media_type=JSON)

    async def _report(self, request: Request) -> Response:
        try:
            await run_in_threadpool(self._admit, request, for_metrics=True)
            return Response(await run_in_threadpool(self._metrics.render), media_type="text/plain; version=0.0.4")
        except Exception as error:
            return self._refuse(error)

    async def _operate(self, request: Request) -> Response:
        """A small request goes to a thread only once. Any other is not read until its token is checked."""

        def answer(owner: str | None, body: bytes) -> Response:
            owner, fields = owner or self._admit(request), decode_fields(body)
            return result_response(self._run(request.path_params["name"], fields, owner), fields)

        try:
            size = None if "transfer-encoding" in request.headers else int(request.headers.get("content-length", 0))
            owner = None if size is not None and size <= _SMALL_BYTES else await run_in_threadpool(self._admit, request)
            return await run_in_threadpool(answer, owner, await read_body(request))
        except Exception as error:
            return self._refuse(error)

    async def _serve_mcp(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            _caller.set((await run_in_threadpool(self._admit, request), request.query_params.get("project")))
        except Exception as error:
            return await self._refuse(error)(scope, receive, send)
        return await self._mcp(scope, receive, send)

    def _call_tool(self, operation: base.Operation[Any, Any], request: base.Request) -> Any:
        owner, project = _caller.get()
        fields = msgspec.to_builtins(request)
        if isinstance(request, base.InProject) and project and not request.project:
            fields["project"] = project
        return self._run(operation.name, fields, owner)

    def _run(self, name: str, fields: object, owner: str) -> object:
        with self._metrics.latency.labels(name if name in OFFERED else "unknown").time(), read_by(owner):
            return run_for_member(self._context, name, fields, owner)

    def _admit(self, request: Request, *, for_metrics: bool = False) -> str:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        token = self._context.store.people.find_token(secret.strip()) if scheme.lower() == "bearer" else None
        if token is None or bool(token.owner) == for_metrics:
            raise AccessError(
                "The token is missing, revoked or not for this. Ask for one, then run `betterdb connect`."
            )
        self._rate.spend(token.owner, time.monotonic())
        if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
            raise InputError(f"The request is over {limits.REQUEST_BYTES // 2**20} MB. Send less at a time.")
        return token.owner

    def _refuse(self, error: Exception) -> Response:
        response = failure_response(self._context, error)
        self._metrics.refusals.labels(response.status_code).inc()
        return response
