"""What is read again after a loss, and what the hooks do on a full disk."""

import errno
import json
import time
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.times import DAY_MS, to_iso
from betterdb.git import locations
from betterdb.host import files
from betterdb.host.home import Home
from betterdb.ingest.storing import store_next
from betterdb.memories.forget.erasing import erase_memories
from betterdb.memories.remembering import remember
from betterdb.service.background.lost_writes import LostWrites
from betterdb.service.context import Context
from betterdb.service.handlers.doctor import doctor
from betterdb.service.hooks.responder import Responder
from betterdb.service.problems import explain
from tests.support.transcripts import SESSION, append, assistant, user


def lose_everything(pipeline):
    pipeline.store.database.call("FLUSHALL")
    lost = LostWrites(pipeline.folder, pipeline.store, pipeline.capture)
    lost.check()
    lost.read_again(lambda batch: pipeline.store.inbox.push(msgspec.json.encode(batch)), lambda _: False)
    pipeline.run(store_next)
    return lost


def test_text_of_a_lost_forget_is_never_read_again(pipeline, tmp_path):
    lost = LostWrites(pipeline.folder, pipeline.store, pipeline.capture)
    path = append(tmp_path / f"{SESSION}.jsonl", [user("The quokka merger is off"), assistant("Noted.")])
    pipeline.ingest(path, "shop")
    erase_memories(pipeline.store, pipeline.memories("passage"))
    lost.check()
    pipeline.now_ms += DAY_MS
    pipeline.ingest(append(path, [user("Logs go to the gazelle bucket", at=to_iso(pipeline.now_ms - 1_000))]), "shop")
    lost.check()
    assert lost.problem is None

    for _ in range(2):
        lost = lose_everything(pipeline)
        assert b"quokka" not in pipeline.dump()
        assert pipeline.search("gazelle", "shop")
        assert "To keep forgotten text out" in lost.problem
    pipeline.now_ms += 8 * DAY_MS
    assert lost.problem is None


def test_a_transcript_that_is_gone_is_counted(pipeline, tmp_path):
    path = append(tmp_path / f"{SESSION}.jsonl", [user("Logs go to the gazelle bucket")])
    pipeline.ingest(path)
    LostWrites(pipeline.folder, pipeline.store, pipeline.capture).check()
    path.unlink()
    assert "1 transcripts are gone" in lose_everything(pipeline).problem


@pytest.fixture
def context(database, tmp_path, monkeypatch):
    monkeypatch.setenv("BETTERDB_VALKEY_URL", database.url)
    home = Home.at(tmp_path / "data")
    return Context(home, home.settings())


def test_on_a_full_disk_the_brief_still_comes_and_the_disk_is_named_once(context, tmp_path, monkeypatch):
    remember(context.store, "We deploy on Tuesdays.", locations.locate(str(tmp_path)), owner="local", kind="decision")
    context.open()
    context.store.database.call("SET", "betterdb:meta:embedDim", 1)  # a second, lesser problem
    responder = Responder(context)

    def no_room(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    def fire(name, **more):
        event = json.dumps({"hook_event_name": name, "session_id": "one", "cwd": str(tmp_path), **more})
        return responder.respond(b"claude-code\0%f\0\0\0\0%b" % (time.time() + 600, event.encode())).decode()

    with monkeypatch.context() as patch:
        patch.setattr(files.os, "statvfs", lambda _: SimpleNamespace(f_bavail=0, f_frsize=4096))
        patch.setattr(files, "replacing", no_room)
        patch.setattr(Path, "touch", no_room)
        patch.setattr(context.receipts, "add", no_room)
        brief = fire("SessionStart", source="startup")
        assert all(words in brief for words in ("Tuesdays", "is full", " more.")), brief
        assert fire("UserPromptSubmit", prompt="<private>xq7Zebra91kk</private>") == ""
        assert [finding.check for finding in doctor(context, None, "local").findings] == ["disk"]
    responder.read_notes()
    assert context.capture.lineages.get("claude-code", "one").private_keys


def test_the_embedded_valkeys_refusal_is_explained_as_a_full_disk(context):
    context.valkey = object()
    assert "is full" in str(explain(context, StoreUnavailableError("Valkey refuses the request: NOREPLICAS.")))
