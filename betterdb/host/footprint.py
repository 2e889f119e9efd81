"""Keeps commands, the service and the workers quick to start, and small while they wait."""

import contextlib
import gc
import sys
from collections.abc import Iterator

_UNUSED_EXTRAS = ("rich", "opentelemetry")
"""What structlog, httpx and redis-py import if it is installed, for features that we do not use."""


@contextlib.contextmanager
def lean_imports(*also_unused: str) -> Iterator[None]:
    """Import without libraries' unused extras, and without the garbage collector, which would find nothing."""
    hidden = [name for name in (*_UNUSED_EXTRAS, *also_unused) if name not in sys.modules]
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]  # None makes an import fail
    gc.disable()
    try:
        yield
    finally:
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()


def release_memory() -> None:
    """Give freed memory back to the system. glibc keeps it otherwise, and other C libraries have no such call."""
    import ctypes  # commands import this module too

    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
