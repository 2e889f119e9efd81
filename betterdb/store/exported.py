"""Which memories a team's server has exported to each member. A forget marker has no owner: this says whose it is."""

from collections.abc import Sequence

from betterdb.store import keys
from betterdb.store.database import StorePart, texts


class ExportedIds(StorePart):
    def add(self, owner: str, ids: Sequence[str]) -> None:
        if ids:
            self._database.call("SADD", _key(owner), *ids)

    def of(self, owner: str) -> list[str]:
        return sorted(texts(self._database.call("SMEMBERS", _key(owner))))


def _key(owner: str) -> str:
    return f"{keys.PREFIX}:exported:{owner}"
