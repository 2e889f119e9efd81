"""Imports one conversation. Its passages are cut anew from its turns, and then take on what the export knew of them."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.backup.outcome import Added, Removals
from betterdb.backup.reading import ImportedMemory
from betterdb.backup.vectors import VectorImport
from betterdb.core.erased import erased_spans, is_erased, with_erasures_of
from betterdb.core.errors import InputError
from betterdb.core.notes import Notes
from betterdb.core.records import Memory, Turn
from betterdb.derive.items import EXTRACTOR, MODEL, replace_summary, summary_parts
from betterdb.ingest.storing import QUIET_MS, rewrite_turns, schedule_derivation, unforgotten
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store


class ConversationImport:
    def __init__(
        self, store: Store, offered: Conversation, vectors: VectorImport, added: Added, removals: Removals
    ) -> None:
        self.id = offered.pk
        self.notes: dict[str, Notes] = {}
        self._store = store
        self._offered = offered
        self._vectors = vectors
        self._added = added
        self._removals = removals
        self._derived: list[ImportedMemory] = []
        self._old_passages = set(store.memories.passage_ids(self.id))
        self._old_derived = {memory.id for memory in store.memories.derived(self.id)}
        self._has_grown = False
        # A conversation that only an import has written takes on the export's pins, tiers and scopes.
        self._is_new = store.catalog.conversation(self.id) is None or store.catalog.is_importing(self.id)
        # What the export derived may quote what was forgotten here. It counts only while this number stands.
        self._forgets: int | None = offered.forgets if self._is_new else 0

    def add_turns(self, turns: Sequence[Turn]) -> None:
        self._note_what_they_forgot(turns)
        new = self._store.transact(partial(self._add_turns, turns))
        offered = {turn.id: turn.text for turn in turns}
        if any(turn.text != offered[turn.id] for turn in new):
            self._forgets = None
        self._has_grown = self._has_grown or bool(new)
        self._added.turns += sum(not is_erased(turn) for turn in new if turn.role != "annotation")

    def add_memories(self, page: Sequence[ImportedMemory]) -> None:
        self._derived += (each for each in page if each.memory.kind != "passage")
        passages = [each for each in page if each.memory.kind == "passage"]
        self._store.transact(partial(self._restore_passages, passages))
        self._vectors.put(passages)

    def end(self, *, is_whole: bool) -> None:
        """Add what was derived from the conversation. `is_whole` says that no entry of the export was lost."""
        store = self._store
        store.transact(self._add_derived)
        self._added.memories |= set(store.memories.passage_ids(self.id)) - self._old_passages
        self._added.memories |= {each.memory.id for each in self._derived} - self._old_derived
        self._vectors.put(self._derived)
        if is_whole and self._is_new:
            store.transact(lambda transaction: store.catalog.set_importing(transaction, self.id, False))
        if not self._offered.project:
            self._removals.conversations.append(self.id)

    def _note_what_they_forgot(self, turns: Sequence[Turn]) -> None:
        offered = {turn.id: turn for turn in turns}
        for stored in self._store.turns.get(list(offered)).values():
            if with_erasures_of(stored, offered[stored.id], self._offered.owner).text != stored.text:
                # A fork's turns may be filed under another conversation here.
                self._removals.spans[stored.conversation] += erased_spans(stored, offered[stored.id])

    def _add_turns(self, turns: Sequence[Turn], transaction: Transaction) -> list[Turn]:
        store, offered = self._store, self._offered
        known = store.catalog.conversation(self.id, transaction)
        stored = store.turns.get([turn.id for turn in turns], transaction)
        unseen = {turn.id: turn for turn in turns if turn.id not in stored}
        new = unforgotten(store, transaction, list(unseen.values()), offered.owner)
        if known and known.forgets and not self._is_new:  # what was forgotten here may be in any of them
            new = [turn for turn in new if turn.role != "annotation" or is_erased(turn)]
        if not new:
            return []
        conversation = known or offered.model_copy()
        if known:
            known.revision += 1
            known.last_said_at_ms = max(known.last_said_at_ms, offered.last_said_at_ms)
        else:
            store.catalog.set_importing(transaction, self.id, True)
        if not conversation.project and not all(map(is_erased, new)):
            if not offered.project:
                raise InputError(f"their conversation, {self.id}, has no project")
            conversation.project, conversation.source = offered.project, offered.source
        store.catalog.save_conversation(transaction, conversation)
        rewrite_turns(store, transaction, conversation, new)
        if conversation.project:  # in case that the import ends before the summary comes
            schedule_derivation(store, transaction, conversation, store.clock() + QUIET_MS)
        return new

    def _restore_passages(self, page: Sequence[ImportedMemory], transaction: Transaction) -> None:
        settled = set() if self._is_new else self._old_passages
        offered = {each.memory.id: each.memory for each in page if each.memory.id not in settled}
        restored = [
            replace(theirs, project=ours.project, context=ours.context, exchange=ours.exchange)
            for id, ours in self._store.memories.get(list(offered), transaction).items()
            if ((theirs := offered[id]).conversation, theirs.text, theirs.spans) == (self.id, ours.text, ours.spans)
        ]
        self._store.memories.change(transaction, put=restored)

    def _add_derived(self, transaction: Transaction) -> None:
        store = self._store
        conversation = store.catalog.conversation(self.id, transaction)
        if conversation is None or not conversation.project:
            return
        if self._has_grown:
            schedule_derivation(store, transaction, conversation, store.clock())
        if conversation.forgets != self._forgets:
            return
        ids = [each.memory.id for each in self._derived]
        forgotten, stored = store.memories.markers(ids, transaction), store.memories.get(ids, transaction)
        offered = {
            each.memory.id: replace(each.memory, project=conversation.project, spans=())
            for each in self._derived
            if each.memory.id not in forgotten
        }
        parts = [memory for memory in offered.values() if memory.made_by.startswith((EXTRACTOR, MODEL))]
        others = [memory for memory in offered.values() if memory not in parts]
        new = [memory for memory in others if memory.id not in stored]
        store.memories.change(transaction, put=others if self._is_new else new)  # a worker may have been quicker
        ours = summary_parts(store, self.id)
        gain = _summary_quality(parts) - _summary_quality(ours)
        if parts and (gain >= 0 if self._is_new else gain > 0 and not any(part.pinned for part in ours)):
            replace_summary(store, transaction, conversation, parts)
        if self.notes and not store.sections.get(self.id):
            store.sections.replace(transaction, self.id, self.notes)


def _summary_quality(parts: Sequence[Memory]) -> int:
    """Rank a summary: 2 for a model's, 1 for a plain one, 0 for none."""
    return max((2 if part.made_by.startswith(MODEL) else 1 for part in parts), default=0)
