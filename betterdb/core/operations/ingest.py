"""Reading transcripts, and clients' own memory files."""

from typing import Annotated

import msgspec

from betterdb.core.kinds import Kind
from betterdb.core.operations.base import Answer, InProject, Name, Operation, Request
from betterdb.core.operations.conversations import ConversationCard
from betterdb.core.records import Id, Ms, ProjectLocation, Record

FILE_FACTS_AT_ONCE = 100


class IngestRequest(InProject, frozen=True, kw_only=True):
    paths: tuple[str, ...]
    wait: bool = False
    client_folders: dict[str, str] = {}
    """The clients whose own memory files are to be taken in, each with its folder."""


class IngestResult(Answer, frozen=True, kw_only=True):
    files: int
    turns: int
    """Those that were not stored before."""
    skipped_lines: int
    shortened: int
    """Turns of which only the start and the end were kept."""
    errors: list[str]
    """Files that could not be read, and text that could not be stored."""
    notices: list[str]
    projects: dict[str, int] = {}
    """How many conversations were read for each project. Empty if nothing was new."""
    latest: list[ConversationCard] = []
    memory_files: int = 0
    facts: int = 0
    """Those from memory files that were not stored before."""


class FileFact(Record, frozen=True, kw_only=True):
    """A redacted fact from a client's memory file."""

    key: Id
    """A digest of its client, project and words."""
    follows: Annotated[tuple[Id, ...], msgspec.Meta(max_length=100)] = ()
    """The keys of what stood in its place before the file was edited."""
    client: Name
    location: ProjectLocation
    kind: Kind
    text: Annotated[str, msgspec.Meta(min_length=1, max_length=4_000)]
    said_at_ms: Ms
    session_id: Annotated[str, msgspec.Meta(max_length=200)] = ""
    is_whole_file: bool = False


class FileFactsRequest(Request, frozen=True, kw_only=True):
    facts: Annotated[tuple[FileFact, ...], msgspec.Meta(max_length=FILE_FACTS_AT_ONCE)] = ()
    gone: Annotated[tuple[Id, ...], msgspec.Meta(max_length=FILE_FACTS_AT_ONCE)] = ()


INGEST = Operation("ingest", IngestRequest, IngestResult, team="here")
FILE_FACTS = Operation("file_facts", FileFactsRequest, int, team="server")
