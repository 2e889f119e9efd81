"""Reading transcripts."""

from betterdb.core.operations.base import Answer, InProject, Operation
from betterdb.core.operations.conversations import ConversationCard


class IngestRequest(InProject, frozen=True, kw_only=True):
    paths: tuple[str, ...]
    wait: bool = False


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


INGEST = Operation("ingest", IngestRequest, IngestResult, team="here")
