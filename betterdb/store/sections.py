"""A model's notes on each section of a conversation, kept so that a growing conversation is not read anew."""

from collections.abc import Mapping

import msgspec

from betterdb.core.notes import Notes
from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction


class Sections(StorePart):
    def get(self, conversation: str) -> dict[str, Notes]:
        saved = self._database.get_hash(keys.sections_of(conversation))
        return {digest: msgspec.json.decode(raw, type=Notes) for digest, raw in saved.items()}

    def replace(self, transaction: Transaction, conversation: str, notes: Mapping[str, Notes]) -> None:
        key = keys.sections_of(conversation)
        transaction.add("DEL", key)
        transaction.hset(key, {digest: msgspec.json.encode(value) for digest, value in notes.items()})
