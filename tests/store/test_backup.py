"""Export and import between two stores."""

import io
import json
from collections import Counter

import msgspec
import pytest

from betterdb.backup.exporting import export_entries
from betterdb.backup.importing import Import
from betterdb.backup.reading import read_export
from betterdb.backup.typescript import read_typescript
from betterdb.core.errors import InputError
from betterdb.core.records import ProjectLocation
from betterdb.ingest.storing import store_next
from betterdb.memories.forget.erasing import drop_project_if_empty, erase_memories
from betterdb.memories.remembering import remember
from betterdb.memories.tiers import pin
from betterdb.store import keys
from betterdb.store.database import Database
from tests.support.forgetting import forget_where, holds
from tests.support.models import WordEmbedder
from tests.support.pipeline import Pipeline
from tests.support.transcripts import append, plain, user, worth_exporting
from tests.support.typescript import typescript_store

AWS_KEY = "AKIA" + "Q7" * 8


@pytest.fixture
def other(database, tmp_path):
    """A second store, in another database of the same server."""
    return Pipeline(Database(f"{database.url}?db=1"), tmp_path / "other")


@pytest.fixture
def transcript(tmp_path):
    return worth_exporting(tmp_path)


def fill(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.remember("We deploy on Tuesdays", tags=["ops"])
    pipeline.summarize()
    pipeline.embed()


def export(pipeline):
    return b"".join(msgspec.json.encode(entry) + b"\n" for entry in export_entries(pipeline.store))


def load(pipeline, content, errors=None):
    report = pytest.fail if errors is None else errors.append
    run = Import(pipeline.store, pipeline.models, report)
    list(run.run(read_export(io.BytesIO(content), run.report)))
    run.remove_forgotten()
    return +Counter(memories=run.added.count_memories(), turns=run.added.turns)


def edited(content, type, **fields):
    entries = [json.loads(line) for line in content.splitlines()]
    [*_, last] = (entry for entry in entries if entry["type"] == type)
    last["record"] |= fields
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def test_everything_round_trips_and_a_second_import_adds_nothing(pipeline, other, transcript, tmp_path):
    pipeline.ingest(transcript)
    pipeline.ingest(append(tmp_path / "gone.jsonl", plain("A conversation to forget")))
    pipeline.remember("A note on the wombat")
    forget_where(pipeline, "wombat")
    forget_where(pipeline, conversation="gone")
    fill(pipeline, transcript)
    pipeline.remember("A teammate's note", owner="ann")
    pipeline.embed()
    state = {"scope": "shared", "author": "Me", "importance": 0.9, "pinned": "It matters", "uses": 3}
    shared = msgspec.structs.replace(pipeline.memories("passage")[0], **state)
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[shared]))
    pipeline.embed()  # a terse passage loses its context when it is shared, and needs a new vector
    pipeline.store.inbox.push(b'{"transcript":"User: still queued"}')
    content = export(pipeline)
    other.now_ms = pipeline.now_ms + 1

    added = load(other, content)

    assert export(other).splitlines()[1:] == content.splitlines()[1:]
    assert added["memories"] == len(pipeline.memories()) + 1 and other.store.backlogs["embed"].size() == 0
    other.summarize()
    assert other.chat.prompts == []
    assert other.search("Tuesdays")[0].text == "We deploy on Tuesdays"
    assert not load(other, content)
    other.ingest(transcript)
    assert not holds(other, "wombat")


def test_links_and_entities_survive_an_export(pipeline, other):
    old = pipeline.remember("We use yarn as the package manager, see setup_tools.py")
    pipeline.now_ms += 1_000
    new = pipeline.remember("Use pnpm instead of yarn.")
    pipeline.link()
    other.now_ms = pipeline.now_ms + 1

    load(other, export(pipeline))
    other.link()

    assert other.store.memories.get([old.id])[old.id].replaced_by == (new.id,)
    assert other.search("package manager")[0].id == new.id
    ours, theirs = (each.store.database.call("HGETALL", keys.EDGES) for each in (pipeline, other))
    assert ours == theirs != {}


def test_another_embedder_makes_its_own_vectors(pipeline, other, transcript):
    fill(pipeline, transcript)
    other.embedder = WordEmbedder(model="other words")

    load(other, export(pipeline))

    assert other.store.backlogs["embed"].size() == len(pipeline.memories())


def test_an_older_export_brings_back_nothing_forgotten(pipeline, transcript):
    fill(pipeline, transcript)
    content = export(pipeline)
    forget_where(pipeline, "integer cents")
    forget_where(pipeline, "tuesdays")

    assert not load(pipeline, content)

    assert not holds(pipeline, "integer cents") and not holds(pipeline, "tuesdays")


def test_a_forget_travels_with_the_export(pipeline, other, transcript):
    fill(pipeline, transcript)
    old = export(pipeline)
    load(other, old)
    project = pipeline.visibility("shop").project
    forget_where(pipeline, project=project)
    drop_project_if_empty(pipeline.store, project)

    load(other, export(pipeline))
    load(other, old)

    assert other.memories() == [] and other.store.catalog.projects() == []
    assert not holds(other, "quokka") and not holds(other, "integer cents")


def test_what_was_saved_again_outlives_an_older_marker(pipeline):
    erase_memories(pipeline.store, [pipeline.remember("We deploy on Tuesdays")])
    content = export(pipeline)
    pipeline.now_ms += 1
    again = pipeline.remember("We deploy on Tuesdays")

    load(pipeline, content)

    assert pipeline.memories() == [again]


def test_two_stores_merge_without_duplicates(pipeline, other, transcript):
    other.remember("We deploy on Tuesdays")  # so that the project has another id here
    other.ingest(transcript)
    fill(pipeline, append(transcript, [user("A later numbat question")]))
    assert other.visibility("shop") != pipeline.visibility("shop")

    added = load(other, export(pipeline))

    assert added["turns"] == 1 and len(other.store.catalog.projects()) == 1
    assert sorted(memory.text for memory in other.memories()) == sorted(memory.text for memory in pipeline.memories())


def test_secrets_in_an_export_are_redacted_both_ways(pipeline, other, transcript):
    fill(pipeline, transcript)
    pipeline.store.inbox.push(json.dumps({"transcript": f"User: {AWS_KEY}"}).encode())
    content = export(pipeline)
    assert AWS_KEY.encode() not in content

    load(other, edited(edited(content, "turn", text=f"Use {AWS_KEY}"), "memory", text=f"Use {AWS_KEY}"))
    other.run(store_next)

    assert not holds(other, AWS_KEY.lower())
    assert holds(other, "use [redacted]")


@pytest.mark.parametrize(
    "fields", [{"id": "x"}, {"owner": "../up"}, {"created_at_ms": -1}, {"kind": "rumour"}, {"project": "0" * 16}]
)
def test_a_bad_record_is_named_and_the_rest_is_imported(pipeline, other, transcript, fields):
    fill(pipeline, transcript)
    errors = []

    added = load(other, edited(export(pipeline), "memory", **fields), errors)

    assert len(errors) == 1 and "passed over" in errors[0]
    assert added["memories"] == len(pipeline.memories()) - 1 and other.search("quokka")


def test_a_cut_off_export_is_reported_and_a_whole_one_completes_it(pipeline, other, transcript):
    fill(pipeline, transcript)
    content, errors = export(pipeline), []

    load(other, content[: content.index(b"filler")], errors)
    load(other, content)

    assert "cut off" in errors[0]
    assert {memory.text for memory in other.memories()} == {memory.text for memory in pipeline.memories()}


def test_a_conversation_that_was_cut_off_gets_its_pins_from_the_whole_export(pipeline, other, transcript):
    fill(pipeline, transcript)
    pinned = {pin(pipeline.store, pipeline.memories(kind)[0].id, "local").id for kind in ("passage", "summary")}
    content = export(pipeline)

    load(other, content[: content.index(b'"kind":"summary"')].partition(b'{"type":"memory"')[0], [])
    other.summarize()
    load(other, content)

    assert {memory.id for memory in other.memories() if memory.pinned} == pinned


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_export_that_an_editor_saved_reads_the_same(pipeline, other, transcript, encoding):
    fill(pipeline, transcript)

    load(other, export(pipeline).decode().replace("\n", "\r\n\r\n").encode(encoding))

    assert other.memories() == pipeline.memories()


def test_a_newer_export_and_a_transcript_are_refused(pipeline, transcript):
    with pytest.raises(InputError, match="version 99"):
        load(pipeline, edited(export(pipeline), "header", version=99))
    with pytest.raises(InputError, match="betterdb ingest"):
        load(pipeline, transcript.read_bytes())


def test_both_typescript_layouts_are_imported_once_and_left_untouched(pipeline, other):
    typescript_store(other.store.database)
    before = other.dump()
    remember(pipeline.store, "Pin uv", ProjectLocation(name="shop", path="/work/shop"), owner="local", kind="decision")

    def run():
        records = read_typescript(other.store.database, "local", 0, pytest.fail)
        list(Import(pipeline.store, pipeline.models, pytest.fail).run(records))
        return sorted((memory.kind, memory.text) for memory in pipeline.memories())

    assert run() == [
        ("decision", "Pin uv"),
        ("pattern", "Tests run on two cores"),
        ("summary", "Fixed CI\n- CI red → Relocked"),
        ("summary", "Merged notes on drafts"),
        ("summary", "Rotated [REDACTED]\n- [rejected] Drop Redis"),
        ("thread", "Cache wheels"),
        ("warning", "Never force-push"),
    ]
    thread = pipeline.memories("thread")[0]
    assert (thread.created_at_ms, thread.importance, thread.files) == (1772704800000, 0.62, ("uv.lock",))
    assert [project.name for project in pipeline.store.catalog.projects()] == ["blog", "shop"]
    erase_memories(pipeline.store, [thread])
    assert len(run()) == 6
    assert other.dump() == before
