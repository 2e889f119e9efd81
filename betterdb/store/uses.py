"""When memories were last used, until upkeep counts that."""

from collections.abc import Sequence

from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction


class Uses(StorePart):
    """Times of use are noted apart from the memories, so that reading one rewrites no record and no index."""

    def note(self, id: str, now_ms: int) -> None:
        self._database.call("HSET", keys.USES, id, now_ms)

    def pending(self, transaction: Transaction | None = None) -> dict[str, int]:
        """Return when each was last used."""
        return {id: int(ms) for id, ms in sorted(self._database.get_hash(keys.USES, transaction).items())}

    def clear(self, transaction: Transaction, ids: Sequence[str]) -> None:
        transaction.add_for(("HDEL", keys.USES), ids)
