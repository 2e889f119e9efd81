"""What must hold after every step, and what must hold once the faults have stopped and the workers have caught up."""

from collections import Counter

import msgspec
import numpy as np

from betterdb.core.kinds import KINDS
from betterdb.core.records import Filters, Turn
from betterdb.store import keys
from betterdb.text.terms import terms
from betterdb.upkeep import repair
from tests.simulation.models import WORD, vector_of
from tests.support.pipeline import EVERYTHING, dump


def check_always(world):
    """Later work would mend some wrongs before the end, but not before a user had met them."""
    store = world.truth
    memories = store.memories.get([id for page in store.memories.all_ids() for id in page])
    projects = {project.pk for project in store.catalog.projects()}
    for memory in memories.values():
        assert not world.forgotten.intersection(WORD.findall(memory.text)), f"a {memory.kind} has a forgotten word"
        assert not world.paused.intersection(WORD.findall(memory.text)), f"a {memory.kind} has a paused word"
        assert not memory.basis or memories.keys() >= set(memory.passages), "a digest outlived its source"
        assert memory.project in projects, "a memory is in no project"
    for generation in store.vectors.generations().in_use if memories else ():
        for id, (_, vector) in store.vectors.get(generation, list(memories)).items():
            is_right = np.array_equal(vector, _right_vector(generation, memories[id]))
            assert is_right, "a vector is of another model or another text"


def check_words(world):
    store = world.truth
    raws = [raw for page in store.database.scan(keys.turn("")) for raw in store.database.get_many(page)]
    decoded = [msgspec.json.decode(raw, type=Turn) for raw in raws]
    turns = Counter(word for turn in decoded for word in WORD.findall(turn.text))
    dates = {word: turn.said_at_ms for turn in decoded for word in WORD.findall(turn.text) if word in world.said_at_ms}
    assert dates.items() <= world.said_at_ms.items(), "a turn has the time of its copy"
    memories = store.memories.newest(EVERYTHING, KINDS, 10_000)
    originals = [each for each in memories if not each.basis]
    saved = Counter(word for each in originals if not each.conversation for word in WORD.findall(each.text))
    quoted = Counter(word for each in memories if each.kind == "passage" for word in WORD.findall(each.text))
    stored = turns + saved

    assert not (lost := world.acknowledged - world.doubtful - set(stored)), f"lost: {sorted(lost)}"
    assert not (doubled := [word for word, count in stored.items() if count > 1]), f"doubled: {doubled}"
    assert quoted == turns, "the passages differ from the turns"
    back = (world.forgotten | world.paused) & set(WORD.findall(dump(store.database).decode()))
    assert not back, f"forgotten or paused, but back: {sorted(back)}"


def check_queues(world):
    store = world.truth
    left = [key for lane in store.backlogs for key in keys.backlog(lane) if store.database.call("EXISTS", key)]
    assert not left and not store.database.call("EXISTS", keys.INBOX, keys.ITEMS), f"work is left: {left}"
    state = store.vectors.generations()
    assert (state.next, state.retired) == (None, ()), "the migration never ended"


def check_vectors(world):
    store = world.truth
    live, memories = store.vectors.generations().live, store.memories.newest(EVERYTHING, KINDS, 10_000)
    assert {each.id for each in memories} == {id for page in store.memories.all_ids() for id in page}
    held = {key for page in store.database.scan(f"{keys.PREFIX}:vector:") for key in page}
    assert held == {keys.vector(live.number, each.id) for each in memories}, "vectors are missing or left over"
    vectors = store.vectors.get(live, [each.id for each in memories]) if memories else {}
    for memory in memories:
        assert vectors[memory.id][0] == msgspec.structs.astuple(memory.partition), "a vector is in the wrong partition"


def check_tiers(world):
    store = world.truth
    memories = {each.id: each for each in store.memories.newest(EVERYTHING, KINDS, 10_000)}
    assert {each.id for each in store.memories.pinned(EVERYTHING)} == {
        id for id, m in memories.items() if m.is_pinned_by_user
    }
    for memory in memories.values():
        assert not (memory.pinned and memory.archived), "a pinned memory is in the archive"
        assert memory.archived or not (memory.cold or memory.merged_into), "a hot memory is treated as archived"
    assert not list(repair.faults(store, EVERYTHING)), "upkeep would repair a sound store"


def check_indexes(world):
    indexes = world.process("service").indexes
    indexes.catch_up()
    store = world.truth
    memories = store.memories.newest(EVERYTHING, KINDS, 10_000)
    for project in {None, *(partition.project for partition in store.memories.partitions())}:
        visibility = msgspec.structs.replace(EVERYTHING, project=project)
        visible = [each for each in memories if visibility.includes(each.partition)]
        words = {word for each in visible for word in WORD.findall(each.text)} | world.acknowledged
        reader, asked = indexes.keywords.reader(visibility), [terms(word) for word in words]
        found = {id for each in asked for id in reader.search(each, reader.usages(each), Filters(), 1_000)}
        assert sorted(reader.ids(Filters(), 1_000)) == sorted(each.id for each in visible), (
            "the keyword index disagrees"
        )
        assert found == {each.id for each in visible if WORD.search(each.text)}, "keywords are out of date"
        if index := indexes.vectors:
            query = vector_of("query", index.generation.dim, "")
            cosines = index.nearest(query, visibility, 1_000)
            visible = [each for each in visible if not each.cold]
            assert set(cosines) == {each.id for each in visible}, "the vector index disagrees"
            assert all(abs(cosines[each.id] - _right_vector(index.generation, each) @ query) < 1e-4 for each in visible)


def _right_vector(generation, memory):
    return vector_of(generation.digest, generation.dim, memory.embedded_text)
