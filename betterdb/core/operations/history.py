"""How a memory, or an entity, changed over time."""

from betterdb.core.operations.base import Answer, ById, InProject, Limit, Name, Operation
from betterdb.core.operations.hits import Hit


class AboutRequest(InProject, frozen=True, kw_only=True):
    name: Name
    all_projects: bool = False
    limit: Limit = 30


class LinkInfo(Answer, frozen=True, kw_only=True):
    later: str
    relation: str
    earlier: str


class History(Answer, frozen=True, kw_only=True):
    memories: list[Hit]
    """In the order they were said."""
    links: list[LinkInfo]


class EntityInfo(Answer, frozen=True, kw_only=True):
    type: str
    name: str


class Story(Answer, frozen=True, kw_only=True):
    type: str | None
    """None for a name that is known only as a word."""
    memories: list[Hit]
    """In the order they were said."""
    related: list[EntityInfo]


HISTORY = Operation("history", ById, History, team="forwarded", in_viewer=True)
ABOUT = Operation("about", AboutRequest, Story, team="forwarded", in_viewer=True)
