"""Lets a long operation outlast a restart of Valkey."""

import contextlib
import time
from collections.abc import Callable
from typing import TypeVar

from betterdb.core.errors import StoreUnavailableError
from betterdb.service.context import Context

T = TypeVar("T")

_OUTAGE_S = 15
"""Longer than a restart of the embedded Valkey takes."""


def retry_on_outage(context: Context, action: Callable[[], T]) -> T:
    """Run the action again and again while Valkey is away, for a while."""
    deadline = time.monotonic() + _OUTAGE_S
    while time.monotonic() < deadline and not context.stopping.is_set():
        with contextlib.suppress(StoreUnavailableError):
            return action()
        time.sleep(0.2)
    return action()
