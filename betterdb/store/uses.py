"""When memories were last used, until upkeep counts that."""

import contextlib
from collections.abc import Sequence

from betterdb.core.errors import OutageError
from betterdb.store import keys
from betterdb.store.database import Database, StorePart, Transaction


class Uses(StorePart):
    """Times of use are noted apart from the memories, so that reading one rewrites no record and no index."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._unwritten: dict[str, int] = {}

    def note(self, id: str, now_ms: int) -> None:
        """Note a use in this process, until `write_noted`: a search should not wait for the disk to count one."""
        self._unwritten[id] = now_ms

    def write_noted(self) -> None:
        """Write the uses that were noted. If Valkey is away or refuses writes, they wait."""
        if noted := self._unwritten.copy():
            with contextlib.suppress(OutageError):
                self._database.call("HSET", keys.USES, *(part for pair in noted.items() for part in pair))
                for id, _ in noted.items() & self._unwritten.copy().items():
                    self._unwritten.pop(id, None)

    def pending(self, transaction: Transaction | None = None) -> dict[str, int]:
        """Return when each was last used."""
        if transaction is None:
            self.write_noted()
        return {id: int(ms) for id, ms in sorted(self._database.get_hash(keys.USES, transaction).items())}

    def clear(self, transaction: Transaction, ids: Sequence[str]) -> None:
        transaction.add_for(("HDEL", keys.USES), ids)
