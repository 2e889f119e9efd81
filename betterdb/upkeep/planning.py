"""Works out what a run would do in one partition, and changes nothing. A preview and a run share this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from betterdb.core.kinds import FACT_KINDS, KINDS, Kind
from betterdb.core.operations.upkeep import Action, UpkeepJob, UpkeepStep
from betterdb.core.records import Memory, Partition
from betterdb.store.store import Store
from betterdb.upkeep import digests, use
from betterdb.upkeep.duplicates import find_duplicates


@dataclass(frozen=True)
class Move:
    action: Action
    after: Memory
    read: tuple[Memory, ...] = ()
    """The move is void if one of these has changed since."""


@dataclass
class Planner:
    """Plans one run, partition by partition."""

    store: Store
    jobs: Sequence[UpkeepJob]

    def plan(self, partition: Partition) -> list[Move]:
        moves: list[Move] = []
        used = self.store.uses.pending()
        if "nightly" in self.jobs:
            moves += self._merges(partition, used)
            moves += self._reindexed(partition, {move.after.id for move in moves})
        if "weekly" in self.jobs:
            moves += self._digests(partition, {move.after.id: move.after for move in moves})
            spared = {*used, *(each.id for move in moves for each in move.read)}
            for memory in self._idlest(partition, use.is_due_for_archive, spared):
                after = replace(memory, archived=f"unused for {use.ARCHIVE_DAYS} days")
                moves.append(Move(Action("archive", memory.id), after, (memory,)))
        if "monthly" in self.jobs:
            for memory in self._idlest(partition, use.is_due_for_unindexing, set(used)):
                moves.append(Move(Action("unindex", memory.id), replace(memory, cold=True), (memory,)))
        return moves

    def _merges(self, partition: Partition, used: dict[str, int]) -> Iterator[Move]:
        facts = self._read(partition, FACT_KINDS, lambda each: not each.archived)
        for kept, twins in find_duplicates(self.store, facts):
            for twin in (each for each in twins if each.id not in used):
                after = replace(twin, archived=f"repeats {kept.id}", merged_into=kept.id)
                yield Move(Action("merge", twin.id, (kept.id,)), after, (twin, kept))

    def _reindexed(self, partition: Partition, merged: set[str]) -> Iterator[Move]:
        """Bring back into the vector index what was saved on purpose, and 0.1.0 moved out by age."""
        for memory in self._read(partition, KINDS, lambda each: each.cold and not each.made_by):
            if memory.id not in merged:
                yield Move(Action("promote", memory.id), replace(memory, cold=False), (memory,))

    def _digests(self, partition: Partition, merged: dict[str, Memory]) -> Iterator[Move]:
        read = self._read(partition, KINDS, lambda each: not each.spans or digests.may_state_a_habit(each))
        memories = [merged.get(each.id, each) for each in read]
        stored = {each.id for each in memories}
        finders: dict[UpkeepStep, Callable[[Store, Sequence[Memory]], Iterator[Memory]]] = {
            "distil": digests.find_knowledge,
            "summarize": digests.find_topics,
        }
        for step, find in finders.items():
            for digest in find(self.store, memories):
                if digest.id not in stored and not self.store.memories.forgotten([digest.id]):
                    yield Move(Action(step, digest.id, digest.passages), digest)

    def _idlest(self, partition: Partition, is_due: Callable[[Memory, int], bool], spared: set[str]) -> list[Memory]:
        """Return the memories that are due: the least important first, and of those the longest idle."""
        now_ms = self.store.clock()
        due = self._read(partition, KINDS, lambda each: each.id not in spared and is_due(each, now_ms))
        return sorted(due, key=lambda each: (each.importance, use.idle_since_ms(each), each.created_at_ms, each.id))

    def _read(self, partition: Partition, kinds: Sequence[Kind], is_wanted: Callable[[Memory], bool]) -> list[Memory]:
        return list({each.id: each for each in self._scan(partition, kinds) if is_wanted(each)}.values())

    def _scan(self, partition: Partition, kinds: Sequence[Kind]) -> Iterator[Memory]:
        for ids in self.store.memories.ids(partition, kinds):
            yield from (each for each in self.store.memories.get(ids).values() if each.partition == partition)
