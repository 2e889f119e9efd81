"""The Python API."""

import logging
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import msgspec

from betterdb.core.errors import InputError
from betterdb.core.kinds import Kind
from betterdb.core.messages import encode_with_private_words
from betterdb.core.operations.base import AnswerT, Operation, Request
from betterdb.core.operations.forget import FORGET, ForgetRequest
from betterdb.core.operations.ingest import INGEST, IngestResult
from betterdb.core.operations.memories import REMEMBER
from betterdb.core.operations.programs import ADD, CONTEXT
from betterdb.core.operations.search import SEARCH, SearchResult
from betterdb.core.operations.status import STATUS, Status
from betterdb.frontends.caller import agent_caller
from betterdb.frontends.connection import Connection
from betterdb.frontends.requests import build_request
from betterdb.host.home import Home

StrPath = str | os.PathLike[str]
Time = str | date
"""A date stands for its whole day in your time zone. A datetime with no zone counts as UTC."""


class MemoryStore:
    """The memories in a data folder: `home`, or else `BETTERDB_HOME`. The service is started when it is needed.

    `project` is a project's name or folder, and defaults to the project of the working folder.
    Methods raise `BetterDBError`.
    """

    def __init__(self, home: StrPath | None = None) -> None:
        self._connection = Connection(Home.from_environment() if home is None else Home.at(home), _warn)

    def ingest(
        self, paths: StrPath | Iterable[StrPath], *, project: StrPath | None = None, wait: bool = False
    ) -> IngestResult:
        """Read transcript files or folders. Return when their text is searchable, or with `wait`, embedded too."""
        named = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self._call(INGEST, locals(), paths=[str(path) for path in named])

    def add(self, messages: Iterable[object], *, session_id: str, project: StrPath | None = None) -> bool:
        """Redact and keep a conversation's messages, as the OpenAI and Anthropic APIs write them.

        Send the new ones, or the whole list again. Return whether they can be searched already.
        """
        listed = [messages] if isinstance(messages, Mapping | str) or hasattr(messages, "model_dump") else messages
        meta = {"session": _session(session_id)}
        raw, private_words = encode_with_private_words(list(listed) if isinstance(listed, Iterable) else listed, meta)
        item, is_off = msgspec.json.decode(raw), agent_caller("/").is_off
        added = self._call(ADD, {"project": project}, item=item, is_off=is_off, private_words=private_words)
        for notice in added.notices:
            _warn(notice)
        return added.is_stored

    def context(self, prompt: str, *, session_id: str, project: StrPath | None = None, tools: bool = True) -> str:
        """Return the text that the hooks would inject before this prompt, which is often none.

        A session's first call also gets the brief. Nothing comes twice, so keep the text in the conversation.
        If your model lacks BetterDB's MCP tools, `tools=False` leaves out the lines that name them.
        """
        return self._call(CONTEXT, locals(), prompt=prompt or "", session_id=_session(session_id)).text

    def status(self) -> Status:
        """Return counts and health, as `betterdb status --json` does. `problems` is empty while all is well."""
        return self._connection.call(STATUS, Request())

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
        return self._call(SEARCH, locals(), tags=_many(tags), kinds=_many(kinds))

    def remember(
        self,
        text: str,
        *,
        kind: Kind = "decision",
        project: StrPath | None = None,
        tags: Iterable[str] = (),
        importance: float = 0.8,
        everywhere: bool = False,
        replaces: str | Iterable[str] = (),
    ) -> str:
        """Store one memory and return its id. It is durable and searchable on return."""
        return self._call(REMEMBER, locals(), tags=_many(tags), replaces=_many(replaces)).id

    def forget(self, ids: str | Iterable[str]) -> int:
        """Forget memories for good, and return how many of those named there were."""
        request = ForgetRequest(ids=_many(ids), confirmed=True)
        return len(set(request.ids)) - len(self._connection.call(FORGET, request).missing) if request.ids else 0

    def _call(self, operation: Operation[Any, AnswerT], arguments: dict[str, Any], **fields: object) -> AnswerT:
        """Call the service with a method's arguments. Dates and paths are sent as text."""
        if isinstance(project := arguments["project"], os.PathLike):
            fields["project"] = str(Path(project).absolute())
        plain = {name: _as_text(value) for name, value in arguments.items()}
        return self._connection.call(operation, build_request(operation, plain, **fields))


def _session(id: object) -> str:
    if id is None or not str(id).strip():
        raise InputError("The session_id is empty. Give each conversation one of its own, such as a UUID.")
    return str(id)


def _as_text(value: object) -> object:
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or UTC).isoformat()
    if isinstance(value, date):
        return value.isoformat()
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _many(values: str | Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)


def _warn(remark: str) -> None:
    logging.getLogger("betterdb").warning(remark)
