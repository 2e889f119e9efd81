"""Keeps the words of a private block out of its session's later items, which may lack the block.

Only salted hashes are stored. An item that holds a block was redacted from that message on when it was read, so the
block's stored hashes are not used on it: what was said openly before the block stays, and is known as a repeat.
"""

import secrets
from functools import partial
from typing import Literal

import msgspec
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.private_echoes import salted, without_salted_echoes
from betterdb.core.records import Record
from betterdb.ingest.items import PushedItem
from betterdb.store import keys
from betterdb.store.database import Transaction
from betterdb.store.store import Store


class _PrivateWords(Record, frozen=True):
    salt: str
    by_message: dict[str, list[str]]


def without_earlier_private_words(
    store: Store, transaction: Transaction, item: PushedItem, way_in: Literal["queue", "add"] = "queue"
) -> PushedItem:
    """Note an item's private words, and return it without those of its session's other items.

    `add` takes the blocks out before it pushes, so it keeps its hashes apart from those that the workers use.
    """
    meta = item.meta
    if not meta.session_id:
        return item
    names = (name.casefold() for name in (meta.team, meta.person, meta.project))
    key = keys.private_words(derive_id(way_in, *names, meta.session_id))
    [raw] = store.database.get_many([key], transaction)
    known = msgspec.json.decode(raw, type=_PrivateWords) if raw else _PrivateWords(secrets.token_hex(16), {})
    own = {derive_id(known.salt, id): salted(words, known.salt) for id, words in item.private_words.items()}
    if own.keys() - known.by_message.keys():
        transaction.add("SET", key, msgspec.json.encode(replace(known, by_message=known.by_message | own)))
    earlier = {word for id, words in known.by_message.items() if id not in own for word in words}
    return item.with_texts(partial(without_salted_echoes, keys=earlier, salt=known.salt)) if earlier else item
