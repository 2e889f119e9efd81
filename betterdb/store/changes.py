"""The change log that local indexes follow. It says which memories changed, never what they hold."""

from collections.abc import Iterable

import msgspec

from betterdb.core.records import Partition, Record
from betterdb.store import keys
from betterdb.store.database import BLOCK_S, StorePart, Transaction

_ENTRIES_KEPT = 20_000
_PAGE = 200


class Change(Record, frozen=True, array_like=True):
    id: str
    partition: Partition
    """Where it is, or where it was."""
    vector_only: bool = False


class ChangeLog(StorePart):
    def add(self, transaction: Transaction, changes: Iterable[Change]) -> None:
        entry = msgspec.json.encode(list(changes))
        transaction.add("XADD", keys.CHANGES, "MAXLEN", "~", _ENTRIES_KEPT, "*", "changes", entry)

    def head(self) -> str:
        """Return the position of the newest entry. An empty log is given one, so that there is a position."""
        while not (newest := self._database.call("XREVRANGE", keys.CHANGES, "+", "-", "COUNT", 1)):
            self._database.transact(lambda transaction: self.add(transaction, []))
        return str(newest[0][0].decode())

    def after(self, position: str) -> tuple[list[Change], str] | None:
        """Return the next changes and the new position, or None if the log was trimmed past it or replaced."""
        entries = self._database.call("XRANGE", keys.CHANGES, position, "+", "COUNT", _PAGE) if position else []
        if not entries or entries[0][0].decode() != position:
            return None
        lists = (msgspec.json.decode(fields[b"changes"], type=list[Change]) for _, fields in entries[1:])
        return [change for changes in lists for change in changes], entries[-1][0].decode()

    def wait(self, position: str) -> bool:
        """Wait a few seconds for an entry after `position`, and say whether there is one."""
        return bool(
            self._database.call("XREAD", "COUNT", 1, "BLOCK", BLOCK_S * 1000, "STREAMS", keys.CHANGES, position)
        )
