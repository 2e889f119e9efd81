"""Turns, by id and in their conversation's order."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import msgspec

from betterdb.core import limits
from betterdb.core.ids import derive_id
from betterdb.core.records import ERASED, LOCAL_OWNER, Record, Turn
from betterdb.store import keys
from betterdb.store.database import Argument, StorePart, Transaction, texts

_PAGE = 200
_decode = msgspec.json.Decoder(Turn).decode
_encode = msgspec.json.encode


class Shift(Record, frozen=True, array_like=True):
    """From the position `start` in a transcript on, its turns are stored `by` positions later."""

    start: int = 0
    by: int = 0


class Turns(StorePart):
    """Annotations are left out of every listing and count, unless a caller passes `annotations=True`.

    They then come in order, each after the turn whose position it shares, and do not count towards `start` or `count`.
    `annotations()` gives them alone. `get` and `around` always include them. A forgotten one has no `tool`.
    """

    def get(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, Turn]:
        stored = self._database.get_many([keys.turn(id) for id in ids], transaction)
        return {id: _decode(raw) for id, raw in zip(ids, stored, strict=True) if raw}

    def put(self, transaction: Transaction, turns: Sequence[Turn]) -> None:
        """Write turns, and remove the bookmarks that have passed them."""
        listings: defaultdict[str, list[Argument]] = defaultdict(list)
        earliest: dict[str, int] = {}
        for turn in turns:
            score = turn.position + turn.step / (turn.step + 1) if turn.step else turn.position
            listing = _annotations_of if turn.role == "annotation" else keys.turns_of
            listings[listing(turn.conversation)] += score, turn.id
            earliest[turn.conversation] = min(turn.position, earliest.get(turn.conversation, turn.position))
            if ERASED in turn.text and turn.fingerprint:
                transaction.add("HSET", keys.FINGERPRINTS, turn.fingerprint, turn.id)
        transaction.add_for(("MSET",), (part for turn in turns for part in (keys.turn(turn.id), _encode(turn))))
        for key, entries in listings.items():
            transaction.add("ZADD", key, *entries)
        for conversation, position in earliest.items():
            transaction.add("ZREMRANGEBYSCORE", keys.bookmarks(conversation), position, "+inf")

    def erased_by_fingerprint(self, fingerprints: Sequence[str]) -> dict[str, Turn]:
        """Return the turns with erased text that have these fingerprints, by fingerprint."""
        ids = self._database.call("HMGET", keys.FINGERPRINTS, *fingerprints) if fingerprints else []
        return {turn.fingerprint: turn for turn in self.get(texts([id for id in ids if id])).values()}

    def between(self, conversation: str, first: int, last: int, *, annotations: bool = False) -> list[Turn]:
        turns = self._load("ZRANGEBYSCORE", keys.turns_of(conversation), first, f"({last + 1}")
        return _merged(turns, self.annotations(conversation, first, last)) if annotations else turns

    def annotations(self, conversation: str, first: int = 0, last: int | None = None) -> list[Turn]:
        """Return the annotations at these positions, or all of them."""
        end = "+inf" if last is None else f"({last + 1}"
        return self._load("ZRANGEBYSCORE", _annotations_of(conversation), first, end)

    def note_sources(self, transaction: Transaction, conversation: str, sources: Iterable[str]) -> None:
        """Record that a conversation may repeat these others, as a fork does its original, or an agent its subagent."""
        for source in sources:
            transaction.add("SADD", f"{keys.turns_of(conversation)}:sources", source)
            transaction.add("SADD", f"{keys.turns_of(source)}:repeaters", conversation)

    def sources(self, conversation: str) -> set[str]:
        return set(texts(self._database.call("SMEMBERS", f"{keys.turns_of(conversation)}:sources")))

    def repeaters(self, conversation: str) -> set[str]:
        return set(texts(self._database.call("SMEMBERS", f"{keys.turns_of(conversation)}:repeaters")))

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
        turns = [turn for turn in turns if turn.exchange <= after]
        start = before[0].exchange if before else first
        return _merged(turns, self.annotations(conversation, start, max([last, *(turn.position for turn in turns)])))

    def last(self, conversation: str, count: int, *, annotations: bool = False) -> list[Turn]:
        turns = self._load("ZRANGE", keys.turns_of(conversation), -count, -1)
        return _merged(turns, self.annotations(conversation, turns[0].position)) if annotations and turns else turns

    def page(self, conversation: str, start: int, count: int, *, annotations: bool = False) -> list[Turn]:
        if not annotations:
            return self._load("ZRANGE", keys.turns_of(conversation), start, start + count - 1)
        turns = self.page(conversation, start, count + 1)
        if start and not turns:
            return []
        last = turns[count].position - 1 if len(turns) > count else None
        return _merged(turns[:count], self.annotations(conversation, turns[0].position if start else 0, last))

    def held(self, conversation: str, ids: Sequence[str]) -> set[str]:
        """Return those of these turns that the conversation has."""
        scores = self._database.call("ZMSCORE", keys.turns_of(conversation), *ids)
        return {id for id, score in zip(ids, scores, strict=True) if score is not None}

    def count(self, conversation: str) -> int:
        return int(self._database.call("ZCARD", keys.turns_of(conversation)))

    def all(self, conversation: str, *, annotations: bool = False) -> Iterator[Turn]:
        return self.since(conversation, 0, annotations=annotations)

    def since(self, conversation: str, position: int, *, annotations: bool = False) -> Iterator[Turn]:
        """Yield the turns from a position on."""
        first = self._database.call("ZCOUNT", keys.turns_of(conversation), "-inf", f"({position}") if position else 0
        for start in itertools.count(first, _PAGE):
            yield from (page := self.page(conversation, start, _PAGE, annotations=annotations))
            if len(page) < _PAGE:
                return

    def _load(self, *command: str | int) -> list[Turn]:
        return list(self.get(texts(self._database.call(*command))).values())


def main_conversation(client: str, session_id: str, owner: str) -> str:
    """Return the id of a session's own conversation, for a client that names the transcript after the session."""
    main = derive_id(client, session_id, session_id)
    return main if owner == LOCAL_OWNER else derive_id(owner, main)


def _annotations_of(conversation: str) -> str:
    return f"{keys.turns_of(conversation)}:annotations"


def _merged(turns: list[Turn], annotations: list[Turn]) -> list[Turn]:
    return sorted([*turns, *annotations], key=lambda turn: (turn.position, turn.step))
