"""Indexing a repository's documents."""

from betterdb.core.operations.base import Answer, InProject, Operation
from betterdb.core.records import Record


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


class Document(Record, frozen=True, array_like=True):
    """One section of one file, redacted."""

    path: str
    line: int
    topic: str
    text: str


class DocumentsRequest(InProject, frozen=True, kw_only=True):
    """All the sections of some files, for a team's server to keep in place of those that it has of them."""

    documents: tuple[Document, ...] = ()
    under: str | None = None
    """A folder that was read whole. What the server has of its files is dropped, unless they are among `kept`."""
    kept: tuple[str, ...] = ()


INDEX = Operation("index", IndexRequest, Indexed)
DOCUMENTS = Operation("documents", DocumentsRequest, Indexed, team="server")
