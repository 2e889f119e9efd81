"""Finding and reading memories."""

from betterdb.core.kinds import Kind
from betterdb.core.operations.base import (
    Answer,
    ById,
    InProject,
    Limit,
    Name,
    Operation,
    QueryText,
    Request,
    Tags,
    ToolAnswer,
)
from betterdb.core.operations.conversations import PageRequest
from betterdb.core.operations.hits import Hit, Listing


class SearchRequest(InProject, frozen=True, kw_only=True):
    query: QueryText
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
    since: Name | None = None
    until: Name | None = None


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


SEARCH = Operation("search", SearchRequest, SearchResult, team="forwarded", in_viewer=True)
SHOW = Operation("show", ById, Detail, team="forwarded")
LIST = Operation("list", ListRequest, Listing, team="forwarded")
SEARCH_CONTEXT = Operation("tools/search_context", SearchRequest, ToolAnswer, team="forwarded")
LIST_OPEN_THREADS = Operation("tools/list_open_threads", InProject, ToolAnswer, team="forwarded")
GET_MEMORY = Operation("tools/get_memory", PageRequest, ToolAnswer, team="forwarded")
PERSONAL_SUMMARY = Operation("tools/personal_summary", Request, str, team="forwarded")
SHARED_SUMMARY = Operation("tools/shared_summary", Request, str, team="forwarded")
