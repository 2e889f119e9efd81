"""What all operations are made of. A request's constraints are the API's input checks."""

from typing import Annotated, Any, Generic, Literal, TypeVar

import msgspec

from betterdb.core import limits

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NAME_CHARS)]
PathOrName = Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]
QueryText = Annotated[str, msgspec.Meta(max_length=limits.QUERY_CHARS)]
Tags = Annotated[tuple[Name, ...], msgspec.Meta(max_length=limits.TAGS)]
Limit = Annotated[int, msgspec.Meta(ge=1, le=limits.HITS)]


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """Also the request of an operation that takes no arguments."""


class Caller(msgspec.Struct, frozen=True, kw_only=True):
    """The agent behind a request. It is never sent to a team's server."""

    folder: str
    session_id: str = ""
    is_off: bool = False
    """BETTERDB_OFF is set for it."""


class InProject(Request, frozen=True, kw_only=True):
    folder: str
    """The caller's working folder, whose project is the default."""
    project: PathOrName | None = None
    """A project's name, id or folder."""
    caller: Caller | None = None


class ById(Request, frozen=True, kw_only=True):
    id: str
    caller: Caller | None = None


class Latest(Request, frozen=True, kw_only=True):
    limit: Limit = 20


class Answer(msgspec.Struct, frozen=True):
    """Frozen data that is sent as JSON."""


class ToolAnswer(Answer, frozen=True):
    """What an MCP tool answers: text for a model, and what it tells of as data for a program.

    A route gives the text alone, unless the request has `with_data`.
    """

    text: str
    data: dict[str, Any] = {}

    def with_part(self, other: "ToolAnswer") -> "ToolAnswer":
        """Add another store's answer. Lists and counts are added up; of other values the first stays."""
        data = other.data | self.data
        for name in self.data.keys() & other.data.keys():
            if type(data[name]) in (list, int):
                data[name] = data[name] + other.data[name]
        return ToolAnswer("\n\n".join(dict.fromkeys((self.text, other.text))), data)


class Progress(Answer, frozen=True, kw_only=True):
    step: str
    done: int
    total: int


RequestT = TypeVar("RequestT", bound=Request)
AnswerT = TypeVar("AnswerT")


class Operation(msgspec.Struct, Generic[RequestT, AnswerT], frozen=True):
    """One row of the table of operations. Its route is POST /v1/NAME."""

    name: str
    request: type[RequestT]
    answer: type[AnswerT]
    team: Literal["here", "forwarded", "server"] = "here"
    """While connected to a team it runs here, or is forwarded for chosen projects; or only a team's server has it.

    The server runs the last two sorts for any member, so they must show and change nothing of other people's.
    """
    in_viewer: bool = False
    """The page may call it. It must not read or write a file of the caller's choice."""
    needs_store: bool = True
