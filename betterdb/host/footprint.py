"""Keeps commands, the service and the workers quick to start, and small while they wait."""

import contextlib
import gc
import sys
from collections.abc import Iterator

_UNUSED_EXTRAS = ("rich", "opentelemetry")
"""What structlog, httpx and redis-py import if it is installed, for features that we do not use."""
_M_ARENA_MAX = -8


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


def use_one_heap() -> None:
    """Have all threads share glibc's main heap, the only one whose free end `release_memory` can give back."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def release_memory() -> None:
    """Give freed memory back to the system. glibc keeps it otherwise."""
    gc.collect()
    _call_glibc("malloc_trim", 0)


def _call_glibc(name: str, *arguments: int) -> None:
    """Call a function of the C library, unless that is another than glibc and lacks it."""
    import ctypes  # commands import this module too

    if function := getattr(ctypes.CDLL(None), name, None):
        function(*arguments)
