"""Saving and changing memories."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.operations.base import InProject, Name, Request, Tags
from betterdb.core.records import Kind, Scope


class RememberRequest(InProject, frozen=True, kw_only=True):
    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)]
    kind: Kind = "decision"
    tags: Tags = ()
    importance: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.8
    scope: Scope = "personal"
    branch: str = ""
    commit: str = ""
    """These two are read from the folder, unless a connected machine has done that."""


class PinRequest(Request, frozen=True, kw_only=True):
    id: str
    reason: Name | None = None


class UpdateRequest(Request, frozen=True, kw_only=True):
    id: str
    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)]


class UpdateOrCloseRequest(Request, frozen=True, kw_only=True):
    """The `update_memory` tool: a correction, a closing, or both."""

    id: str
    text: Annotated[str, msgspec.Meta(max_length=limits.MEMORY_CHARS)] = ""
    close: bool = False
