"""Waiting for something that gives no signal when it happens."""

import time
from collections.abc import Callable


def wait_until(condition: Callable[[], object], timeout_s: float, *, interval_s: float = 0.02) -> bool:
    """Poll `condition` until it is true or the time is up, and return whether it came true."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval_s)
    return True
