"""What all operations are made of. A request's constraints are the API's input checks."""

from typing import Annotated

import msgspec

from betterdb.core import limits

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=limits.NAME_CHARS)]
Tags = Annotated[tuple[Name, ...], msgspec.Meta(max_length=limits.TAGS)]
Limit = Annotated[int, msgspec.Meta(ge=1, le=limits.HITS)]


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """Also the request of an operation that takes no arguments."""


class InProject(Request, frozen=True, kw_only=True):
    folder: str
    """The caller's working folder, whose project is the default."""
    project: Annotated[str, msgspec.Meta(min_length=1, max_length=4096)] | None = None
    """A project's name, id or folder."""


class ById(Request, frozen=True, kw_only=True):
    id: str


class Latest(Request, frozen=True, kw_only=True):
    limit: Limit = 20


class Answer(msgspec.Struct, frozen=True):
    """Frozen data that is sent as JSON."""


class Progress(Answer, frozen=True, kw_only=True):
    step: str
    done: int
    total: int
