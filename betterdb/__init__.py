"""BetterDB Memory: long-term memory for coding agents. What this module exports is the whole Python API."""

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.ingest import IngestResult
from betterdb.core.operations.search import SearchResult
from betterdb.core.operations.status import Status
from betterdb.core.version import __version__
from betterdb.frontends.memory_store import MemoryStore

__all__ = ["BetterDBError", "Hit", "IngestResult", "MemoryStore", "SearchResult", "Status", "__version__"]
