"""A machine's link to its team's server."""

from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec

from betterdb.core import errors
from betterdb.core.errors import InputError, OutageError
from betterdb.core.operations import team
from betterdb.core.operations.base import Operation, RequestT
from betterdb.core.records import Batch, ProjectLocation
from betterdb.core.settings import without_password
from betterdb.host.files import write_atomically
from betterdb.host.home import Home
from betterdb.host.http import http_client

T = TypeVar("T")

_TIMEOUT_S = 60.0
_CONNECT_S = 3.0


class Address(msgspec.Struct, frozen=True):
    url: str
    token: str


class _Reply(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    error: str | None = None
    kind: str = ""


class TeamClient:
    def __init__(self, address: Address) -> None:
        try:
            parts = urlsplit(address.url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError(address.url)
            self._http = http_client(address.url, {"Authorization": f"Bearer {address.token}"})
            self._http.base_url = httpx.URL(address.url)
        except (ValueError, httpx.InvalidURL):
            raise InputError("The server's address or the token is not valid. Write https://host:port.") from None
        self.url = without_password(address.url)
        self._address = address

    @classmethod
    def saved(cls, home: Home) -> "TeamClient | None":
        file = home.path / "team.json"
        try:
            return cls(msgspec.json.decode(file.read_bytes(), type=Address)) if file.exists() else None
        except msgspec.DecodeError:
            raise InputError(f"{file} is damaged. Remove it, and run `betterdb connect` again.") from None

    def save(self, home: Home) -> None:
        write_atomically(home.path / "team.json", msgspec.json.encode(self._address))

    @staticmethod
    def remove(home: Home) -> None:
        (home.path / "team.json").unlink(missing_ok=True)

    def call(self, operation: Operation[RequestT, T], request: RequestT, **options: Any) -> T:
        """Run an operation on the server. The options are those of `post`."""
        return self.post(operation.name, request, operation.answer, **options)

    def post(
        self,
        name: str,
        request: object,
        answer: type[T],
        *,
        location: ProjectLocation | None = None,
        timeout_s: float = _TIMEOUT_S,
    ) -> T:
        fields: dict[str, Any] = msgspec.to_builtins(request) | ({"place": location} if location else {})
        timeout = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_S))
        try:
            response = self._http.post(f"v1/{name}", content=msgspec.json.encode(fields), timeout=timeout)
            reply = msgspec.json.decode(response.content, type=_Reply)
            if reply.error is None:
                return msgspec.json.decode(reply.result, type=answer)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise OutageError(
                f"The team's server at {self.url} did not answer ({type(error).__name__}). "
                "Check the network and the server; captured text waits on this machine."
            ) from error
        raise getattr(errors, reply.kind, errors.BetterDBError)(reply.error)

    def push(self, item: bytes, *, first: bool = False) -> None:
        """Whatever the server's reason to refuse, even a revoked token, the text is kept for later."""
        try:
            self.call(team.PUSH, team.PushRequest(batch=msgspec.json.decode(item, type=Batch)))
        except errors.BetterDBError as error:
            raise OutageError(str(error)) from error
