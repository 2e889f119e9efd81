"""Waits on Valkey for signals and for items in the inbox, in threads that wake a process's loops."""

import threading
import time
from collections.abc import Callable, Iterable

from betterdb.host.activity import Activity
from betterdb.host.events import OutageLog
from betterdb.store import keys
from betterdb.store.database import BLOCK_S, Database
from betterdb.store.inbox import Inbox

_RETRY_S = 0.25


class Listener:
    """Notes activity at each signal, and again and again while Valkey is away. It also logs that outage.

    After a signal it calls `pause`, which lasts while the loops would not heed another. None is missed meanwhile.
    """

    def __init__(self, database: Database, activity: Activity, pause: Callable[[], object]) -> None:
        self._database = database
        self._activity = activity
        self._pause = pause
        self.outage = OutageLog("valkey")
        self._is_stopped = False

    def stop(self) -> None:
        """Stop listening, so that a Valkey that is then shut down is not logged as an outage."""
        self._is_stopped = True

    def follow(self, names: Iterable[str]) -> None:
        """Listen for these signals from now on."""
        seen: dict[str, str] = {}
        streams = [keys.signal(name) for name in names]

        def wait(block_s: float) -> bool:
            positions, block_ms = [seen.pop(stream, "0") for stream in streams], round(block_s * 1000)
            reply = self._database.call("XREAD", "BLOCK", block_ms, "STREAMS", *streams, *positions) or []
            # Not reached in an outage, after which another store may answer: all are then read from their start.
            seen.update(zip(streams, positions, strict=True))
            seen.update((stream.decode(), entries[-1][0].decode()) for stream, entries in reply)
            return bool(reply)

        self._start(wait, "signals")

    def follow_inbox(self, inbox: Inbox, is_wanted: threading.Event | None = None) -> None:
        """Note activity for as long as the inbox holds an item. Its producers give no signal."""

        def wait(block_s: float) -> bool:
            if is_wanted and not is_wanted.is_set():
                self.outage.succeeded()
                is_wanted.wait()
            return bool(inbox) or inbox.wait(block_s)

        self._start(wait, "inbox")

    def _start(self, wait: Callable[[float], bool], name: str) -> None:
        threading.Thread(target=self._listen, args=(wait,), name=name, daemon=True).start()

    def _listen(self, wait: Callable[[float], bool]) -> None:
        has_failed = False
        while not self._is_stopped:
            try:
                has_news = wait(_RETRY_S if has_failed else BLOCK_S) or has_failed
                has_failed = False
                self.outage.succeeded()
            except Exception as error:  # whatever it is, the loops must go on, if only by polling
                if self._is_stopped:
                    return
                has_news = has_failed = True
                self.outage.failed(error)
            if has_news:
                self._activity.note()
                if has_failed:
                    time.sleep(_RETRY_S)
                else:
                    self._pause()
