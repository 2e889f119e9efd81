"""Which conversations met an error, by the error's signature. It holds ids and counts, never text."""

from collections.abc import Mapping

import msgspec

from betterdb.core.records import Record
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction, texts


class Sighting(Record, frozen=True, array_like=True):
    times: int
    is_fixed: bool
    at_ms: int


class Sightings(StorePart):
    def of(self, signature: str, transaction: Transaction | None = None) -> dict[str, Sighting]:
        """Return an error's sightings by conversation, in every project."""
        found = self._database.get_hash(keys.sightings(signature), transaction)
        return {id: msgspec.json.decode(raw, type=Sighting) for id, raw in found.items()}

    def signatures(self, conversation: str) -> list[str]:
        return texts(self._database.call("SMEMBERS", keys.signatures_of(conversation)))

    def change(self, transaction: Transaction, conversation: str, changes: Mapping[str, Sighting | None]) -> None:
        """Set a conversation's sightings, by signature. None removes one."""
        for signature, sighting in changes.items():
            if sighting:
                transaction.hset(keys.sightings(signature), {conversation: msgspec.json.encode(sighting)})
            else:
                transaction.add("HDEL", keys.sightings(signature), conversation)
            transaction.add("SADD" if sighting else "SREM", keys.signatures_of(conversation), signature)
