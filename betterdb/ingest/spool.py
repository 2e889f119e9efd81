"""Holds redacted batches on disk while Valkey is away."""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from betterdb.core.errors import OutageError
from betterdb.core.records import Batch
from betterdb.host.files import write_atomically

Push = Callable[[bytes, bool], None]
"""Hands an item to the queue, at its head if so asked."""


class Spool:
    def __init__(self, folder: Path, push: Push) -> None:
        self._folder = folder
        self._push = push

    def __len__(self) -> int:
        return len(self._files())

    def send(self, batch: Batch) -> None:
        """Make the batch durable: in the queue if Valkey takes it, and here if not."""
        item = msgspec.json.encode(batch)
        if not self._files():  # otherwise Valkey is known to be away, and need not be waited for again
            with contextlib.suppress(OutageError):
                return self._push(item, batch.live)
        return write_atomically(self._folder / f"{time.time_ns()}.json", item)

    def drain(self) -> None:
        for file in self._files():
            try:
                self._push(file.read_bytes(), False)
            except FileNotFoundError:
                continue  # forgotten meanwhile
            file.unlink(missing_ok=True)

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob("*.json"))
