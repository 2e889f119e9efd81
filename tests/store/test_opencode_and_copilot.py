"""OpenCode's database and Copilot CLI's events: what is kept, and that forgetting and pausing hold as they change."""

import contextlib
import sqlite3
import time

import pytest

from betterdb.clients.installers.changes import skill_files
from betterdb.clients.table import known_clients
from betterdb.core.errors import InputError
from betterdb.core.ids import short_session_id
from betterdb.core.records import ProjectLocation
from betterdb.core.times import MINUTE_MS, to_iso
from betterdb.host.home import Home
from betterdb.ingest.reader import TranscriptReader
from betterdb.ingest.transcript_files import find_transcripts
from tests.support.forgetting import forget_where, holds
from tests.support.opencode import OpenCode, call, prompt, reply
from tests.support.switching import TALK, add_switches, at, pause_for_the_medlar
from tests.support.transcripts import append

PATCH = "*** Begin Patch\n*** Update File: /work/shop/b.py\n@@\n-old\n+total = sum(prices)\n*** End Patch"


def talk(texts=TALK, start=0):
    return [reply(text, at=at(n)) if n % 2 else prompt(text, at(n)) for n, text in enumerate(texts, start)]


def event(kind, minute=0, **data):
    return {"type": kind, "id": f"{kind}-{minute}-{hash(str(data))}", "timestamp": to_iso(at(minute)), "data": data}


def opening(session="one"):
    return event("session.start", sessionId=session, context={"cwd": "/work/shop", "branch": "fix/vat"})


def tool(name, given, output="", **outcome):
    id = f"{name}-{given}"
    result = outcome or {"success": True, "result": {"content": output}}
    return [
        event("tool.execution_start", toolCallId=id, toolName=name, arguments=given),
        event("tool.execution_complete", toolCallId=id, **result),
    ]


class Copilot:
    def __init__(self, folder):
        self.folder = folder

    def save(self, id, messages):
        (path := self.folder / id / "events.jsonl").unlink(missing_ok=True)
        said = (
            event(f"{each['type']}.message", (each["time"]["created"] - at(0)) // MINUTE_MS, content=_text(each))
            for each in messages
        )
        return append(path, [opening(id), *said])


def _text(message):
    return message.get("text") or message["content"][0]["text"]


@pytest.fixture(params=[1, 2])
def opencode(request, tmp_path):
    return OpenCode(tmp_path / "data" / "opencode.db", request.param)


@pytest.fixture(params=[1, 2, "copilot"])
def client(request, tmp_path):
    return Copilot(tmp_path) if request.param == "copilot" else OpenCode(tmp_path / "opencode.db", request.param)


@pytest.fixture
def switches(pipeline):
    return add_switches(pipeline)


def read(path):
    reader = TranscriptReader(path, None, project=None, fallback=ProjectLocation(name="shop"))
    turns = [turn for turns, _ in reader.batches() for turn in turns]
    return reader, [(turn.tool if turn.role == "annotation" else turn.role, turn.text, *turn.files) for turn in turns]


def stored(pipeline):
    """Each turn's text, by conversation and in order. One that was taken back has a minus before it."""
    conversations = {memory.conversation for memory in pipeline.memories("passage")}
    turns = (turn for each in conversations for turn in pipeline.store.turns.all(each) if turn.text.strip("\0"))
    return ["-" * turn.is_taken_back + turn.text for turn in sorted(turns, key=lambda turn: turn.said_at_ms)]


def test_what_is_kept_of_opencode(opencode):
    asked = {"questions": [{"question": "Which rate?"}]}
    refusal = "The user rejected permission to use this specific tool call with the following feedback: Not by force."
    work = [
        {"type": "reasoning", "text": "Thinking."},
        "Looking.",
        call("bash", {"command": "make test"}, "KeyError: 'vat'", exit=2),
        call("shell", {"command": "git commit -m Vat"}, "[main 1a2b3c4] Vat", exit=0),
        call("read", {"filePath": "/work/shop/a.py"}, "The text of a file."),
        call("apply_patch", {"patchText": PATCH}),
        call("bash", {"command": "git push -f"}, error=refusal),
        call("question", asked, answers=[["19%"]]),
        call("todowrite", {"todos": [{"content": "Ship it", "status": "pending"}]}),
        call("betterdb-memory_search_context", {"query": "medlar"}, error="No medlar."),
        call("execute", {"code": "search('medlar')"}, error="No medlar."),
        call("bash", {"command": "betterdb search medlar"}, "No medlar.", exit=1),
    ]
    reader, turns = read(opencode.save("ses_1", [prompt("Fix the VAT.", at(0)), reply(*work, at=at(1))], title="VAT"))

    assert [turn for turn in turns if turn[0] != "lines"] == [
        ("user", "Fix the VAT."),
        ("assistant", "Looking."),
        ("action", "make test"),
        ("error", "Exit code 2\nKeyError: 'vat'"),
        ("action", "git commit -m Vat"),
        ("action", "", "a.py"),
        ("action", "", "b.py"),
        ("action", "git push -f"),
        ("user", "Not by force."),
        ("user", '"Which rate?"="19%"'),
        ("todo", "Ship it"),
        ("commit", "1a2b3c4 Vat"),
        ("title", "VAT"),
    ]
    assert [turn[2] for turn in turns if turn[0] == "lines"] == ["b.py"]
    assert (reader.cursor.origin.session_id, reader.cursor.origin.location.name) == ("ses_1", "shop")


def test_what_is_kept_of_copilot(tmp_path):
    failed = 'KeyError\n<shellId: 0 completed with exit code 2>\n\nTool "bash" succeeded. Additional guidance from X'
    refusal = {"code": "rejected", "message": "The user rejected this tool call. User feedback: Not by force."}
    by_subagent = [event("user.message", content="Look around."), *tool("view", {"path": "/work/shop/c.py"})]
    events = [
        opening(),
        event("user.message", content="Fix the VAT.", transformedContent="Fix the VAT. A medlar."),
        event("user.message", content="The text of a skill.", source="skill-pdf"),
        event("user.message", content="/betterdb-forget the medlar"),
        event("user.message", content='The user explicitly invoked the "/betterdb-forget" skill. The medlar.'),
        event("hook.end", output={"additionalContext": "A medlar."}),
        event("assistant.message", content="Looking.", reasoningText="Thinking."),
        *tool("bash", {"command": "make test"}, failed),
        *tool("bash", {"command": "git commit -m Vat"}, "[main 1a2b3c4] Vat\n<exited with exit code 0>"),
        *tool("apply_patch", PATCH),
        *tool("bash", {"command": "git push -f"}, success=False, error=refusal),
        *tool("ask_user", {"question": "Which rate?"}, "User selected: 19%"),
        *tool("betterdb-memory-search_context", {"query": "medlar"}, success=False, error={"message": "No medlar."}),
        *(each | {"agentId": "helper"} for each in by_subagent),
        event("session.compaction_complete", summaryContent="The VAT is fixed."),
    ]
    reader, turns = read(append(tmp_path / "events.jsonl", events))

    assert [turn for turn in turns if turn[0] != "lines"] == [
        ("user", "Fix the VAT."),
        ("assistant", "Looking."),
        ("action", "make test"),
        ("error", "Exit code 2\nKeyError"),
        ("action", "git commit -m Vat"),
        ("commit", "1a2b3c4 Vat"),
        ("action", "", "b.py"),
        ("action", "git push -f"),
        ("user", "Not by force."),
        ("assistant", "Which rate?"),
        ("user", "19%"),
        ("action", "", "c.py"),
        ("summary", "The VAT is fixed."),
    ]
    assert (reader.cursor.origin.session_id, reader.cursor.state.branch) == ("one", "fix/vat")


def test_a_fork_repeats_nothing_that_was_stored_forgotten_or_paused(pipeline, switches, client):
    pause_for_the_medlar(switches)
    pipeline.ingest(client.save("parent", talk()))
    forget_where(pipeline, "quince")

    pipeline.ingest(client.save("fork", [*talk(), prompt("Go on.", at(9))]))
    pipeline.ingest(client.save("parent", [*talk(), prompt("Prune.", at(10))]))

    assert stored(pipeline) == ["Go on.", "Watered.", "Go on.", "Prune."]
    assert not holds(pipeline, "quince") and not holds(pipeline, "medlar")


def test_what_is_undone_counts_as_taken_back_once_the_user_goes_on(pipeline, client):
    pipeline.ingest(client.save("one", talk()))
    pipeline.ingest(client.save("one", talk()[:2]))
    pipeline.ingest(client.save("one", talk()[:4]))  # partly redone
    assert stored(pipeline) == TALK

    pipeline.ingest(client.save("fork", talk()[:4]))
    pipeline.ingest(client.save("fork", [*talk()[:2], prompt("Keep it.", at(8))]))
    pipeline.ingest(client.save("one", [*talk()[:4], *talk(["Stop.", "Stopped."], 10)]))

    assert stored(pipeline) == [*TALK[:4], "-Go on.", "-Watered.", "Keep it.", "Stop.", "Stopped."]


def test_the_upgrade_to_version_2_repeats_nothing(pipeline, tmp_path):
    pipeline.ingest(OpenCode(tmp_path / "opencode.db", 1).save("one", talk()))
    forget_where(pipeline, "medlar")

    pipeline.ingest(OpenCode(tmp_path / "opencode.db", 2).save("one", [*talk(), prompt("Prune.", at(9))]))

    assert stored(pipeline) == [*TALK[:2], *TALK[4:], "Prune."]


def test_a_reply_waits_until_it_is_written_and_a_row_that_changes_is_stored_once(pipeline, opencode):
    now = pipeline.now_ms = int(time.time() * 1000)
    asked, queued = prompt("Which fruit?", now - 3), prompt("And then?", now - 1)
    pipeline.ingest(opencode.save("one", [asked, reply("The qui", at=now - 2, is_finished=False), queued]))
    assert stored(pipeline) == ["Which fruit?"]

    for text in ("The quince.", "The quince, I think."):
        pipeline.ingest(opencode.save("one", [asked, reply(text, at=now - 2), queued]))
        assert stored(pipeline) == ["Which fruit?", text, "And then?"]
    forget_where(pipeline, "quince")
    pipeline.ingest(opencode.save("one", [asked, reply("The quince, surely.", at=now - 2), queued]))

    assert not holds(pipeline, "quince")


def test_a_reply_that_a_crash_cut_off_is_kept(opencode):
    _, turns = read(opencode.save("one", [prompt("Go.", at(0)), reply("Half", at=at(1), is_finished=False)]))

    assert turns == [("user", "Go."), ("assistant", "Half")]


def test_conversations_that_begin_in_the_same_millisecond_stay_apart(pipeline, opencode):
    for id, texts in (("one", TALK[:2]), ("two", TALK[2:4])):
        pipeline.ingest(opencode.save(id, talk(texts)))

    assert sorted(stored(pipeline)) == sorted(TALK[:4])
    assert short_session_id("ses_d0000001ffe") != short_session_id("ses_d0000002ffe")


def test_subagents_share_their_conversations_id_its_off_switch_and_its_private_words(pipeline, switches, opencode):
    opencode.save("top", talk(["Use <private>Zq81-walnut-77</private> here.", "Asking."]))
    opencode.save("child", talk(["Look around."], 2), parent="top")
    opencode.save("grandchild", talk(["Try Zq81-walnut-77 there."], 4), parent="child")
    opencode.save("off", talk(["Sell the medlar."], 6))
    opencode.save("off-child", talk(["Price the medlar."], 8), parent="off")
    switches.turn_off("session", "off")

    found = find_transcripts(opencode.path.parent)
    for path in reversed(found):
        pipeline.ingest(path)

    assert [path.name for path in found] == ["top", "child", "grandchild", "off", "off-child"]
    assert {memory.session_id for memory in pipeline.memories("passage")} == {"top"}
    assert holds(pipeline, "there.") and not holds(pipeline, "walnut") and not holds(pipeline, "medlar")


def headless(path):
    reader = TranscriptReader(path, None, project=None, fallback=ProjectLocation(name="shop"))
    return [turn.is_headless for turns, _ in reader.batches() for turn in turns]


def test_a_run_is_headless_with_its_subagents_until_a_person_goes_on(opencode):
    script, answer, person, last = talk()[:4]
    script, person = script | {"files": []}, person | {"files": [], "metadata": {"betterdb": {"headless": False}}}
    top = opencode.save("top", [script, answer, person, last], denied=("question", "plan_enter", "plan_exit"))

    assert headless(top) == [True, True, False, False]
    assert headless(opencode.save("early", talk(["Look."], 0), parent="top")) == [True]
    assert headless(opencode.save("late", talk(["Look."], 4), parent="top")) == [False]
    assert headless(opencode.save("other", talk()[:2], denied=("question",))) == [False, False]


@pytest.mark.parametrize(
    ("fields", "is_headless"),
    [
        ({"files": [{"name": "log.png"}]}, True),
        ({"metadata": {"schedule": {"id": "nightly"}}}, True),
        ({"files": [], "agents": []}, False),
        ({"files": [{"name": "a.py", "mention": {"text": "@a.py"}}]}, False),
    ],
)
def test_who_sent_a_prompt_in_version_2(tmp_path, fields, is_headless):
    assert headless(OpenCode(tmp_path / "opencode.db", 2).save("one", [prompt("Go.", at(0)) | fields])) == [is_headless]


def test_copilots_system_prompt_shows_a_headless_run_from_the_prompt_before_it(tmp_path):
    script = "You are the CLI. You are running in non-interactive mode."
    events = [opening()]
    for minute, system in enumerate([script, None, f"You are an interactive tool.\nThe user's notes: {script}"]):
        events += [event("user.message", minute, content="Go."), event("hook.end")]
        events += [event("system.message", content=system)] if system else []
        events += [event("system.message", content=script) | {"agentId": "helper"}]
        events += [event("assistant.message", minute, content="Done.")]
    path = append(tmp_path / "events.jsonl", [*events, event("user.message", 9, content="More.")])
    path.write_text(path.read_text() + '{"type": "system.mess')

    assert headless(path) == [True] * 4 + [False] * 3


def test_our_skills_in_place_of_their_commands_leave_no_prompt_and_no_title(opencode, tmp_path):
    for file, text in skill_files(known_clients()["opencode"], Home.at(tmp_path)).items():
        expanded = text.decode().split("---\n", 2)[2] + "\nthe medlar"
        assert read(opencode.save(file.parent.name, talk([expanded, "Done."]), title="The medlar"))[1] == [
            ("assistant", "Done.")
        ]


def test_a_prompt_with_our_skill_attached_is_left_out(tmp_path):
    asked = prompt("The medlar", at(0)) | {"skills": [{"id": "betterdb-forget", "name": "betterdb-forget"}]}

    assert read(OpenCode(tmp_path / "opencode.db", 2).save("one", [asked], title="The medlar"))[1] == []


def test_the_database_is_read_beside_a_writer_and_left_as_it_was(opencode):
    path = opencode.save("one", talk())
    before = {file: file.read_bytes() for file in opencode.path.parent.iterdir()}
    assert len(read(path)[1]) == 6
    assert {file: file.read_bytes() for file in opencode.path.parent.iterdir()} == before

    with opencode.connect() as writer:
        opencode.save("one", [*talk(), prompt("Only in the log.", at(9))])
        writer.execute("BEGIN IMMEDIATE")
        writer.execute(f"DELETE FROM {'part' if opencode.version == 1 else 'session_message'}")
        batches = TranscriptReader(path, None, project=None, fallback=ProjectLocation(name="shop")).batches()
        assert len(next(batches)[0]) == 7
        writer.commit()
        assert writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0  # no reader is in its way


def test_a_damaged_row_is_counted_and_a_damaged_database_is_named(opencode):
    path = opencode.save("one", talk())
    with opencode.connect() as connection, connection:
        table = "part" if opencode.version == 1 else "session_message"
        connection.execute(f"UPDATE {table} SET data = '{{\"cut' WHERE data LIKE '%medlar%'")
    reader, turns = read(path)
    assert (reader.counts.skipped_lines, len(turns)) == (1, 5)
    with pytest.raises(InputError, match="no such conversation"):
        read(opencode.path / "two")

    opencode.path.write_bytes(opencode.path.read_bytes()[:5000])
    (opencode.path.parent / "Thumbs.db").write_text("Another program's. " * 20)

    assert find_transcripts(opencode.path.parent) == [opencode.path]
    with pytest.raises(InputError, match=r"opencode\.db: .*malformed"):
        read(opencode.path)


def test_columns_that_older_releases_lack_are_done_without_and_a_missing_table_is_named(opencode):
    path = opencode.save("one", talk())
    sessions, messages = ("session", "part") if opencode.version == 1 else ("session_v2", "session_message")
    with contextlib.closing(sqlite3.connect(opencode.path)) as connection:
        for column in ("permission", "title", "time_created"):
            connection.execute(f"ALTER TABLE {sessions} DROP COLUMN {column}")
        assert len(read(path)[1]) == 6
        connection.execute(f"DROP TABLE {messages}")

    with pytest.raises(InputError, match=r"no such table: session_message|no known client's database"):
        read(path)
