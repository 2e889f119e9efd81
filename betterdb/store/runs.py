"""Upkeep's own records: when each job was last due, and the log of its runs."""

import msgspec

from betterdb.core.operations.upkeep import UpkeepJob, UpkeepRun
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction

_RUNS_KEPT = 120
_decode = msgspec.json.Decoder(UpkeepRun).decode


class Runs(StorePart):
    def last_due(self, transaction: Transaction | None = None) -> dict[str, int]:
        return {job: int(ms) for job, ms in self._database.get_hash(keys.UPKEEP_TIMES, transaction).items()}

    def mark_due(self, transaction: Transaction, job: UpkeepJob, now_ms: int) -> None:
        transaction.hset(keys.UPKEEP_TIMES, {job: now_ms})

    def latest(self, owner: str, most: int) -> list[UpkeepRun]:
        return [_decode(raw) for raw in self._database.call("LRANGE", keys.runs(owner), 0, most - 1)]

    def get(self, owner: str, id: str, transaction: Transaction) -> UpkeepRun | None:
        transaction.watch(keys.runs(owner))
        return next((run for run in self.latest(owner, _RUNS_KEPT) if run.id == id), None)

    def save(self, transaction: Transaction, owner: str, run: UpkeepRun) -> None:
        key = keys.runs(owner)
        transaction.watch(key)
        ids = [each.id for each in self.latest(owner, _RUNS_KEPT)]
        if run.id in ids:
            transaction.add("LSET", key, ids.index(run.id), msgspec.json.encode(run))
        else:
            transaction.add("LPUSH", key, msgspec.json.encode(run))
            transaction.add("LTRIM", key, 0, _RUNS_KEPT - 1)
