"""How far each kind of derivation has read a conversation, so that it reads only what follows.

A bookmark stands at the first turn of an exchange. Writing that turn or an earlier one removes it, whatever the
reason: a late message, an amended one, a rewind. The conversation is then read again from its start.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, get_args

from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction

Reader = Literal["card", "decisions", "mistakes"]


class Bookmark(NamedTuple):
    position: int
    notes: Mapping[str, bytes]
    """What its reader must remember of the turns before it."""


class Bookmarks(StorePart):
    """Whoever saves a bookmark must have watched the conversation's entry since before reading its turns."""

    def get(self, conversation: str, reader: Reader) -> Bookmark | None:
        position, notes = self._database.call_many(
            [("ZSCORE", keys.bookmarks(conversation), reader), ("HGETALL", keys.bookmark_notes(conversation, reader))]
        )
        return None if position is None else Bookmark(int(position), {name.decode(): notes[name] for name in notes})

    def save(
        self, transaction: Transaction, conversation: str, reader: Reader, new: Bookmark, old: Bookmark | None
    ) -> None:
        """Write what differs from the bookmark that was read."""
        key, known = keys.bookmark_notes(conversation, reader), old.notes if old else {}
        if old is None:
            transaction.add("DEL", key)
        transaction.add_for(("HDEL", key), sorted(known.keys() - new.notes.keys()))
        transaction.hset(key, {name: note for name, note in new.notes.items() if known.get(name) != note})
        transaction.add("ZADD", keys.bookmarks(conversation), new.position, reader)

    def leave_note(self, transaction: Transaction, conversations: Iterable[str], reader: Reader, name: str) -> None:
        """Leave an empty note for the reader of other conversations."""
        for conversation in conversations:
            transaction.hset(keys.bookmark_notes(conversation, reader), {name: b""})

    def drop(self, transaction: Transaction, conversation: str) -> None:
        """Remove a conversation's bookmarks with their notes, which may quote its turns."""
        notes = (keys.bookmark_notes(conversation, reader) for reader in get_args(Reader))
        transaction.add("DEL", keys.bookmarks(conversation), *notes)
