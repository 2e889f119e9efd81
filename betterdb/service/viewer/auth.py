"""Who may talk to the viewer. Any page in the browser can send requests to a local port, and so can any local user."""

import hashlib
import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ADDRESS = "127.0.0.1"

_HEADERS = {
    # With trusted types required and no policy allowed, the browser refuses to parse any string as HTML.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",  # a forgotten memory must not live on in the browser's cache
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "This address has no valid token: each works once. Run `betterdb ui`, and open the address that it prints."
_FOREIGN = "The viewer answers only its own page, at the address that `betterdb ui` prints."


class Tokens:
    """The tokens that go into addresses. Each works once, since `ps` shows the browser's command line to all users."""

    def __init__(self) -> None:
        self._unused: set[bytes] = set()

    def issue(self) -> str:
        self._unused.add(_digest(token := secrets.token_urlsafe(32)))
        return token

    def redeem(self, token: str) -> bool:
        is_valid = _digest(token) in self._unused
        self._unused.discard(_digest(token))
        return is_valid


class AuthMiddleware:
    """Lets in a request that has an unused token or the cookie given for one, and names no other host or origin."""

    def __init__(self, app: ASGIApp, port: int, tokens: Tokens) -> None:
        self._app = app
        self._tokens = tokens
        self._secret = secrets.token_urlsafe(32)
        self._hosts = (f"{ADDRESS}:{port}", f"localhost:{port}")
        self._cookie = f"betterdb-{port}"  # a host's ports share their cookies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        app, headers = self._app, _HEADERS
        host = request.headers.get("host")
        if host not in self._hosts or request.headers.get("origin") not in (None, f"http://{host}"):
            app = PlainTextResponse(_FOREIGN, 403)
        elif self._tokens.redeem(request.query_params.get("token", "")):
            headers = headers | {"Set-Cookie": f"{self._cookie}={self._secret}; Path=/; HttpOnly; SameSite=Strict"}
        elif not secrets.compare_digest(_digest(request.cookies.get(self._cookie, "")), _digest(self._secret)):
            app = PlainTextResponse(_NO_TOKEN, 401)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode(errors="replace")).digest()
