"""The Python API."""

import os
from collections.abc import Iterable
from datetime import date
from pathlib import Path

from betterdb.core.kinds import Kind
from betterdb.core.operations.forget import FORGET, ForgetRequest
from betterdb.core.operations.ingest import INGEST, IngestRequest, IngestResult
from betterdb.core.operations.memories import REMEMBER, RememberRequest
from betterdb.core.operations.search import SEARCH, SearchRequest, SearchResult
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home

StrPath = str | os.PathLike[str]
Time = str | date
"""A date stands for its whole day in UTC, and a datetime with no zone counts as UTC."""


class MemoryStore:
    """The memories in a data folder: `home`, or else `BETTERDB_HOME`. The service is started when it is needed.

    `project` is a project's name or folder, and defaults to the project of the working folder.
    Methods raise `BetterDBError`.
    """

    def __init__(self, home: StrPath | None = None) -> None:
        folder = Home.from_environment() if home is None else Home.at(home)
        self._connection = Connection(folder, _warn)

    def ingest(
        self, paths: StrPath | Iterable[StrPath], *, project: StrPath | None = None, wait: bool = False
    ) -> IngestResult:
        """Read transcript files or folders. Return when their text is searchable, or with `wait`, embedded too."""
        named = [paths] if isinstance(paths, str | os.PathLike) else paths
        request = IngestRequest(folder=_here(), project=_name(project), paths=tuple(map(str, named)), wait=wait)
        return self._connection.call(INGEST, request)

    def search(
        self,
        query: str,
        *,
        project: StrPath | None = None,
        all_projects: bool = False,
        limit: int = 5,
        tags: Iterable[str] = (),
        kinds: Kind | Iterable[Kind] = (),
        since: Time | None = None,
        until: Time | None = None,
        branch: str | None = None,
        file: StrPath | None = None,
        client: str | None = None,
        as_of: Time | None = None,
        deep: bool = False,
        archived: bool = False,
        explain: bool = False,
    ) -> SearchResult:
        """Return the best hits first. The arguments are those of `betterdb search`."""
        request = SearchRequest(
            folder=_here(),
            project=_name(project),
            query=query,
            all_projects=all_projects,
            limit=limit,
            tags=_many(tags),
            kinds=(kinds,) if isinstance(kinds, str) else tuple(kinds),
            since=_text(since),
            until=_text(until),
            branch=branch,
            file=_text(file),
            client=client,
            as_of=_text(as_of),
            deep=deep,
            archived=archived,
            explain=explain,
        )
        return self._connection.call(SEARCH, request)

    def remember(
        self,
        text: str,
        *,
        kind: Kind = "decision",
        project: StrPath | None = None,
        tags: Iterable[str] = (),
        importance: float = 0.8,
    ) -> str:
        """Store one memory and return its id. It is durable and searchable on return."""
        request = RememberRequest(
            folder=_here(), project=_name(project), text=text, kind=kind, tags=_many(tags), importance=importance
        )
        return self._connection.call(REMEMBER, request).id

    def forget(self, ids: str | Iterable[str]) -> int:
        """Forget memories for good, and return how many there were."""
        request = ForgetRequest(ids=_many(ids), confirmed=True)
        return self._connection.call(FORGET, request).removed if request.ids else 0


def _here() -> str:
    return str(Path.cwd())


def _name(project: StrPath | None) -> str | None:
    return project if project is None or isinstance(project, str) else str(Path(project).absolute())


def _text(value: Time | StrPath | None) -> str | None:
    return None if value is None else value.isoformat() if isinstance(value, date) else os.fspath(value)


def _many(values: str | Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _warn(remark: str) -> None:
    import logging  # every command imports this module, and would start later

    logging.getLogger("betterdb").warning(remark)
