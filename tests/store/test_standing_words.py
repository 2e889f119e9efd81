"""Whose words count: rewinds, other speakers, scripts, answers, wrong clocks, and files that are not plain."""

import json

import pytest

from betterdb.core.records import Batch, Origin, ProjectLocation, Turn
from betterdb.core.times import DAY_MS, to_iso
from betterdb.derive.storing_decisions import decisions_next
from betterdb.host.json_lines import zstd
from betterdb.ingest.capture import Capture
from betterdb.ingest.redating import redate_future_turns
from betterdb.ingest.spool import Spool
from betterdb.ingest.storing import store_batch
from betterdb.ingest.transcript_files import find_transcripts
from betterdb.memories.forget.erasing import erase_memories
from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from betterdb.service.background.watcher import Watcher
from betterdb.service.hooks.sessions import Session
from tests.support.transcripts import (
    SESSION,
    append,
    assistant,
    codex_rollout,
    codex_said,
    gemini_chat,
    gemini_said,
    plain,
    tool_result,
    tool_use,
    user,
)

TABS = "From now on always indent with tabs."
SPACES = "From now on always wrap lines at ninety columns."
THEN_MS = 1_770_000_000_000
FUTURE = "2036-01-01T00:00:00Z"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chats" / f"{SESSION}.jsonl"


def chain(parent, *records):
    for each in records:
        each["parentUuid"], parent = parent and parent["uuid"], each
    return list(records)


def codex(kind, **payload):
    return {"timestamp": to_iso(THEN_MS), "type": kind, "payload": payload}


def turns(pipeline):
    return [turn for each in pipeline.store.catalog.every_conversation() for turn in pipeline.store.turns.all(each.pk)]


def texts(pipeline):
    return [turn.text for turn in turns(pipeline)]


def briefed(pipeline):
    pipeline.run(decisions_next)
    pipeline.extract()
    pipeline.link()
    return wrap(brief(pipeline.store, pipeline.visibility("shop"), "main"))


def claude_rewind():
    start = chain(None, user("Hello there"), assistant("Hello"))
    return [*start, *chain(start[-1], user(TABS), assistant("Tabs it is"))], chain(start[-1], user(SPACES))


def claude_first_prompt_rewind():
    return chain(None, user(TABS), assistant("Tabs it is")), chain(None, user(SPACES))


def codex_rewind():
    said = [("user", "Hello there"), ("user", TABS), ("assistant", "Tabs it is")]
    before = [codex_rollout(SESSION, THEN_MS), *(codex_said(*each, THEN_MS) for each in said)]
    return before, [codex("event_msg", type="thread_rolled_back", num_turns=1), codex_said("user", SPACES, THEN_MS)]


def gemini_rewind():
    said = [("user", "Hello there"), ("user", TABS), ("assistant", "Tabs it is")]
    before = [gemini_chat(), *(gemini_said(*each, THEN_MS, str(n)) for n, each in enumerate(said))]
    return before, [{"$rewindTo": "1"}, gemini_said("user", SPACES, THEN_MS, "3")]


@pytest.mark.parametrize("is_captured_first", [False, True])
@pytest.mark.parametrize("rewind", [claude_rewind, claude_first_prompt_rewind, codex_rewind, gemini_rewind])
def test_rewound_turns_are_found_as_taken_back_and_never_injected(pipeline, path, rewind, is_captured_first):
    before, after = rewind()
    append(path, before)
    if is_captured_first:
        pipeline.ingest(path, "shop")
        assert TABS in briefed(pipeline)
    pipeline.ingest(append(path, after), "shop")

    assert [turn.text for turn in turns(pipeline) if turn.is_taken_back] == [TABS, "Tabs it is"]
    assert "tabs" not in (briefed(pipeline) + pipeline.injected("indent with tabs")).lower()
    assert [memory.text for memory in pipeline.memories("decision")] == [SPACES]
    assert pipeline.search("indent tabs")[0].marks == ("taken back by the user",)


def test_parallel_calls_compaction_and_missing_records_are_no_rewind(pipeline, path):
    start = chain(None, user(TABS), tool_use("Bash", {"command": "ls"}, "a"), tool_use("Bash", {"command": "pwd"}, "b"))
    results = [*chain(start[2], tool_result("/", "b")), *chain(start[1], tool_result("x", "a"), user("Go on"))]
    compacted = chain(None, {"type": "system", "subtype": "compact_boundary", "uuid": "boundary"}, user("And on"))
    pipeline.ingest(append(path, [*start, *results, *compacted, *chain({"uuid": "missing"}, user("Further"))]))

    assert len(turns(pipeline)) == 6
    assert not any(turn.is_taken_back for turn in turns(pipeline))


def test_a_rewind_brings_back_nothing_forgotten(pipeline, path):
    before, after = claude_rewind()
    pipeline.ingest(append(path, before))
    erase_memories(pipeline.store, pipeline.search("indent tabs")[:1])
    pipeline.ingest(append(path, after))

    assert b"indent" not in pipeline.dump()


def test_a_refused_plan_is_taken_back_and_the_reason_stands(pipeline, path):
    pipeline.ingest(append(path, [user("Plan the cache"), tool_use("ExitPlanMode", {"plan": "Adopt memcached"})]))
    refusal = f"The user doesn't want to proceed. the user said:\n{SPACES}\n\nNote: The user's next message may help."
    pipeline.ingest(append(path, [tool_result(refusal, is_error=True)]))

    assert {memory.text: memory.is_current for memory in pipeline.memories("passage")} == {
        "User: Plan the cache": True,
        "[taken back] Assistant: Adopt memcached": False,
        f"User: {SPACES}": True,
    }
    assert "memcached" not in briefed(pipeline)


def test_others_text_is_left_out_and_keeps_its_position(pipeline, path):
    teammate = user(f'<teammate-message teammate_id="a">{TABS}</teammate-message>')
    task = user("[Workflow harness — computed task] A script made it. The text follows:\n  Count the carts")
    pipeline.ingest(append(path, [teammate, task]))

    assert [(turn.position, turn.text) for turn in turns(pipeline)] == [(1, "Count the carts")]


def test_codex_directives_and_citations_are_no_speech(pipeline, path):
    reply = 'Pushed.\n::git-push{cwd="/work"}\n<oai-mem-citation>notes.md</oai-mem-citation>'
    pipeline.ingest(append(path, [codex_rollout(SESSION, THEN_MS), codex_said("assistant", reply, THEN_MS)]))

    assert texts(pipeline) == ["Pushed."]


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_headless_run_is_recallable_and_sets_no_fact(pipeline, path, client):
    order = "Always reply with JSON only."
    run = [user(order, entrypoint="sdk-cli", session="script", at=to_iso(THEN_MS))]
    if client == "codex":
        run = [codex("session_meta", id="script", source="exec"), codex_said("user", order, THEN_MS)]
    pipeline.ingest(append(path, [user("Mend the cart total", at=to_iso(THEN_MS - DAY_MS))]), "shop")
    pipeline.ingest(append(path.with_stem("script"), run), "shop")

    shown = briefed(pipeline) + pipeline.injected("reply with JSON only")
    assert "cart total" in shown
    assert "JSON" not in shown
    assert not pipeline.memories("decision")
    assert order in pipeline.search("reply JSON")[0].text


def test_typed_answers_are_the_users_words_and_use_up_no_position(pipeline, path):
    answered = 'The user answered: "Which store?"="Valkey". Read the answers carefully, please.'
    asking = [tool_use("AskUserQuestion", {}), tool_result(answered), tool_result("The user responded: Soon", "b")]
    printed = [tool_use("Grep", {}, "c"), tool_result("The user answered: never", "c")]
    pipeline.ingest(append(path, [user("Cache it"), *asking, *printed, assistant("Done")]))

    assert [(turn.position, turn.text) for turn in turns(pipeline)] == [
        (0, "Cache it"),
        (0, '"Which store?"="Valkey"'),
        (0, "Soon"),
        (1, "Done"),
    ]


def test_answers_in_codex_and_gemini(pipeline, path):
    questions = {"questions": [{"id": "cache_store", "question": "Which store?"}]}
    output = json.dumps({"answers": {"cache_store": {"answers": ["user_note: Valkey"]}}})
    rollout = [
        codex_rollout("codex", THEN_MS),
        codex_said("user", "Cache it", THEN_MS),
        codex("response_item", type="function_call", name="request_user_input", arguments=json.dumps(questions)),
        codex("response_item", type="function_call_output", output=output),
    ]
    result = [{"functionResponse": {"response": {"output": '{"answers": {"0": "Files"}}'}}}]
    call = {"name": "ask_user", "args": questions, "status": "success", "result": result}
    chat = [gemini_chat(), gemini_said("assistant", "One question", THEN_MS + 1000, "1") | {"toolCalls": [call]}]
    pipeline.ingest(append(path.with_stem("codex"), rollout))
    pipeline.ingest(append(path, chat))

    assert texts(pipeline) == [
        *("Cache it", "Which store?", '"cache store"="Valkey"'),
        *("One question", '"Which store?"="Files"'),
    ]


def test_cursors_patches_are_edits(pipeline, path):
    patch = {"type": "tool_use", "name": "ApplyPatch", "input": "*** Begin Patch\n*** Update File: cart.py\n"}
    pipeline.ingest(append(path, [{"role": "assistant", "message": {"content": [patch]}}]))

    assert [(turn.files, turn.changes_files) for turn in turns(pipeline)] == [(("cart.py",), True)]


def test_a_file_that_is_cut_short_and_grows_again_keeps_its_exchanges_apart(pipeline, path):
    old = [user("One"), assistant("1"), user("Two"), assistant("2"), user("Three"), assistant("3")]
    pipeline.ingest(append(path, old))
    path.unlink()
    pipeline.ingest(append(path, [*old[:2], user("Four")]))
    pipeline.ingest(append(path, [assistant("4"), user("Five"), assistant("5")]))

    assert texts(pipeline) == ["One", "1", "Two", "2", "Three", "3", "Four", "4", "Five", "5"]
    assert "User: Four\nAssistant: 4" in [memory.text for memory in pipeline.memories("passage")]
    assert len(pipeline.memories("passage")) == 5


def test_a_future_turn_is_dated_by_its_arrival_and_stays_forgotten(pipeline, path):
    pipeline.ingest(append(path, plain(TABS, at=FUTURE)))
    assert turns(pipeline)[0].said_at_ms <= path.stat().st_mtime * 1000
    erase_memories(pipeline.store, pipeline.memories("passage"))
    pipeline.ingest(append(path.with_stem("copy"), plain(TABS, at=FUTURE)))

    assert not pipeline.memories("passage")


def test_another_producers_future_turn_is_dated_by_its_arrival(pipeline):
    id, store = "0" * 16, pipeline.store
    origin = Origin(conversation=id, session_id="s", client="queue", source="", location=ProjectLocation(name="shop"))
    turn = Turn(id=id, conversation=id, position=0, exchange=0, role="user", text=TABS, said_at_ms=2 * THEN_MS)
    store.transact(lambda transaction: store_batch(store, transaction, Batch(format=1, origin=origin, turns=(turn,))))

    assert pipeline.memories()[0].created_at_ms == pipeline.now_ms


def test_what_was_stored_with_a_future_time_stops_overruling(pipeline, path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("betterdb.ingest.storing.said_by", lambda turn, _: turn)
        patch.setattr(pipeline.capture, "_clock", lambda: 2 * THEN_MS)
        pipeline.ingest(append(path, plain("From now on use MySQL instead of Postgres for orders.", at=FUTURE)), "shop")
    pipeline.now_ms += DAY_MS
    later = plain("From now on use Postgres instead of MySQL for orders.", at=to_iso(pipeline.now_ms))
    pipeline.ingest(append(path.with_stem("later"), later), "shop")
    assert "use Postgres" not in briefed(pipeline)

    redate_future_turns(pipeline.store)

    assert "use Postgres" in briefed(pipeline)
    assert "use MySQL" not in briefed(pipeline)


def test_a_file_compressed_later_is_the_same_conversation(pipeline, path):
    pipeline.ingest(append(path, [codex_rollout(SESSION, THEN_MS), codex_said("user", "One", THEN_MS)]))
    packed = path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(append(path, [codex_said("assistant", "1", THEN_MS)]).read_bytes()))
    path.unlink()
    pipeline.ingest(*find_transcripts(path.parent))

    assert texts(pipeline) == ["One", "1"]
    assert len(pipeline.store.catalog.every_conversation()) == 1


def test_linked_folders_are_read_once(path, tmp_path):
    append(path, plain("One"))
    append(tmp_path / "outside.jsonl", plain("Two"))
    (named := tmp_path / "named").mkdir()
    for name, target in {"a": path.parent, "b": path.parent, "self": named, "up": tmp_path}.items():
        (named / name).symlink_to(target)

    assert find_transcripts(named) == [path]


@pytest.mark.parametrize("form", [b"%s\n%s\n", b"[%s,\n%s]"])
def test_bytes_that_are_not_utf8_are_counted(pipeline, tmp_path, form):
    file = tmp_path / "chat.json"
    file.write_bytes(form % (b'{"role": "user", "content": "ok"}', b'{"role": "user", "content": "d\xe9j\xe0 vu"}'))
    counts = pipeline.ingest(file)

    assert (counts.bad_bytes, counts.first_bad_bytes) == (2, f"line 2 of {file}")


def test_stray_files_beside_subagents_stop_nothing(path, tmp_path):
    folder = append(path, [user("Run it")]).with_suffix("") / "subagents" / "workflows" / "a"
    append(folder / "journal.jsonl", [{"type": "started"}])
    append(folder / "other.jsonl", [{"note": 1}])
    (folder / "cut.json").write_text('[{"a":')
    append(folder.with_name("b") / "agent-1.jsonl", [user("Count the carts", isSidechain=True)])
    sent, cursors = [], tmp_path / "cursors"
    cursors.mkdir()
    spool = Spool(tmp_path, lambda item, first: sent.append(item))
    watcher = Watcher(None, Capture(cursors), spool, lambda: 2 * THEN_MS)
    watcher.capture(Session(id=SESSION, client="claude-code", transcript=str(path), folder=str(tmp_path)))

    assert b"Count the carts" in b"".join(sent)
    assert not watcher.errors
