"""What each release stored is still read."""

import contextlib
import io
import json
import shutil
from pathlib import Path

import msgspec
import pytest

from betterdb.backup.importing import Import
from betterdb.backup.reading import read_export
from betterdb.core.records import ProjectLocation
from betterdb.core.times import DAY_MS
from betterdb.core.version import __version__
from betterdb.ingest.storing import store_next
from betterdb.memories.versions import versions_of
from betterdb.upkeep import runs
from tests.support.forgetting import holds
from tests.support.pipeline import EVERYTHING, Pipeline
from tests.support.servers import Valkey
from tests.support.transcripts import SESSION, append, user

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(file.parent.name for file in FIXTURES.glob("*/store.aof"))


def saying(pipeline, text):
    [memory] = (memory for memory in pipeline.memories() if memory.text == text)
    return memory


def check_every_field(pipeline, release):
    entries = map(json.loads, (FIXTURES / release / "export.jsonl").read_bytes().splitlines())
    written = {entry["record"]["id"]: entry["record"] for entry in entries if entry["type"] == "memory"}
    read = {memory.id: json.loads(msgspec.json.encode(memory)) for memory in pipeline.memories()}
    assert read.keys() == written.keys()
    for id, fields in written.items():
        if not fields.get("made_by") and fields.get("archived", "").startswith("unused"):
            fields["archived"] = None  # what was saved on purpose is back
        assert {name: read[id].get(name) for name in fields} == fields


def check_tiers(pipeline):
    [pinned] = pipeline.store.memories.pinned(pipeline.visibility("shop"))
    assert (pinned.text, pinned.pinned) == ("Never rewrite a migration", "cost us a weekend")

    archived = saying(pipeline, "The office printer needs a PIN")
    assert (archived.archived, archived.cold) == ("by request", False)
    assert pipeline.search("office printer", "shop", archived=True)[0].id == archived.id
    assert "printer" not in pipeline.injected(archived.text)

    cold = saying(pipeline, "The staging database port is 6543")

    def is_indexed():
        pipeline.indexes.catch_up()
        return cold.id in pipeline.indexes.vectors.nearest(pipeline.embedder.embed([cold.text])[0], EVERYTHING, 3)

    assert cold.cold and bool(cold.archived) == bool(cold.made_by) and not is_indexed()
    assert pipeline.search("staging database port", "shop", archived=True)[0].id == cold.id
    runs.carry_out(pipeline.store, EVERYTHING, ["nightly"], pipeline.chat)
    assert is_indexed() == (not cold.made_by)  # what was saved on purpose comes back by itself


def check_corrections(pipeline):
    first, second, third = versions_of(pipeline.store, saying(pipeline, "Sessions expire after 10 minutes").id, "local")
    assert (second.text, third.text) == ("Sessions expire after 20 minutes", "Sessions expire after 30 minutes")
    assert second.id in first.replaced_by and second.replaced_by == (third.id,) and third.is_current
    assert pipeline.search("when do sessions expire", "shop")[0].id == third.id


def check_digest_and_mistake(pipeline):
    [digest] = (memory for memory in pipeline.memories() if memory.basis)
    sources = pipeline.store.memories.get(digest.passages).values()
    assert len(sources) == 3 and all(source.text in digest.text for source in sources)

    [mistake] = [each for each in pipeline.memories("mistake") if "vat_rate" in each.text]
    assert mistake.text.startswith("`pytest` failed") and "KeyError: 'vat_rate'\nFix: changed rates.py" in mistake.text
    assert mistake.passages and pipeline.store.memories.get(mistake.passages).keys() == set(mistake.passages)


def check_contents(pipeline, release):
    pipeline.store.check_format()
    check_every_field(pipeline, release)
    check_tiers(pipeline)
    check_corrections(pipeline)
    check_digest_and_mistake(pipeline)
    pipeline.run(store_next)
    assert pipeline.search("deploy", "shop")[0].tags == ("ops",)
    assert any("Floats round twice" in memory.text for memory in pipeline.search("invoice totals", "shop"))
    assert any("queued numbat" in memory.text for memory in pipeline.search("numbat", "shop"))
    assert any(memory.text.startswith("Moved invoices") for memory in pipeline.memories("summary"))
    memories = pipeline.memories()
    assert len(pipeline.store.vectors.get(pipeline.indexes.vectors.generation, [each.id for each in memories])) > 3

    pipeline.ingest(FIXTURES / release / f"{SESSION}.jsonl", "shop")

    assert pipeline.memories() == memories
    assert not holds(pipeline, "quokka")


def test_this_release_has_its_fixture():
    assert __version__ in RELEASES, "run: python -m tests.fixtures.write_store"


@pytest.mark.parametrize("release", RELEASES)
def test_the_store_of_each_release_is_read(release, tmp_path):
    shutil.copyfile(FIXTURES / release / "store.aof", tmp_path / "appendonly.aof")
    with contextlib.closing(Valkey("--dir", tmp_path, "--appendonly", "yes")) as server:
        check_contents(Pipeline(server.database, tmp_path), release)


@pytest.mark.parametrize("release", RELEASES)
def test_the_export_of_each_release_is_read(release, pipeline):
    pipeline.now_ms += DAY_MS  # an import keeps no time that lies in its future
    records = read_export(io.BytesIO((FIXTURES / release / "export.jsonl").read_bytes()), pytest.fail)
    list(Import(pipeline.store, pipeline.models, pytest.fail).run(records))
    check_contents(pipeline, release)


@pytest.mark.parametrize("release", RELEASES)
def test_reading_goes_on_from_the_cursor_of_each_release(release, pipeline, tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / release / "data/cursors", pipeline.folder / "cursors", dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)  # the cursor is filed under a relative path
    path = Path(shutil.copyfile(FIXTURES / release / f"{SESSION}.jsonl", f"{SESSION}.jsonl"))
    append(path, [user("And the refunds?")])
    shop, batches = ProjectLocation(name="shop"), []

    pipeline.capture.read(path, batches.append, project=shop, fallback=shop, ended=True)

    assert [(turn.position, turn.text) for batch in batches for turn in batch.turns] == [(5, "And the refunds?")]
