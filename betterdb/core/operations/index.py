"""Indexing a repository's documents."""

from betterdb.core.operations.base import Answer, InProject, Operation


class IndexRequest(InProject, frozen=True, kw_only=True):
    path: str
    remote: str = ""
    """Set if `path` is a passing clone of this repository."""


class Indexed(Answer, frozen=True, kw_only=True):
    projects: list[str]
    files: int
    added: int
    unchanged: int
    removed: int
    notices: list[str]


INDEX = Operation("index", IndexRequest, Indexed)
