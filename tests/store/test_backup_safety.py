"""An export overwrites nothing unasked, an import removes nothing unasked, and both carry a member's own records."""

import io

import msgspec
import pytest

from betterdb.backup import team_records
from betterdb.backup.export_file import ExportFile, UnconfirmedLossError
from betterdb.backup.exporting import export_entries
from betterdb.backup.importing import Import
from betterdb.backup.reading import read_export
from betterdb.guard.rule_files import parse
from betterdb.guard.rule_merging import merge_rules
from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.database import Database
from tests.support.forgetting import forget_where, holds
from tests.support.pipeline import Pipeline
from tests.support.servers import Valkey
from tests.support.transcripts import SESSION, append, assistant, user


@pytest.fixture
def other(database, tmp_path):
    return Pipeline(Database(f"{database.url}?db=1"), tmp_path / "other")


@pytest.fixture
def filled(pipeline, tmp_path):
    records = [user("Plan the quokka merger"), assistant("Planned."), user("Now round invoices"), assistant("Done.")]
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", records))
    pipeline.remember("We deploy on Tuesdays")
    return pipeline


def write(pipeline, path, **options):
    list(ExportFile(path, **options).write(export_entries(pipeline.store), pipeline.now_ms))


def refusal(pipeline, path, **options):
    before = path.read_bytes()
    with pytest.raises(UnconfirmedLossError) as raised:
        write(pipeline, path, **options)
    assert path.read_bytes() == before and not list(path.parent.glob(".*.tmp"))
    return raised.value.loss


def load(pipeline, entries):
    content = b"".join(msgspec.json.encode(entry) + b"\n" for entry in entries)
    run = Import(pipeline.store, pipeline.models, pytest.fail)
    list(run.run(read_export(io.BytesIO(content), run.report)))
    return run


@pytest.mark.parametrize("name", ["backup.jsonl", "backup.md"])
def test_only_the_same_store_replaces_its_export(filled, other, tmp_path, name):
    path = tmp_path / name
    write(filled, path)
    refusal(other, path)
    other.remember("Another store's note")
    refusal(other, path)

    forget_where(filled, "tuesdays")
    forget_where(filled, conversation=SESSION)
    filled.remember("We deploy on Fridays")
    write(filled, path)

    assert "Fridays" in path.read_text() and "Tuesdays" not in path.read_text()
    path.write_text(path.read_text() + "A line of my own\n")
    refusal(filled, path)


@pytest.mark.parametrize("name", ["NOTES.md", "notes.txt"])
def test_a_confirmation_holds_for_the_file_as_it_was(filled, tmp_path, name):
    path = tmp_path / name
    path.write_text("My notes\n")
    first = refusal(filled, path)
    path.write_text("My longer notes\n")

    write(filled, path, confirms=refusal(filled, path, confirms=first.id).id)

    assert "Tuesdays" in path.read_text()


def test_a_file_that_appears_during_the_export_is_kept(filled, tmp_path):
    path = tmp_path / "backup.jsonl"
    steps = ExportFile(path).write(export_entries(filled.store), 0)
    next(steps)
    path.write_text("My notes")

    with pytest.raises(UnconfirmedLossError):
        list(steps)

    assert path.read_text() == "My notes"


def test_an_import_removes_only_in_a_step_of_its_own(filled, other):
    assert load(other, export_entries(filled.store)).added.count_memories() == len(other.memories())
    before = other.memories()
    forget_where(filled, "tuesdays")
    forget_where(filled, "quokka")
    filled.remember("Refunds take a week")

    run = load(other, export_entries(filled.store))

    assert sorted(memory.kind for memory in other.memories() if memory not in before) == ["decision", "summary"]
    assert run.added.count_memories() == 2 and all(memory in other.memories() for memory in before)
    listed = " ".join(run.removals.describe().items)
    assert "Tuesdays" in listed and "quokka" in listed and "Refunds" not in listed
    assert run.remove_forgotten() == (3, 2)  # the card goes too, until it is made again
    assert len(other.memories()) == len(before) + 2 - 3
    assert not holds(other, "tuesdays") and not holds(other, "quokka")


def test_a_members_pages_hold_their_own_records_and_forgets_only(filled, other, monkeypatch):
    monkeypatch.setattr(team_records, "PAGE_ENTRIES", 1)
    kept, gone = (filled.remember(f"Ann's note on {topic}", owner="ann") for topic in ("refunds", "wombats"))

    def entries():
        return list(team_records.as_local(lambda after: team_records.page(filled.store, "ann", after), other.store, {}))

    entries()
    erase_memories(filled.store, [gone])
    forget_where(filled, "tuesdays")
    load(other, list(export_entries(other.store, after=entries())))

    assert [(memory.text, memory.owner) for memory in other.memories()] == [(kept.text, "local")]
    assert list(other.store.memories.every_marker()) == [gone.id] and not holds(other, "quokka")


def test_merged_rules_keep_their_reach_and_change_none_of_ours(tmp_path):
    template = '# A comment\n[components.db]\npaths = ["{}"]\n[[rules]]\nlevel = "must"\ntext = "{}"\ncomponent = "db"'
    file, ours = tmp_path / "rules.toml", template.format("sql/**", "Ours")
    file.write_text(ours)

    assert [merge_rules(file, template.format("store/**", "Theirs")) for _ in range(2)] == [1, 0]

    merged = parse(file.read_bytes())
    assert file.read_text().startswith(ours)
    assert [merged.components[rule.component].paths for rule in merged.rules] == [("sql/**",), ("store/**",)]


def test_a_valkey_is_judged_by_what_it_shows(tmp_path, request):
    server = Valkey("--appendonly", "yes")
    request.addfinalizer(server.close)
    health = Pipeline(server.database, tmp_path).store.health

    [(check, fault)] = health.durability_faults()
    assert check == "persistence" and "appendfsync everysec" in fault
    server.database.call("ACL", "SETUSER", "default", "-config")
    assert health.durability_faults() == []
