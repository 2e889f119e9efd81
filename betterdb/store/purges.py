"""Counts the writes after which forgotten text may linger on a disk. Each service purges up to these counts."""

from betterdb.core.records import Record
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction
from betterdb.store.signals import PURGES, signal


class PurgeMark(Record, frozen=True):
    forgets: int = 0
    repeats: int = 0
    """Times that forgotten text was sent again. It was not stored or indexed, but it passed through Valkey."""


class Purges(StorePart):
    def after_forget(self, transaction: Transaction) -> None:
        transaction.add("HINCRBY", keys.PURGES, "forgets", 1)
        transaction.add(*signal(PURGES))

    def after_repeat(self, transaction: Transaction) -> None:
        transaction.add("HINCRBY", keys.PURGES, "repeats", 1)
        transaction.add(*signal(PURGES))

    def mark(self) -> PurgeMark:
        forgets, repeats = self._database.call("HMGET", keys.PURGES, "forgets", "repeats")
        return PurgeMark(int(forgets or 0), int(repeats or 0))
