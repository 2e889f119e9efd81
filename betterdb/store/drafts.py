"""The drafts of conversations' cards, and which conversations share a session."""

import msgspec

from betterdb.core.cards import Draft
from betterdb.core.ids import derive_id
from betterdb.store import keys
from betterdb.store.catalog import Conversation, load_entries
from betterdb.store.database import StorePart, Transaction, texts

_decode = msgspec.json.Decoder(Draft).decode


class Drafts(StorePart):
    def get(self, conversation: str, transaction: Transaction | None = None) -> Draft | None:
        """Return the draft, unless a turn that it has settled was written since: see `bookmarks.py`."""
        if transaction:
            transaction.watch(keys.draft(conversation))
        raw, position = self._database.call_many(
            [("GET", keys.draft(conversation)), ("ZSCORE", keys.bookmarks(conversation), "card")]
        )
        return _decode(raw) if raw and position is not None else None

    def put(self, transaction: Transaction, conversation: Conversation, draft: Draft) -> None:
        transaction.add("SET", keys.draft(conversation.pk), msgspec.json.encode(draft))
        transaction.add("ZADD", keys.bookmarks(conversation.pk), draft.open_position, "card")
        if not conversation.is_subagent or draft.whole.edits or draft.whole.commits or draft.whole.references:
            transaction.add("SADD", _members_key(conversation, subagents=conversation.is_subagent), conversation.pk)

    def drop(self, transaction: Transaction, conversation: Conversation) -> None:
        transaction.add("DEL", keys.draft(conversation.pk))
        transaction.add("SREM", _members_key(conversation, subagents=conversation.is_subagent), conversation.pk)

    def of_session(
        self, transaction: Transaction, conversation: Conversation, *, subagents: bool
    ) -> list[tuple[Conversation, Draft]]:
        """Return the subagents, or the main conversations, that share this one's session and project."""
        key = _members_key(conversation, subagents=subagents)
        transaction.watch(key)
        members = load_entries(self._database, Conversation, sorted(texts(self._database.call("SMEMBERS", key))))
        members = [each for each in members if each.project == conversation.project]
        stored = self._database.get_many([keys.draft(each.pk) for each in members], transaction)
        return [(each, _decode(raw)) for each, raw in zip(members, stored, strict=True) if raw]


def _members_key(conversation: Conversation, *, subagents: bool) -> str:
    return keys.session_members(derive_id(conversation.owner, conversation.session_id), subagents=subagents)
