"""Forgetting, the off switches and private words hold when a client writes a conversation again or moves it."""

import json
import shutil

import msgspec
import pytest

from betterdb.core.ids import derive_id
from betterdb.core.records import ProjectLocation, Turn
from betterdb.core.times import MINUTE_MS, to_iso
from betterdb.git import locations
from betterdb.ingest.lineage import Lineage
from betterdb.ingest.storing import store_next
from betterdb.ingest.switches import Switches
from betterdb.memories.forget.erasing import erase_memories
from betterdb.store import keys
from tests.support import transcripts as write
from tests.support.switching import TALK, add_switches, at, pause_for_the_medlar
from tests.support.transcripts import SESSION, append, assistant, tool_result, tool_use, user

ROLES = ("user", "assistant")


@pytest.fixture
def switches(pipeline):
    return add_switches(pipeline)


def forget(pipeline, word):
    erase_memories(pipeline.store, [each for each in pipeline.memories("passage") if word in each.text])


def stored(pipeline):
    """Each turn's text and minute, in the order of time."""
    database = pipeline.store.database
    turns = (
        msgspec.json.decode(raw, type=Turn) for page in database.scan(keys.turn("")) for raw in database.get_many(page)
    )
    return sorted(((turn.said_at_ms - at(0)) // MINUTE_MS, turn.text) for turn in turns if turn.text != "\0")


def texts(pipeline):
    return [text for _, text in stored(pipeline)]


def chat():
    return [write.gemini_said(ROLES[n % 2], text, at(n), str(n)) for n, text in enumerate(TALK)]


def rollout():
    return [
        write.codex_rollout("parent", at(0)),
        *(write.codex_said(ROLES[n % 2], text, at(n)) for n, text in enumerate(TALK)),
    ]


def test_gemini_compressions_repeat_nothing_wherever_a_read_falls(pipeline, switches, tmp_path):
    pause_for_the_medlar(switches)
    pipeline.ingest(path := append(tmp_path / "chat.jsonl", [write.gemini_chat(), *chat()]))
    forget(pipeline, "quince")
    first = write.gemini_compression(chat(), 6, at(10), "first")
    second = write.gemini_compression(first[:-1], 6, at(11), "second")
    for record in [*first, *second, write.gemini_said("user", "Go on.", at(12), "anew")]:
        pipeline.ingest(append(path, [record]))

    assert stored(pipeline) == [(4, "Go on."), (5, "Watered."), (12, "Go on.")]


def test_a_gemini_message_from_a_set_list_is_no_news_when_it_is_written_again(pipeline, tmp_path):
    copies = write.gemini_compression(chat(), 2, at(10), "set")[:-1]
    pipeline.ingest(
        append(tmp_path / "chat.jsonl", [write.gemini_chat(), *chat(), {"$set": {"messages": copies}}, copies[-1]])
    )

    assert stored(pipeline) == list(enumerate(TALK))


def test_a_gemini_chat_that_goes_on_in_another_file_repeats_nothing(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / "one.jsonl", [write.gemini_chat(), *chat()]))
    forget(pipeline, "medlar")
    opening = {"$set": {"messages": write.gemini_compression(chat(), 4, at(10), "new")[:-1]}}
    pipeline.ingest(
        append(
            tmp_path / "two.jsonl", [write.gemini_chat(), opening, write.gemini_said("user", "Go on.", at(12), "anew")]
        )
    )

    assert [minute for minute, _ in stored(pipeline)] == [0, 1, 4, 5, 12]


@pytest.mark.parametrize(
    "lost", [(), ("parent",), ("cursors",), ("parent", "cursors"), ("cursors", "lineages"), ("parent", "lineages")]
)
def test_codex_forks_of_forks_repeat_nothing(pipeline, switches, tmp_path, lost):
    pause_for_the_medlar(switches)
    pipeline.ingest(parent := append(tmp_path / "rollout-parent.jsonl", rollout()))
    forget(pipeline, "quince")
    for name in lost:
        for file in [parent] if name == "parent" else (pipeline.folder / name).iterdir():
            file.unlink()
    fork = [*write.codex_fork("fork", rollout()[:5], at(10)), write.codex_said("user", "Go on.", at(11))]
    append(tmp_path / "rollout-fork.jsonl", fork)
    pipeline.ingest(append(tmp_path / "rollout-last.jsonl", write.codex_fork("last", fork, at(20))))
    pipeline.ingest(tmp_path / "rollout-fork.jsonl")

    assert stored(pipeline) == [(4, "Go on."), (5, "Watered."), (11, "Go on.")]


@pytest.mark.parametrize("is_parent_there", [True, False])
def test_a_codex_fork_may_be_read_before_its_parent(pipeline, switches, tmp_path, is_parent_there):
    pause_for_the_medlar(switches)
    parent = append(tmp_path / ("sessions/1" if is_parent_there else "elsewhere") / "rollout-parent.jsonl", rollout())
    pipeline.ingest(append(tmp_path / "sessions/2/rollout-fork.jsonl", write.codex_fork("fork", rollout(), at(10))))
    pipeline.ingest(parent)

    assert stored(pipeline) == [(n, TALK[n]) for n in (0, 1, 4, 5)]


def test_a_fork_that_is_stored_under_its_own_ids_adds_nothing(pipeline, tmp_path):
    records = write.codex_fork("fork", rollout(), at(10))
    fork = append(tmp_path / "rollout-fork.jsonl", [write.codex_rollout("fork", at(10)), *records[2:]])
    pipeline.ingest(fork)
    for name in ("cursors", "lineages"):
        for file in (pipeline.folder / name).iterdir():
            file.unlink()
    fork.unlink()
    append(tmp_path / "rollout-parent.jsonl", rollout())
    pipeline.ingest(append(fork, records))

    assert sorted(texts(pipeline)) == sorted(TALK)


def test_our_commands_in_a_codex_rollout_do_not_move_the_ids_after_them(pipeline, tmp_path):
    def call(command):
        payload = {"type": "function_call", "name": "shell", "call_id": "c", "arguments": json.dumps({"cmd": command})}
        return {"type": "response_item", "payload": payload}

    records = [rollout()[0], call("betterdb search quince"), call("betterdb about quince"), rollout()[2]]
    pipeline.ingest(append(tmp_path / "rollout.jsonl", records))

    assert texts(pipeline) == ["Planted."]
    assert pipeline.store.turns.get([derive_id(derive_id("codex", "parent", "rollout"), 1, "Planted.")])


def test_a_turn_that_other_rules_redacted_is_not_stored_again(pipeline, tmp_path):
    path = tmp_path / "chat.jsonl"
    for text in ("The door code is quince.", "The door code is [REDACTED]."):
        path.unlink(missing_ok=True)
        pipeline.ingest(append(path, write.plain("Hello.", text)))

    assert len(stored(pipeline)) == 2


def cursor_chat(wrapping=""):
    prompt = f"<timestamp>Thursday, Mar 5, 2026, 3:30 PM (UTC)</timestamp>{wrapping}<user_query>{TALK[0]}</user_query>"
    return [
        {"role": role, "message": {"content": [{"type": "text", "text": text}]}}
        for role, text in zip(ROLES, (prompt, TALK[1]), strict=True)
    ]


def test_cursor_rewrites_and_copies_repeat_nothing(pipeline, tmp_path):
    pipeline.ingest(path := append(tmp_path / "one.jsonl", cursor_chat()))
    path.unlink()
    pipeline.ingest(append(path, cursor_chat("<rules>Be brief.</rules>")))
    pipeline.ingest(shutil.copy(path, tmp_path / "two.jsonl"))

    assert texts(pipeline) == TALK[:2]


def test_a_cursor_chat_is_off_if_any_folder_that_its_hooks_named_is(pipeline, switches, tmp_path):
    switches.turn_off("pattern", "/work/diary")
    pipeline.capture.lineages.add("cursor", "one", Lineage(folders=("/work/shop", "/work/diary")))
    pipeline.ingest(append(tmp_path / "one.jsonl", cursor_chat()))

    assert not stored(pipeline)


@pytest.mark.parametrize("folders", [("web", "diary", "web"), ("diary", "web", "diary")])
@pytest.mark.parametrize("reach", ["pattern", "project"])
def test_each_turn_is_judged_by_the_folder_that_it_was_said_in(pipeline, switches, tmp_path, folders, reach):
    switches.turn_off(reach, "/work/diary")
    claude = [user(f"Claude in {name}.", cwd=f"/work/{name}") for name in folders]
    codex = [write.codex_rollout("moving", at(0), cwd=f"/work/{folders[0]}")]
    for name in folders:
        codex += [
            {"type": "turn_context", "payload": {"cwd": f"/work/{name}"}},
            write.codex_said("user", f"Codex in {name}.", at(1)),
        ]
    pipeline.ingest(append(tmp_path / "claude.jsonl", claude))
    pipeline.ingest(append(tmp_path / "codex.jsonl", codex))

    assert set(texts(pipeline)) == {"Claude in web.", "Codex in web."}
    assert [project.name for project in pipeline.store.catalog.projects()] == ["web"]


@pytest.mark.parametrize(
    ("pattern", "folder"),
    [("links/diary", "real"), ("real", "links/diary"), ("links/diary/2*", "real/2026"), ("links/*", "real")],
)
def test_a_switch_holds_through_symbolic_links(tmp_path, pattern, folder):
    (tmp_path / "real/2026").mkdir(parents=True)
    (tmp_path / "links").mkdir()
    (tmp_path / "links/diary").symlink_to(tmp_path / "real")
    switches = Switches(tmp_path, lambda: 0)
    switches.turn_off("pattern", f"{tmp_path}/{pattern}")

    assert switches.is_off(ProjectLocation(name="any"), f"{tmp_path}/{folder}", "")
    assert not switches.is_off(locations.locate(str(tmp_path)), str(tmp_path), "")


def test_a_link_to_a_file_that_is_off_is_off(pipeline, switches, tmp_path):
    (tmp_path / "notes.md").symlink_to(tmp_path / "diary/today.md")
    switches.turn_off("pattern", f"{tmp_path}/diary")
    records = [
        tool_use("Read", {"file_path": "notes.md"}, cwd=tmp_path),
        tool_result("quince", is_error=True, cwd=tmp_path),
    ]
    pipeline.ingest(append(tmp_path / "chat.jsonl", records))

    assert not stored(pipeline)


def test_case_is_ignored_only_where_the_disk_ignores_it(tmp_path):
    (tmp_path / "Diary").mkdir()
    switches = Switches(tmp_path, lambda: 0)
    switches.turn_off("pattern", "diary")
    ignores_case = (tmp_path / "dIARY").exists()

    assert switches.is_off(ProjectLocation(name="any"), f"{tmp_path}/Diary", "") == ignores_case
    if not ignores_case:
        (tmp_path / "dIARY").symlink_to("Diary")  # answers as such a disk does
    assert switches.is_off(ProjectLocation(name="any"), f"{tmp_path}/Diary", "")


def test_private_words_stay_out_of_later_turns_and_subagents(pipeline, tmp_path):
    path = append(tmp_path / f"{SESSION}.jsonl", [user("Draft it. <private>Zorblatt is leaving</private>")])
    helper = append(tmp_path / SESSION / "subagents/agent-1.jsonl", [user("Write to Zorblatt.", isSidechain=True)])
    pipeline.ingest(helper)
    pipeline.ingest(path)
    later = [
        assistant("A letter for Zorblatt.", gitBranch="zorblatt-exit", at=to_iso(at(1))),
        tool_use("Write", {"file_path": "zorblatt.md"}),
        tool_result("No such user: zorblatt", is_error=True),
    ]
    pipeline.ingest(append(path, later))

    assert len(stored(pipeline)) == 5
    assert b"zorblatt" not in pipeline.dump().lower()
    assert pipeline.capture.lineages.without_echoes("claude-code", SESSION, ["cat zorblatt"]) == ["cat [REDACTED]"]
    assert not [file for file in pipeline.folder.glob("[cl]*s/*") if b"zorblatt" in file.read_bytes().lower()]


@pytest.mark.parametrize(
    ("field", "text", "purges"),
    [
        ("transcript", "User: Hello.", 0),
        ("transcript", "User: Hi <private>quince</private>", 1),
        ("wrong", "Hi <private>quince</private>", 1),
    ],
)
def test_a_pushed_item_that_redaction_changed_asks_for_a_purge(pipeline, field, text, purges):
    pipeline.store.inbox.push(json.dumps({field: text}).encode())
    pipeline.run(store_next)

    assert pipeline.store.purges.mark().repeats == purges
