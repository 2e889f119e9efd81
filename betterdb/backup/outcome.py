"""What an import has added, and what it would remove because the source has forgotten it."""

from collections import defaultdict
from collections.abc import Collection

from betterdb.core.batching import batched
from betterdb.core.erased import is_erased
from betterdb.core.ids import derive_id
from betterdb.core.operations.backup import Loss
from betterdb.core.records import ERASED, Memory, Span
from betterdb.core.strings import one_line
from betterdb.memories.forget.annotations import with_annotations
from betterdb.memories.forget.erasing import erase, erase_memories
from betterdb.memories.forget.selecting import Target, targets_of
from betterdb.store.store import Store

_PAGE = 500


class Added:
    def __init__(self, store: Store) -> None:
        self.turns = 0
        self.memories: set[str] = set()
        """The ids of the memories that were offered and not here before. The store may have turned some down."""
        self._store = store

    def count_memories(self) -> int:
        return len(_stored(self._store, self.memories))


class Removals:
    def __init__(self, store: Store) -> None:
        self.markers: dict[str, int] = {}
        """The source's markers for memories that are here."""
        self.spans: defaultdict[str, list[Span]] = defaultdict(list)
        """Text that is here and erased in the source, by conversation."""
        self.conversations: list[str] = []
        """Those that the source has forgotten whole."""
        self._store = store

    def describe(self) -> Loss | None:
        """List what `carry_out` would remove, if anything."""
        spans = self._all_spans()
        memories = self._memories_at_stake(spans)
        if not memories and not spans:
            return None
        quoted = {span.turn for memory in memories for span in memory.spans}
        turns = {span.turn for each in spans.values() for span in each}
        unquoted = self._store.turns.get(sorted(turns - quoted)).values()
        return Loss(
            id=derive_id(*sorted(self.markers), *(span for each in self.spans.values() for span in each)),
            summary=f"The export has forgotten what is still here. Memories: {len(memories)}, turns: {len(turns)}.",
            items=[
                *(f"{each.id}  {each.kind}  {one_line(each.text, 100)}" for each in memories),
                *(f"{each.id}  turn  {one_line(each.text.replace(ERASED, ''), 100)}" for each in unquoted),
            ],
        )

    def carry_out(self) -> tuple[int, int]:
        """Forget it all, and return how many memories went, and how many turns lost text."""
        store, spans = self._store, self._all_spans()
        before = self._memories_at_stake(spans)
        erase_memories(store, _stored(store, self.markers))
        store.transact(lambda transaction: store.memories.put_markers(transaction, self.markers))
        for target in with_annotations(store, [Target(id, [], erased) for id, erased in self.spans.items()]):
            erase(store, target)
        for id in self.conversations:
            here = store.catalog.conversation(id)
            if here and here.project and all(map(is_erased, store.turns.all(id))):
                erase(store, Target(id, [], is_whole=True))
        left = {each.id: each.text for each in _stored(store, [each.id for each in before])}
        turns = {span.turn for each in spans.values() for span in each}
        return sum(left.get(each.id) != each.text for each in before), len(turns)

    def _all_spans(self) -> dict[str, list[Span]]:
        """Return the erased text together with the text that goes with the marked memories."""
        spans = {conversation: list(each) for conversation, each in self.spans.items()}
        for target in targets_of(self._store, _stored(self._store, self.markers)):
            if target.spans:
                spans.setdefault(target.conversation, []).extend(target.spans)
        return spans

    def _memories_at_stake(self, spans: dict[str, list[Span]]) -> list[Memory]:
        """Return the marked memories, the passages that quote the spans, and what is derived from their turns."""
        store = self._store
        found = _stored(store, self.markers)
        for conversation, erased in spans.items():
            by_turn: defaultdict[str, list[Span]] = defaultdict(list)
            for span in erased:
                by_turn[span.turn].append(span)
            found += (
                passage
                for passage in _stored(store, store.memories.passage_ids(conversation))
                if any(a.start <= b.end and b.start <= a.end for a in passage.spans for b in by_turn[a.turn])
            )
            found += store.memories.derived(conversation)
        return list({memory.id: memory for memory in found}.values())


def _stored(store: Store, ids: Collection[str]) -> list[Memory]:
    return [memory for page in batched(ids, _PAGE) for memory in store.memories.get(page).values()]
