"""Signals that there is new work, so that no process has to poll for it.

A signal is the one entry of a stream, written in the transaction that makes the work. Unlike a published message it
reaches a listener that was busy or away, and needs no rights to channels.
"""

from betterdb.store import keys
from betterdb.store.database import Command

PURGES = "purges"
"""The one signal that is not named after a lane."""


def signal(name: str) -> Command:
    """Return the command that wakes the listeners of `name`."""
    return ("XADD", keys.signal(name), "MAXLEN", 1, "*", "", "")
