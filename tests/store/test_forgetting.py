"""Forgetting in the store, with the pipeline in one process."""

import json
import shutil

import msgspec
import pytest
import tantivy

from betterdb.core.records import ProjectLocation
from betterdb.core.times import parse_time
from betterdb.ingest import storing
from betterdb.ingest.storing import store_next
from betterdb.memories.forget.erasing import drop_project_if_empty, erase, erase_memories
from betterdb.memories.forget.selecting import Selection, targets_in
from betterdb.memories.forget.words import words_pattern
from betterdb.memories.remembering import Provenance
from tests.support.forgetting import forget_where, holds
from tests.support.transcripts import SESSION, append, assistant, plain, tool_result, tool_use, user

OTHER_SESSION = "22222222-2222-4222-8222-222222222222"


def read_again(pipeline, path, project=None):
    for cursor in (pipeline.folder / "cursors").iterdir():
        cursor.unlink()
    pipeline.ingest(path, project)
    pipeline.extract()


def todos(*tasks):
    return tool_use("TodoWrite", {"todos": [{"content": task, "status": "pending"} for task in tasks]})


@pytest.fixture
def transcript(tmp_path):
    records = [
        user("Rename the billing job after the merger with Quokka Corp"),
        todos("Tell QUOKKA about the rename", "Update the runbook"),
        tool_use("Bash", {"command": "grep -r quokka ."}, id="a"),
        tool_use("Bash", {"command": "grep -r quokka ."}, id="b"),
        tool_use("Read", {"file_path": "/work/shop/quokka/terms.md"}, id="c"),
        assistant("Renamed it."),
        user("Now speed up the checkout page", at="2026-03-06T10:00:00Z"),
        assistant("The images are lazy now.", at="2026-03-06T10:01:00Z"),
    ]
    return append(tmp_path / f"{SESSION}.jsonl", records)


def test_matching_text_goes_from_every_turn_and_all_that_was_derived(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.extract()
    pipeline.remember("The quokka deal closes in May")
    pipeline.remember("We deploy on Tuesdays")

    forget_where(pipeline, "quokka")
    assert not holds(pipeline, "quokka")
    read_again(pipeline, transcript)

    assert not holds(pipeline, "quokka")
    assert all(holds(pipeline, kept) for kept in ("images are lazy", "tuesdays"))
    assert [memory.text for memory in pipeline.memories("thread")] == ["Update the runbook"]


def test_what_is_derived_in_the_middle_of_a_forget_goes_too(pipeline, transcript, monkeypatch):
    pipeline.ingest(transcript)
    workers, derived = [pipeline.extract], pipeline.store.memories.derived

    def derived_then_a_worker(conversation, transaction=None):
        found = derived(conversation, transaction)
        if transaction and workers:
            workers.pop()()
        return found

    monkeypatch.setattr(pipeline.store.memories, "derived", derived_then_a_worker)
    for target in targets_in(pipeline.store, Selection(owner="local", words=words_pattern("quokka"))):
        erase(pipeline.store, target)

    assert not workers and not holds(pipeline, "quokka")


def test_text_that_straddles_two_passages_is_found(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / "chat.jsonl", plain("word " * 315 + "quokka wombat " + "more " * 2_000)))
    assert not any("quokka wombat" in memory.text for memory in pipeline.memories())

    forget_where(pipeline, "Quokka\nwombat")

    assert not holds(pipeline, "quokka") and not holds(pipeline, "wombat")
    assert holds(pipeline, "more more")


def test_a_forgotten_command_does_not_come_back_from_its_repeat(pipeline, transcript):
    pipeline.ingest(transcript)

    erase_memories(pipeline.store, [memory for memory in pipeline.memories() if "$ grep" in memory.text])

    assert not holds(pipeline, "grep -r")


def test_a_forgotten_thread_goes_from_its_task_list(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.extract()

    erase_memories(pipeline.store, [memory for memory in pipeline.memories("thread") if "runbook" in memory.text])
    pipeline.extract()

    assert not holds(pipeline, "runbook")
    assert holds(pipeline, "about the rename")


def test_tasks_that_come_one_by_one_are_threads_until_they_are_done_or_forgotten(pipeline, tmp_path):
    records = [user("Plan the move to the new host")]
    for number, task in enumerate(("Copy the quokka files", "Switch the DNS", "Tell the team"), 1):
        records += [
            tool_use("TaskCreate", {"subject": task}),
            tool_result(f"Task #{number} created successfully: {task}"),
        ]
    records += [
        tool_use("TaskUpdate", {"taskId": n, "status": s}) for n, s in (("2", "completed"), ("3", "in_progress"))
    ]
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", records))
    pipeline.extract()
    threads = {memory.text: memory for memory in pipeline.memories("thread")}
    assert sorted(threads) == ["Copy the quokka files", "Tell the team"]

    erase_memories(pipeline.store, [threads["Copy the quokka files"]])
    pipeline.extract()

    assert [memory.text for memory in pipeline.memories("thread")] == ["Tell the team"]
    assert not holds(pipeline, "quokka")


def test_a_forgotten_decision_does_not_come_back_when_the_model_reads_again(pipeline, tmp_path):
    records = [user("Use integer cents."), assistant("Right."), user("And round tax once."), assistant("Right.")]
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", records))
    pipeline.summarize()

    erase_memories(pipeline.store, pipeline.memories("decision"))
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", [user("Thanks")]))
    pipeline.summarize()

    assert pipeline.memories("decision") == []
    assert "Round tax once" in pipeline.memories("pattern")[0].text


def test_a_period_takes_only_what_was_said_in_it(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.remember("Saved much later")

    forget_where(pipeline, since_ms=parse_time("2026-03-05"), until_ms=parse_time("2026-03-06T10:00Z"))

    assert not holds(pipeline, "quokka") and not holds(pipeline, "checkout")
    assert holds(pipeline, "images are lazy") and holds(pipeline, "saved much later")


def test_a_conversation_goes_with_its_subagents_and_can_go_on(pipeline, transcript, tmp_path):
    subagent = append(tmp_path / "agent-1.jsonl", [user("Find the wombat files", isSidechain=True)])
    other = append(tmp_path / "other.jsonl", [user("Keep the numbat", session=OTHER_SESSION)])
    for path in (transcript, subagent, other):
        pipeline.ingest(path)

    forget_where(pipeline, conversation=SESSION)
    assert not any(holds(pipeline, word) for word in ("quokka", "runbook", "wombat", "checkout"))
    pipeline.ingest(append(transcript, [user("A fresh start on the invoices")]))

    assert {memory.text for memory in pipeline.search("numbat invoices", "shop") if memory.kind == "passage"} == {
        "User: Keep the numbat",
        "User: A fresh start on the invoices",
    }


def test_a_project_leaves_the_catalog_and_a_renamed_transcript_does_not_restore_it(pipeline, tmp_path):
    path = append(tmp_path / "chat.jsonl", plain("The quokka deal", "Noted"))
    pipeline.ingest(path, "heron")
    pipeline.remember("Quokka pays late", "heron")
    pipeline.remember("Unrelated", "shop")
    project = pipeline.visibility("heron").project

    forget_where(pipeline, project=project)
    drop_project_if_empty(pipeline.store, project)
    pipeline.ingest(shutil.copy(path, tmp_path / "copy.jsonl"), "elsewhere")

    assert not holds(pipeline, "quokka") and not holds(pipeline, "heron")
    assert [project.name for project in pipeline.store.catalog.projects()] == ["shop"]


def test_the_reason_for_a_pin_is_matched_too(pipeline, transcript):
    pipeline.ingest(transcript)
    pinned = msgspec.structs.replace(pipeline.memories("passage")[0], pinned="For the numbat audit")
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[pinned]))

    forget_where(pipeline, "numbat")

    assert not holds(pipeline, "numbat")


def test_an_owner_forgets_only_what_is_theirs(pipeline):
    pipeline.remember("Our quokka")
    pipeline.remember("Their quokka", owner="ann")
    pipeline.store.inbox.push(b"a broken quokka")

    forget_where(pipeline, "quokka", owner="ann")

    assert holds(pipeline, "our quokka") and holds(pipeline, "broken quokka")
    assert not holds(pipeline, "their quokka")


def test_queued_and_spooled_text_is_forgotten_and_the_rest_is_stored(pipeline, transcript, tmp_path):
    spooled = append(tmp_path / "chat.jsonl", plain("A spooled quokka", "Noted", "A spooled numbat"))
    file = pipeline.folder / "spool" / "1.json"
    file.parent.mkdir()
    here = ProjectLocation(name="shop")
    pipeline.capture.read(
        spooled, lambda batch: file.write_bytes(msgspec.json.encode(batch)), project=here, fallback=here, ended=True
    )
    pipeline.send(transcript)
    for number in range(45):
        pipeline.store.inbox.push(json.dumps({"transcript": f"User: {'quokka' if number % 2 else 'other'} {number}"}))

    forget_where(pipeline, "quokka")
    assert not holds(pipeline, "quokka") and not file.exists()
    assert pipeline.store.queued() == 23
    for path in (transcript, spooled):
        read_again(pipeline, path)

    assert not holds(pipeline, "quokka")
    assert holds(pipeline, "spooled numbat") and holds(pipeline, "images are lazy")


def test_items_that_were_set_aside_are_forgotten(pipeline, transcript, monkeypatch):
    pipeline.store.inbox.push(b'{"transcript": ["a quokka in the wrong shape"]}')
    pipeline.store.inbox.push(b"something else that is broken")
    with monkeypatch.context() as patch:
        patch.setattr(storing, "rewrite_turns", lambda *_, **__: 1 / 0)
        pipeline.ingest(transcript)
        assert pipeline.store.backlogs["store"].failed() == 3
        forget_where(pipeline, "quokka")

    assert not holds(pipeline, "quokka")
    assert pipeline.store.backlogs["store"].failed() == 1
    read_again(pipeline, transcript)
    assert not holds(pipeline, "quokka") and holds(pipeline, "images are lazy")


def test_another_producers_item_that_cannot_be_stored_loses_only_the_forgotten_turn(pipeline, monkeypatch):
    item = json.dumps({"transcript": "User: Buy Quokka Corp\nUser: Speed up the checkout", "meta": {"sessionId": "x"}})
    pipeline.store.inbox.push(item.encode())
    with monkeypatch.context() as patch:
        patch.setattr(storing, "rewrite_turns", lambda *_, **__: 1 / 0)
        forget_where(pipeline, "quokka")
    pipeline.run(store_next)
    assert holds(pipeline, "checkout")

    pipeline.store.inbox.push(item.encode())
    pipeline.run(store_next)

    assert not holds(pipeline, "quokka")


def test_a_summary_that_was_forgotten_by_id_is_not_written_again(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.extract()

    erase_memories(pipeline.store, pipeline.memories("summary"))
    pipeline.extract()

    assert pipeline.memories("summary") == []


def test_a_forget_elsewhere_in_the_conversation_reopens_no_thread(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.extract()
    closed = [msgspec.structs.replace(each, closed=True) for each in pipeline.memories("thread")]
    pipeline.store.transact(lambda transaction: pipeline.store.memories.update_state(transaction, closed))

    forget_where(pipeline, "images are lazy")

    assert closed and not [each for each in pipeline.memories("thread") if not each.closed]


def test_sending_forgotten_text_again_calls_for_a_purge_and_new_text_does_not(pipeline, transcript):
    pipeline.ingest(transcript)
    forget_where(pipeline, "quokka")
    mark = pipeline.store.purges.mark()

    pipeline.send(append(transcript, [user("Something new")]))
    pipeline.run(store_next)
    assert pipeline.store.purges.mark() == mark
    read_again(pipeline, transcript)

    assert pipeline.store.purges.mark().repeats > mark.repeats


@pytest.mark.parametrize("is_cut_short", [False, True])
def test_a_scrub_leaves_no_term_or_vector_in_the_index_files(pipeline, is_cut_short):
    folder = pipeline.folder / "indexes"
    for group in range(3):  # a segment each
        memories = [pipeline.remember(f"{word} number {group}") for word in ("numbat", "wombat", "kept")]
        if group == 1:
            doomed = pipeline.remember("quokka")
        pipeline.embed()
        pipeline.indexes.catch_up()
    vector = pipeline.embedder.embed(["quokka"])[0].astype("<f4").tobytes()

    def traces():
        """Terms are compressed, so they are looked up as tantivy does, which counts deleted documents too."""
        terms = tantivy.Index.open(str(folder / "keywords")).searcher().doc_freq("text", "quokka")
        return terms, sum(vector in file.read_bytes() for file in folder.glob("vectors-*/*"))

    assert traces() == (1, 1)
    erase_memories(pipeline.store, [doomed])
    pipeline.indexes.catch_up()
    assert traces() == (1, 0)
    [dirty] = (file.name.partition(".")[0] for file in folder.glob("keywords/*.del"))
    pipeline.indexes.scrub()
    assert not (folder / f"keywords/{dirty}.term").exists()
    late = pipeline.remember("A late wombat")
    assert len([memory for memory in pipeline.search("wombat", limit=4) if "wombat" in memory.text]) == 4
    if is_cut_short:
        pipeline.restart()
        pipeline.indexes.catch_up()
    else:
        assert pipeline.indexes.repair()
    assert not pipeline.indexes.repair()

    assert traces() == (0, 0)
    segments = json.loads((folder / "keywords/meta.json").read_text())["segments"]
    assert {file.stem for file in folder.glob("keywords/*.term")} == {
        s["segment_id"].replace("-", "") for s in segments
    }
    assert memories[0] in pipeline.search("numbat", limit=3)
    assert sum(segment["max_doc"] for segment in segments) == 10
    assert late in pipeline.search("late")


def test_segments_without_files_can_still_be_merged(pipeline, capsys):
    doomed, kept = pipeline.remember("quokka"), pipeline.remember("numbat")
    pipeline.indexes.catch_up()
    erase_memories(pipeline.store, [doomed])
    pipeline.indexes.scrub()
    capsys.readouterr()

    for number in range(8):
        pipeline.remember(f"Note {number}")
        pipeline.indexes.catch_up()

    assert not pipeline.indexes.repair() and "rebuilding" not in capsys.readouterr().out
    assert pipeline.search("numbat")[0] == kept


def test_what_an_agent_saved_goes_with_its_conversation(pipeline, transcript):
    pipeline.ingest(transcript)
    pipeline.remember("Numbat invoices are due in ten days", provenance=Provenance(session_id=SESSION))
    pipeline.remember("Wombat invoices are due at once", provenance=Provenance(session_id=OTHER_SESSION))

    forget_where(pipeline, conversation=SESSION)

    assert not holds(pipeline, "numbat") and holds(pipeline, "wombat")
