"""Memories. `change` is the one way to write them, and keeps lists, vectors, backlogs and indexes in step."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import msgspec

from betterdb.core.kinds import KINDS, Kind
from betterdb.core.records import BY_REQUEST, Memory, Partition, Visibility, basis_of
from betterdb.core.times import Clock
from betterdb.store import keys
from betterdb.store.backlog import FIRST, Backlog
from betterdb.store.changes import Change, ChangeLog
from betterdb.store.database import Argument, Database, Transaction, texts
from betterdb.store.graph import Graph
from betterdb.store.unlinking import unlinked
from betterdb.store.vectors import Vectors

_PAGE = 500
_DECODER = msgspec.json.Decoder(Memory)
_ARCHIVED_BY_AGE = "unused for "
_BY_PATTERNS = "guard/"
_Stored = dict[str, Memory]
"""The memories that a write touches, by id, as they are stored before it."""


class Memories:
    def __init__(
        self,
        database: Database,
        changes: ChangeLog,
        vectors: Vectors,
        graph: Graph,
        backlogs: Mapping[str, Backlog],
        clock: Clock,
    ) -> None:
        self._database = database
        self._changes = changes
        self._vectors = vectors
        self._graph = graph
        self._to_embed, self._to_reembed = backlogs["embed"], backlogs["reembed"]
        self._to_link = backlogs["link"]
        self._clock = clock

    def get(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, Memory]:
        """Return those that exist, in the order asked for."""
        stored = self._database.get_many([keys.memory(id) for id in ids], transaction)
        return {id: _decode(raw) for id, raw in zip(ids, stored, strict=True) if raw}

    def change(
        self, transaction: Transaction, *, put: Sequence[Memory] = (), remove: Sequence[str] = (), urgent: bool = False
    ) -> None:
        """Upsert and remove. One that is put again keeps its state. Name a memory at most once in a transaction."""
        before = self.get([*(memory.id for memory in put), *remove], transaction)
        kept = [_keep_state(new, before.get(new.id) or _forerunner(new, before)) for new in put]
        self._write(transaction, before, kept, remove, urgent)

    def forget(self, transaction: Transaction, *, put: Sequence[Memory] = (), remove: Sequence[str] = ()) -> None:
        """Remove memories, and write what is left of others as it is. What any of them replaced stays replaced."""
        before = self.get([*(memory.id for memory in put), *remove], transaction)
        self._write(transaction, before, put, remove, False, forgets=True)

    def update_state(self, transaction: Transaction, memories: Sequence[Memory]) -> None:
        """Write memories that were read in this transaction, with their new pins, tiers and uses."""
        self._write(transaction, self.get([memory.id for memory in memories], transaction), memories, (), False)

    def _write(
        self,
        transaction: Transaction,
        before: _Stored,
        put: Sequence[Memory],
        remove: Sequence[str],
        urgent: bool,
        *,
        forgets: bool = False,
    ) -> None:
        """Store `put` and delete `remove`, with all that follows for digests, links, lists and vectors."""
        put = [memory for memory in put if memory != before.get(memory.id)]
        gone = [id for id in remove if id in before]
        outdated = self._outdated_digests(transaction, before, put, gone)
        before, gone = before | outdated, list(dict.fromkeys((*gone, *outdated)))
        put = self._without_stale_digests(transaction, before, [memory for memory in put if memory.id not in outdated])
        if not put and not gone:
            return
        lost_links = unlinked(before, put, gone, partial(self._as_written, transaction), forgets=forgets)
        before = before | self.get([id for id in lost_links if id not in before], transaction)
        put = list(({memory.id: memory for memory in put} | lost_links).values())
        self._to_link.add(transaction, lost_links, self._clock())
        self._schedule_linking(transaction, before, put, gone)
        self._replace_records(transaction, before, put, gone)
        self._update_vectors(transaction, before, put, gone, urgent)

    def _replace_records(self, transaction: Transaction, before: _Stored, put: list[Memory], gone: list[str]) -> None:
        """Swap the old records and list entries for the new, and tell the indexes."""
        old = [before[id] for id in (*(memory.id for memory in put), *gone) if id in before]
        transaction.add_for(("DEL",), map(keys.memory, gone))
        _write_records(transaction, old, put)
        self._changes.add(transaction, dict.fromkeys(Change(memory.id, memory.partition) for memory in (*old, *put)))

    def _update_vectors(
        self, transaction: Transaction, before: _Stored, put: list[Memory], gone: list[str], urgent: bool
    ) -> None:
        """Drop the vectors of what is gone or reworded, move those that stay, and have new text embedded."""
        kept = {m.id: m for m in put if m.id in before and before[m.id].embedded_text == m.embedded_text}
        moved = [m for m in kept.values() if m.partition != before[m.id].partition or m.cold != before[m.id].cold]
        reworded = [memory.id for memory in put if memory.id not in kept]
        generations = self._vectors.generations(transaction)
        for generation in generations.in_use:
            self._vectors.remove(transaction, generation, [id for id in (*gone, *reworded) if id in before])
            for memory in moved:
                self._vectors.move(transaction, generation, memory)
        for backlog in (self._to_embed, self._to_reembed) if generations.next else (self._to_embed,):
            backlog.cancel(transaction, gone)
            backlog.add(transaction, reworded, FIRST if urgent else self._clock())

    def _schedule_linking(self, transaction: Transaction, before: _Stored, put: list[Memory], gone: list[str]) -> None:
        """Drop outdated edges from the graph, and add to the backlog of the lane that links."""
        retold = [m.id for m in put if m.id not in before or _link_inputs(m) != _link_inputs(before[m.id])]
        self._graph.remove(transaction, [id for id in (*gone, *retold) if id in before])
        self._to_link.add(transaction, retold, self._clock())
        self._to_link.cancel(transaction, gone)

    def _as_written(self, transaction: Transaction, ids: list[str]) -> list[Memory]:
        """Return memories as this transaction leaves them so far, or a link's other end could come back to life."""
        if not ids:
            return []
        found = self.get(ids, transaction)
        wanted = {keys.memory(id): id for id in ids}
        for command in transaction.commands:
            match command:
                case ("DEL", *deleted):
                    found = {id: memory for id, memory in found.items() if keys.memory(id) not in deleted}
                case ("SET", str(key), bytes(raw)) if key in wanted:
                    found[wanted[key]] = _decode(raw)
        return list(found.values())

    def _outdated_digests(
        self, transaction: Transaction, before: _Stored, put: Sequence[Memory], gone: Sequence[str]
    ) -> dict[str, Memory]:
        """Return the digests of the memories that this write removes, rewords, replaces or hides: they go with it."""
        changed = [new.id for new in put if new.id in before and not _only_grows(before[new.id], new)]
        sets = [keys.digests_of(id) for id in (*gone, *changed)]
        transaction.watch(*sets)
        return self.get(sorted(texts(self._database.call("SUNION", *sets))), transaction) if sets else {}

    def digests_of(self, ids: Sequence[str]) -> dict[str, Memory]:
        """Return the digests that draw on these memories."""
        return self.get(sorted(texts(self._database.call("SUNION", *map(keys.digests_of, ids))))) if ids else {}

    def _without_stale_digests(self, transaction: Transaction, before: _Stored, put: Sequence[Memory]) -> list[Memory]:
        """Leave out a new digest whose sources have changed since it was made, as in an older export."""
        new = {memory.id: memory.passages for memory in put if memory.basis and memory.id not in before}
        sources = self.get([id for ids in new.values() for id in ids], transaction) | {each.id: each for each in put}
        return [
            memory
            for memory in put
            if memory.id not in new or memory.basis == basis_of(sources[id] for id in memory.passages if id in sources)
        ]

    def missing_from_lists(self, memories: Sequence[Memory]) -> list[str]:
        """Return the ids of the memories that a list, or the set of partitions, lacks."""
        reads = [("ZSCORE", keys.partition(each.partition, each.kind), each.id) for each in memories]
        listed, partitions = self._database.call_many(reads), set(self.partitions())
        owners = {Visibility(project=each.project, owner=each.owner) for each in memories if each.is_pinned_by_user}
        pinned = {each.id for visibility in owners for each in self.pinned(visibility)}
        return [
            each.id
            for each, score in zip(memories, listed, strict=True)
            if score is None or each.partition not in partitions or (each.is_pinned_by_user and each.id not in pinned)
        ]

    def add_to_lists(self, transaction: Transaction, memory: Memory) -> None:
        _write_records(transaction, [], [memory])
        self._changes.add(transaction, [Change(memory.id, memory.partition)])

    def remove_from_lists(self, transaction: Transaction, partition: Partition, id: str) -> None:
        """Take the id of a memory that does not exist off a partition's lists."""
        for kind in KINDS:
            transaction.add("ZREM", keys.partition(partition, kind), id)
        transaction.add("SREM", keys.pinned(partition), id)
        self._changes.add(transaction, [Change(id, partition)])

    def mark_forgotten(self, transaction: Transaction, ids: Sequence[str], *, forgotten: bool = True) -> None:
        """Set or lift the markers that keep these ids from being derived or imported again."""
        if forgotten:
            self.put_markers(transaction, dict.fromkeys(ids, self._clock()))
        else:
            transaction.add_for(("HDEL", keys.FORGOTTEN), ids)

    def put_markers(self, transaction: Transaction, markers: Mapping[str, int]) -> None:
        transaction.hset(keys.FORGOTTEN, markers)

    def markers(self, ids: Sequence[str], transaction: Transaction | None = None) -> dict[str, int]:
        """Return when each of those that are forgotten was forgotten."""
        if transaction:
            transaction.watch(keys.FORGOTTEN)
        times = self._database.call("HMGET", keys.FORGOTTEN, *ids) if ids else []
        return {id: int(ms) for id, ms in zip(ids, times, strict=True) if ms}

    def every_marker(self) -> dict[str, int]:
        return {id: int(ms) for id, ms in sorted(self._database.get_hash(keys.FORGOTTEN).items())}

    def forgotten(self, ids: Sequence[str]) -> set[str]:
        return set(self.markers(ids))

    def is_empty(self, transaction: Transaction, project: str) -> bool:
        """Say whether nobody has a memory in the project."""
        transaction.watch(keys.PARTITIONS)
        lists = [keys.partition(each, kind) for each in self.partitions() if each.project == project for kind in KINDS]
        transaction.watch(*lists)
        return not lists or not self._database.call("EXISTS", *lists)

    def passage_ids(self, conversation: str, first: float = float("-inf"), last: float = float("inf")) -> list[str]:
        """Return the passages of the exchanges from `first` to `last`."""
        return texts(self._database.call("ZRANGEBYSCORE", keys.passages_of(conversation), first, last))

    def derived(self, conversation: str, transaction: Transaction | None = None, *, all: bool = True) -> list[Memory]:
        """Return a conversation's memories that are not passages.

        Without `all`, it may leave out the decisions and mistakes that patterns found, of which a long one has many.
        """
        key = keys.derived_from(conversation)
        if transaction:
            transaction.watch(key)
        ids = self._database.call("ZRANGEBYSCORE", key, "-inf", "+inf" if all else 0)
        return list(self.get(texts(ids), transaction).values())

    def replaced(self, conversation: str) -> list[Memory]:
        return list(self.get(texts(self._database.call("SMEMBERS", keys.replaced_in(conversation)))).values())

    def partitions(self, visibility: Visibility | None = None) -> list[Partition]:
        members = self._database.call("SMEMBERS", keys.PARTITIONS)
        partitions = (msgspec.json.decode(member, type=Partition) for member in sorted(members))
        return [partition for partition in partitions if visibility is None or visibility.includes(partition)]

    def total(self, owner: str | None = None) -> int:
        """Count the memories that the owner may see, or else all in the store, whoever's they are."""
        return sum(self.counts(None if owner is None else Visibility(project=None, owner=owner)).values())

    def counts(self, visibility: Visibility | None) -> dict[str, int]:
        """Count memories by project."""
        lists = [(partition, kind) for partition in self.partitions(visibility) for kind in KINDS]
        sizes = self._database.call_many([("ZCARD", keys.partition(*pair)) for pair in lists])
        counts: dict[str, int] = {}
        for (partition, _), size in zip(lists, sizes, strict=True):
            counts[partition.project] = counts.get(partition.project, 0) + size
        return counts

    def newest(
        self, visibility: Visibility, kinds: Sequence[Kind], most: int, *, only_shared: bool = False
    ) -> list[Memory]:
        partitions = [each for each in self.partitions(visibility) if each.scope == "shared" or not only_shared]
        lists = [keys.partition(partition, kind) for partition in partitions for kind in kinds]
        replies = self._database.call_many([("ZREVRANGE", key, 0, most - 1, "WITHSCORES") for key in lists])
        pairs = ((float(ms), id) for reply in replies for id, ms in zip(reply[::2], reply[1::2], strict=True))
        return list(self.get([id.decode() for _, id in heapq.nlargest(most, pairs)]).values())

    def pinned(self, visibility: Visibility, transaction: Transaction | None = None) -> list[Memory]:
        """Return the pinned memories, the most important and then the latest first."""
        sets = [keys.pinned(partition) for partition in self.partitions(visibility)]
        if transaction:
            transaction.watch(*sets)
        pinned = self.get(texts(self._database.call("SUNION", *sets))).values() if sets else ()
        return sorted(pinned, key=lambda memory: (-memory.importance, -memory.created_at_ms, memory.id))

    def ids(self, partition: Partition, kinds: Sequence[Kind] = KINDS) -> Iterator[list[str]]:
        """Yield pages of ids. All that stay in the partition meanwhile are included, and some may be repeated."""
        for kind in kinds:
            for pairs in self._database.scan_pages(("ZSCAN", keys.partition(partition, kind)), "COUNT", _PAGE):
                yield [id.decode() for id, _ in pairs]

    def all_ids(self) -> Iterator[list[str]]:
        """Yield pages of every memory's id, even of one that changes its partition meanwhile."""
        return self._database.scan_ids(keys.memory(""))


def _write_records(transaction: Transaction, old: Sequence[Memory], new: Sequence[Memory]) -> None:
    """Write the new records and list them. Of the old ones' entries in lists, remove those that do not stay."""
    entries = dict(entry for memory in new for entry in _list_entries(memory))
    arguments: defaultdict[tuple[str, str], list[Argument]] = defaultdict(list)
    for (key, id), score in (entry for memory in old for entry in _list_entries(memory)):
        if (key, id) not in entries:
            arguments["SREM" if score is None else "ZREM", key].append(id)
    for (key, id), score in entries.items():
        arguments["SADD" if score is None else "ZADD", key] += (id,) if score is None else (score, id)
    for memory in new:
        transaction.add("SET", keys.memory(memory.id), msgspec.json.encode(memory))
    transaction.add_for(("SADD", keys.PARTITIONS), dict.fromkeys(msgspec.json.encode(each.partition) for each in new))
    for start, rest in arguments.items():
        transaction.add(*start, *rest)


def _list_entries(memory: Memory) -> Iterator[tuple[tuple[str, str], int | None]]:
    """Yield the key of each list that holds a memory with its id, and its score there, or None for a plain set."""
    yield (keys.partition(memory.partition, memory.kind), memory.id), memory.created_at_ms
    yield from (((key, memory.id), None) for key in _sets_holding(memory))
    if memory.conversation:
        yield (_conversation_key(memory), memory.id), _conversation_score(memory)


def _decode(raw: bytes) -> Memory:
    """Read a stored memory. 0.1.0 archived by age what was saved on purpose, and that does not count."""
    memory = _DECODER.decode(raw)
    if not memory.made_by and memory.archived.startswith(_ARCHIVED_BY_AGE):
        return msgspec.structs.replace(memory, archived="")
    return memory


def _forerunner(new: Memory, before: _Stored) -> Memory | None:
    """Return the pinned or archived passage that held a new passage's first words before its exchange was cut again."""
    for start in new.spans[:1]:
        for old in before.values():
            is_chosen = old.pinned or old.archived == BY_REQUEST
            if is_chosen and any(
                each.turn == start.turn and each.start <= start.start < each.end for each in old.spans
            ):
                return msgspec.structs.replace(old, links=())
    return None


def _conversation_key(memory: Memory) -> str:
    return (keys.passages_of if memory.kind == "passage" else keys.derived_from)(memory.conversation)


def _conversation_score(memory: Memory) -> int:
    return memory.exchange if memory.kind == "passage" else int(memory.made_by.startswith(_BY_PATTERNS))


def _link_inputs(memory: Memory) -> object:
    """What its edges in the graph, and its links, are made from."""
    return memory.text, memory.partition, memory.created_at_ms, memory.files, memory.renamed, memory.entities


def _sets_holding(memory: Memory) -> Iterator[str]:
    if memory.basis:
        yield from map(keys.digests_of, memory.passages)
    if memory.is_pinned_by_user:
        yield keys.pinned(memory.partition)
    if memory.conversation and memory.replaced_by:
        yield keys.replaced_in(memory.conversation)


def _only_grows(old: Memory, new: Memory) -> bool:
    is_overtaken = new.replaced_by and not old.replaced_by
    return new.text.startswith(old.text) and (new.owner, new.scope) == (old.owner, old.scope) and not is_overtaken


def _keep_state(memory: Memory, old: Memory | None) -> Memory:
    """Carry `old`'s state (pin, links, uses) over to `memory`. What is said anew leaves the archive."""
    if old is None:
        return memory
    pinned = memory.pinned or old.pinned
    # Only the words that were shared stay shared: a passage that has grown since is personal again.
    chosen = old if not memory.author and memory.text == old.text else memory
    is_held_back = memory.conversation and old.archived == BY_REQUEST  # deriving it again is not saying it anew
    is_moved = memory.pinned or memory.archived or (memory.created_at_ms > old.created_at_ms and not is_held_back)
    tier = memory if is_moved and not old.pinned else old
    # These quote its words or files, so they last no longer than those.
    is_same = (memory.text, memory.files, memory.commit) == (old.text, old.files, old.commit)
    return msgspec.structs.replace(
        memory,
        links=tuple({link.id: link for link in (*memory.links, *old.links)}.values()),
        entities=memory.entities or (old.entities if memory.text == old.text else ()),
        stale=old.stale if is_same else (),
        renamed=old.renamed if is_same else (),
        stored_at_ms=min(old.stored_at_ms, memory.stored_at_ms),
        scope=chosen.scope,
        context=memory.context if chosen.scope == "personal" else "",  # it quotes turns that were not shared
        author=chosen.author,
        pinned=pinned,
        archived=tier.archived,
        merged_into=tier.merged_into,
        cold=tier.cold,
        uses=max(memory.uses, old.uses),
        used_at_ms=max(memory.used_at_ms, old.used_at_ms),
    )
