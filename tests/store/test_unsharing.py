"""Taking a memory back from the team takes all that repeats it."""

import pytest
from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.operations.team import ShareRequest
from betterdb.core.records import basis_of
from betterdb.memories.sharing import share
from betterdb.memories.versions import correct, versions_of
from betterdb.recall import reading


def shared(pipeline, text):
    memory = replace(pipeline.remember(text), scope="shared", author="Ada")
    put(pipeline.store, memory)
    return memory


def put(store, memory):
    store.transact(lambda transaction: store.memories.change(transaction, put=[memory]))


def test_sharing_with_no_team_is_refused(pipeline):
    with pytest.raises(InputError, match="no team"):
        share(pipeline.store, ShareRequest(ids=(pipeline.remember("Tea is at four").id,)), "local")

    assert [each.scope for each in pipeline.memories()] == ["personal"]


@pytest.mark.parametrize("named", range(3))
def test_undo_takes_every_version_twin_and_digest_and_nothing_else(pipeline, named):
    store = pipeline.store
    other, twin = shared(pipeline, "Invoices are in cents"), shared(pipeline, "Releases go out at noon")
    ids = [shared(pipeline, "We deploy on Fridays").id]
    for text in ("We deploy on Tuesdays", "We deploy on Mondays"):
        ids.append(correct(store, ids[-1], text, "local").id)
    put(store, replace(twin, archived=f"repeats {ids[0]}", merged_into=ids[0]))
    sources = store.memories.get([ids[-1], other.id])
    put(store, replace(other, id="d" * 16, kind="summary", passages=tuple(sources), basis=basis_of(sources.values())))
    assert sum(each.scope == "shared" for each in pipeline.memories()) == 6

    share(store, ShareRequest(ids=(ids[named],), shared=False), "local")

    assert [each.id for each in pipeline.memories() if each.scope == "shared"] == [other.id]
    assert [each.id for each in versions_of(store, ids[0], "local")] == ids


def test_a_hit_is_a_teammates_unless_its_owner_is_named_as_the_reader(pipeline):
    files = ("src/a.py", "/home/ada/diary.md", "~/notes.md", "../other/b.py")
    memory = replace(shared(pipeline, "We deploy on Fridays"), owner="ada", archived="repeats 12", uses=3, files=files)

    (unnamed,) = reading.hits(pipeline.store, [memory])
    with reading.read_by("ada"):
        (own,) = reading.hits(pipeline.store, [memory])

    assert (unnamed.archived, unnamed.uses, unnamed.files) == ("by its owner", 0, ("src/a.py",))
    assert (own.archived, own.uses, own.files) == ("repeats 12", 3, files)
