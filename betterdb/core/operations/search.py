"""Finding and reading memories."""

from typing import Annotated

import msgspec

from betterdb.core import limits
from betterdb.core.operations.base import Answer, InProject, Limit, Name, Tags
from betterdb.core.operations.hits import Hit
from betterdb.core.records import Kind


class SearchRequest(InProject, frozen=True, kw_only=True):
    query: Annotated[str, msgspec.Meta(max_length=limits.QUERY_CHARS)]
    all_projects: bool = False
    limit: Limit = 5
    tags: Tags = ()
    kinds: tuple[Kind, ...] = ()
    since: Name | None = None
    until: Name | None = None
    branch: Name | None = None
    file: Name | None = None
    client: Name | None = None
    as_of: Name | None = None
    deep: bool = False
    archived: bool = False
    related: bool = False
    explain: bool = False


class ListRequest(InProject, frozen=True, kw_only=True):
    all_projects: bool = False
    kind: Kind | None = None
    limit: Limit = 20


class SearchResult(Answer, frozen=True, kw_only=True):
    hits: list[Hit]
    notices: list[str]
    """What is degraded, in plain words."""


class Detail(Hit, frozen=True, kw_only=True):
    before: list[str]
    after: list[str]
    """The turns around a passage."""
    passages: tuple[str, ...]
    """The ids of the passages that a summary, or an item of one, rests on."""
