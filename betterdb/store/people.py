"""People, teams and their tokens. Only a token's hash is stored."""

import hashlib
import secrets

import msgspec
from redis_om import Field

from betterdb.core.ids import derive_id, owner_id
from betterdb.core.records import Record
from betterdb.core.times import Clock
from betterdb.store import keys
from betterdb.store.catalog import CatalogEntry, load_entries
from betterdb.store.database import Database, Transaction


class User(CatalogEntry, index=True):  # type: ignore[call-arg]
    """A person, or with no name, a team itself. The key is the owner id of their memories."""

    pk: str = Field(primary_key=True)
    name: str
    team: str

    class Meta:
        model_key_prefix = "user"


class Token(Record, frozen=True, kw_only=True):
    id: str
    owner: str
    """Empty for a token that opens only the metrics."""
    created_at_ms: int


class People:
    def __init__(self, database: Database, clock: Clock) -> None:
        self._database = database
        self._clock = clock

    def user(self, owner: str) -> User | None:
        return next(iter(load_entries(self._database, User, [owner])), None)

    def may_be_local(self, person: str, *, is_team_server: bool) -> bool:
        """Say whether a name stands for the local user. In a store with no team, the first that is pushed does."""
        known = self._database.call("GET", keys.LOCAL_PERSON)
        return bool(known.decode() == derive_id(person.casefold())) if known else not is_team_server

    def note_local(self, transaction: Transaction, person: str) -> None:
        transaction.add("SETNX", keys.LOCAL_PERSON, derive_id(person.casefold()))

    def add_token(self, team: str, person: str) -> tuple[Token, str]:
        """Return the record and the secret. The same names, in any case, are the same person."""
        secret = f"bdb_{secrets.token_hex(24)}"
        token = Token(id=_hash(secret)[:12], owner=owner_id(team, person) if team else "", created_at_ms=self._clock())

        def write(transaction: Transaction) -> None:
            if token.owner and self.user(token.owner) is None:
                User(pk=token.owner, name=person, team=team).save(transaction)
            transaction.add("HSET", keys.TOKENS, _hash(secret), msgspec.json.encode(token))

        self._database.transact(write)
        return token, secret

    def find_token(self, secret: str) -> Token | None:
        raw = self._database.call("HGET", keys.TOKENS, _hash(secret))
        return msgspec.json.decode(raw, type=Token) if raw else None

    def tokens(self) -> list[Token]:
        tokens = (msgspec.json.decode(raw, type=Token) for raw in self._database.call("HVALS", keys.TOKENS))
        return sorted(tokens, key=lambda token: token.created_at_ms)

    def revoke(self, id: str) -> bool:
        hashes = [each for each in self._database.call("HKEYS", keys.TOKENS) if each[:12] == id.encode()]
        return bool(hashes and self._database.call("HDEL", keys.TOKENS, *hashes))


def _hash(secret: str) -> str:
    """Hash a token. The secret is 192 random bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
