"""A machine's link to its team's server."""

import threading
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx
import msgspec
from msgspec.structs import replace

from betterdb.core import errors
from betterdb.core.errors import AccessError, InputError, OutageError
from betterdb.core.operations.base import Operation, RequestT
from betterdb.core.records import ProjectLocation
from betterdb.core.settings import without_password
from betterdb.core.times import zone_fields
from betterdb.host.files import write_atomically
from betterdb.host.home import Home
from betterdb.host.http import check_clear_text, http_client
from betterdb.service.team import choice

T = TypeVar("T")

_TIMEOUT_S = 60.0
_CONNECT_S = 3.0


class Link(msgspec.Struct, frozen=True):
    """What team.json holds."""

    url: str
    token: str
    allow_http: bool = False
    projects: tuple[ProjectLocation, ...] | None = None
    """Those that go to the team. None in a file of 0.1.0."""
    member: str = "first"
    """Stands for the server, team and person, and names their spool."""


class _Reply(msgspec.Struct):
    result: msgspec.Raw = msgspec.Raw()
    error: str | None = None
    kind: str = ""


class TeamClient:
    def __init__(self, home: Home, link: Link) -> None:
        try:
            parts = urlsplit(link.url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError(link.url)
            self._http = http_client(link.url, {"Authorization": f"Bearer {link.token}"})
            self._http.base_url = httpx.URL(link.url)
        except (ValueError, httpx.InvalidURL):
            raise InputError("The server's address or the token is not valid. Write https://host:port.") from None
        self.url = without_password(link.url)
        self.link = link
        self._home = home
        self._choosing = threading.Lock()

    @classmethod
    def saved(cls, home: Home) -> "TeamClient | None":
        file = home.path / "team.json"
        try:
            return cls(home, msgspec.json.decode(file.read_bytes(), type=Link)) if file.exists() else None
        except msgspec.DecodeError:
            raise InputError(f"{file} is damaged. Remove it, and run `betterdb connect` again.") from None

    @property
    def projects(self) -> tuple[ProjectLocation, ...]:
        return self.link.projects or ()

    def takes(self, location: ProjectLocation) -> bool:
        """Say whether a project goes to the team. A bare name comes to mean the first folder of that name."""
        with self._choosing:
            if (current := choice.with_new_remotes(self.projects, location)) != self.projects:
                self.choose(current)
            if any(choice.covers(each, location) for each in self.projects):
                return True
            named = [each for each in self.projects if choice.covers(each, ProjectLocation(name=location.name))]
            if bare := [each for each in named if not each.path]:
                self.choose(tuple(location if each in bare else each for each in self.projects))
            return bool(bare)

    def choose(self, projects: tuple[ProjectLocation, ...]) -> None:
        self.link = replace(self.link, projects=projects)
        self.save()

    def save(self) -> None:
        write_atomically(self._home.path / "team.json", msgspec.json.encode(self.link))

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
        try:
            check_clear_text(self.link.url, self.link.allow_http, "run `betterdb connect` with --allow-http")
        except InputError as error:
            raise AccessError(str(error)) from None
        fields: dict[str, Any] = msgspec.to_builtins(request) | ({"place": location} if location else {})
        fields |= zone_fields() | {"with_data": True}
        timeout = httpx.Timeout(timeout_s, connect=min(timeout_s, _CONNECT_S))
        try:
            response = self._http.post(f"v1/{name}", content=msgspec.json.encode(fields), timeout=timeout)
            if response.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE:
                raise InputError(f"The request is too large for the proxy at {self.url}. Raise its limit.")
            reply = msgspec.json.decode(response.content, type=_Reply)
            if reply.error is None:
                return msgspec.json.decode(reply.result, type=answer)
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            raise OutageError(
                f"The team's server at {self.url} did not answer ({type(error).__name__}). "
                "Check the network and the server; captured text waits on this machine."
            ) from error
        raise getattr(errors, reply.kind, errors.BetterDBError)(reply.error)
