"""What a reader knows of a transcript between reads, and what it counts during one."""

import msgspec

from betterdb.clients.formats import TranscriptState
from betterdb.core.records import Origin
from betterdb.ingest.annotating import AnnotationState
from betterdb.ingest.lineage import CopyRun
from betterdb.ingest.removals import Removals


class ReadCursor(msgspec.Struct, kw_only=True):
    """Everything needed to go on reading a transcript. It holds no talk."""

    state: TranscriptState = msgspec.field(name="heading")
    version: int = 0
    """That of the reader which began at the file's start."""
    client: str = ""
    origin: Origin | None = None
    stamp: tuple[int, int] = (0, 0)
    """The source's stamp when it was last read to its end."""
    offset: int = 0
    seam: str = ""
    """A digest of the bytes before the offset, to notice a file that was replaced."""
    position: int = 0
    step: int = 0
    exchange: int = 0
    exchange_chars: int = 0
    said_at_ms: int = 0
    first_turn: str = ""
    last_turn: str = ""
    has_ended: bool = False
    sent: list[str] = []
    """For a file that is read whole each time: a digest of each turn, so that only changes are passed on."""
    private_keys: set[str] = set()
    """Hashes of what was said in private so far, here or in an ancestor."""
    copy_run: CopyRun | None = None
    is_traced: bool = False
    """Its lineage has heard of every turn from the first on."""
    annotations: AnnotationState = msgspec.field(default_factory=AnnotationState)
    removals: Removals = msgspec.field(default_factory=Removals)


class ReadCounts(msgspec.Struct):
    """What could not be kept as it was."""

    skipped_lines: int = 0
    shortened: int = 0
    bad_times: int = 0
    first_skip: str = ""
    """Where the first skipped line is, and why it was skipped."""
    bad_bytes: int = 0
    """Bytes that are not UTF-8, and were read as U+FFFD."""
    first_bad_bytes: str = ""
    """The line and file of the first."""
