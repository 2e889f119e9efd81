"""Turns, by id and in their conversation's order."""

from collections.abc import Iterator, Sequence

import msgspec

from betterdb.core import limits
from betterdb.core.records import ERASED, Record, Turn
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction, texts

_PAGE = 200
_decode = msgspec.json.Decoder(Turn).decode


class Shift(Record, frozen=True, array_like=True):
    """From the position `start` in a transcript on, its turns are stored `by` positions later."""

    start: int = 0
    by: int = 0


class Turns(StorePart):
    def get(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, Turn]:
        stored = self._database.get_many([keys.turn(id) for id in ids], transaction)
        return {id: _decode(raw) for id, raw in zip(ids, stored, strict=True) if raw}

    def put(self, transaction: Transaction, turns: Sequence[Turn]) -> None:
        for turn in turns:
            transaction.add("SET", keys.turn(turn.id), msgspec.json.encode(turn))
            score = turn.position + turn.step / (turn.step + 1) if turn.step else turn.position
            transaction.add("ZADD", keys.turns_of(turn.conversation), score, turn.id)
            if ERASED in turn.text and turn.fingerprint:
                transaction.add("HSET", keys.FINGERPRINTS, turn.fingerprint, turn.id)

    def erased_by_fingerprint(self, fingerprints: Sequence[str]) -> dict[str, Turn]:
        """Return the turns with erased text that have these fingerprints, by fingerprint."""
        ids = self._database.call("HMGET", keys.FINGERPRINTS, *fingerprints) if fingerprints else []
        return {turn.fingerprint: turn for turn in self.get(texts([id for id in ids if id])).values()}

    def between(self, conversation: str, first: int, last: int) -> list[Turn]:
        return self._load("ZRANGEBYSCORE", keys.turns_of(conversation), first, f"({last + 1}")

    def shift(self, conversation: str) -> Shift:
        raw = self._database.call("HGET", keys.SHIFTS, conversation)
        return msgspec.json.decode(raw, type=Shift) if raw else Shift()

    def set_shift(self, transaction: Transaction, conversation: str, shift: Shift) -> None:
        transaction.add("HSET", keys.SHIFTS, conversation, msgspec.json.encode(shift))

    def around(self, conversation: str, first: int, last: int) -> list[Turn]:
        """Return whole exchanges: those from `first` to `last`, the one before them and the one after them."""
        key = keys.turns_of(conversation)
        before = self._load("ZREVRANGEBYSCORE", key, f"({first}", "-inf", "LIMIT", 0, 1)
        turns = self.between(conversation, before[0].exchange if before else first, last + 2 * limits.EXCHANGE_TURNS)
        after = min((turn.exchange for turn in turns if turn.exchange > last), default=last)
        return [turn for turn in turns if turn.exchange <= after]

    def last(self, conversation: str, count: int) -> list[Turn]:
        return self._load("ZRANGE", keys.turns_of(conversation), -count, -1)

    def page(self, conversation: str, start: int, count: int) -> list[Turn]:
        return self._load("ZRANGE", keys.turns_of(conversation), start, start + count - 1)

    def count(self, conversation: str) -> int:
        return int(self._database.call("ZCARD", keys.turns_of(conversation)))

    def count_before(self, conversation: str, id: str) -> int:
        """Count the turns before this one."""
        return int(self._database.call("ZRANK", keys.turns_of(conversation), id) or 0)

    def all(self, conversation: str) -> Iterator[Turn]:
        start = 0
        while page := self.page(conversation, start, _PAGE):
            yield from page
            start += _PAGE

    def _load(self, *command: str | int) -> list[Turn]:
        return list(self.get(texts(self._database.call(*command))).values())
