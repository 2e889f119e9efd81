"""BetterDB Memory: long-term memory for coding agents. What this module exports is the whole Python API."""

import sys

if sys.platform == "win32":
    # An ImportError, so that a program can go on without us. If nothing catches it, it is shown with no traceback.
    _refusal = ImportError(
        "BetterDB Memory does not run on native Windows. Use WSL or a dev container: see docs/windows.md."
    )
    _show = sys.excepthook
    sys.excepthook = lambda *error: print(_refusal, file=sys.stderr) if error[1] is _refusal else _show(*error)
    raise _refusal

from betterdb.core.errors import BetterDBError
from betterdb.core.version import __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from betterdb.core.operations.hits import Hit
    from betterdb.core.operations.ingest import IngestResult
    from betterdb.core.operations.search import SearchResult
    from betterdb.core.operations.status import Status
    from betterdb.frontends.memory_store import MemoryStore

__all__ = ["BetterDBError", "Hit", "IngestResult", "MemoryStore", "SearchResult", "Status", "__version__"]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import the API at its first use: every command and worker imports this package, and needs none of it."""
        if name not in __all__:
            raise AttributeError(f"module 'betterdb' has no attribute {name!r}")
        from betterdb.core.operations.hits import Hit
        from betterdb.frontends import memory_store

        return Hit if name == "Hit" else getattr(memory_store, name)
