"""The readers for Codex, Gemini CLI and Cursor."""

import hashlib
import json

import pytest

from betterdb.core.records import ProjectLocation
from betterdb.core.times import to_iso
from betterdb.ingest.reader import TranscriptReader
from tests.support.transcripts import SESSION, append

AT = "2026-03-05T10:00:00Z"
ECHO = "An echoed memory about kumquats"


def read(path, cursor=None, caller=""):
    reading = TranscriptReader(path, cursor, project=None, fallback=ProjectLocation(name="caller", worktree=caller))
    batches = list(reading.batches())
    return [turn for turns, _ in batches for turn in turns], batches[-1][1]


def said(path):
    return [(turn.role, turn.text or turn.files) for turn in read(path)[0] if turn.role != "annotation"]


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def codex_meta(**more):
    git = {"branch": "fix", "commit_hash": "abc123", "repository_url": "https://me:pw@example.com/acme/shop.git"}
    return codex("session_meta", **{"id": SESSION, "cwd": "/gone/shop", "git": git, "source": "cli"} | more)


def completed(kind, id, turn="turn-1", **item):
    return codex("event_msg", type="item_completed", turn_id=turn, item={"type": kind, "id": id, **item})


def codex_call(name, id, **given):
    return codex("response_item", type="function_call", name=name, call_id=id, arguments=json.dumps(given))


def codex_output(id, output):
    return codex("response_item", type="function_call_output", call_id=id, output=output)


def codex_items(role, text):
    return codex("response_item", type="message", role=role, content=[{"type": "input_text", "text": text}])


NEW_CODEX = [
    codex_meta(history_mode="paginated"),
    codex_items("developer", ECHO),
    codex_items("user", "Why is the build red?"),
    completed("UserMessage", "u", content=[{"type": "text", "text": "Why is the build red?"}]),
    codex_call("exec_command", "c1", cmd="make"),
    completed(
        "CommandExecution",
        "c1",
        command=["/bin/sh", "-lc", "make"],
        status="failed",
        exit_code=2,
        aggregated_output="no rule",
    ),
    codex_output("c1", "Process exited with code 2\nOutput:\nno rule"),
    completed(
        "CommandExecution", "c2", command=["sh", "-c", "betterdb search x"], status="failed", aggregated_output=ECHO
    ),
    completed("McpToolCall", "c3", server="betterdb-memory", tool="search_context", result=ECHO),
    completed("FileChange", "c4", changes={"/gone/shop/Makefile": {}}, status="completed"),
    codex_call(
        "update_plan", "c5", plan=[{"step": "Fix", "status": "completed"}, {"step": "Push", "status": "pending"}]
    ),
    completed("AgentMessage", "a", content=[{"type": "Text", "text": "A rule was missing."}]),
    codex_items("assistant", "A rule was missing."),
    codex("compacted", message=ECHO),
]
OLD_CODEX = [
    codex_meta(),
    codex_items("developer", ECHO),
    codex(
        "event_msg",
        type="user_message",
        message="# Context\nOpen tabs\n## My request for Codex:\nWhy is the build red?",
    ),
    codex_call("exec_command", "c1", cmd="make"),
    codex_output("c1", "Wall time: 1\nProcess exited with code 2\nOutput:\nno rule"),
    codex_call("shell", "c2", command=["bash", "-lc", "betterdb search x"]),
    codex_output("c2", json.dumps({"output": ECHO, "metadata": {"exit_code": 1}})),
    codex_call("mcp__betterdb-memory__search_context", "c3", query="x"),
    codex_output("c3", ECHO),
    codex(
        "response_item", type="custom_tool_call", name="apply_patch", call_id="c4", input="*** Update File: Makefile\n"
    ),
    codex_output("c4", "Exit code: 0\nOutput:\nProcess exited with code 1"),
    codex_call("update_plan", "c5", plan=[{"step": "Push", "status": "pending"}]),
    codex("event_msg", type="agent_message", message="A rule was missing."),
    codex_items("assistant", "A rule was missing."),
    codex("event_msg", type="user_message", message="$betterdb-forget kumquats"),
]


def gemini(kind, id, content, **more):
    return {"id": id, "timestamp": AT, "type": kind, "content": content, **more}


def gemini_call(name, output, status="success", **given):
    result = [{"functionResponse": {"name": name, "response": {"output" if status == "success" else "error": output}}}]
    return {"id": name, "name": name, "args": given, "status": status, "result": result}


GEMINI_HEAD = {"sessionId": SESSION, "projectHash": "0" * 64, "startTime": AT}
GEMINI = [
    gemini("user", "1", [{"text": f"<hook_context>{ECHO}</hook_context>\n\nWhy is the build red?"}]),
    gemini(
        "gemini",
        "2",
        "",
        thoughts=[{"description": ECHO}],
        toolCalls=[
            gemini_call("run_shell_command", "Output: no rule\nExit Code: 2\nProcess Group PGID: 7", command="make"),
            gemini_call("mcp_betterdb-memory_search_context", ECHO, "error", query="x"),
            gemini_call("replace", "Done", file_path="Makefile"),
            gemini_call("write_todos", "", todos=[{"description": "Push", "status": "pending"}]),
        ],
    ),
    gemini("user", "3", [{"functionResponse": {"response": {"output": ECHO}}}]),
    gemini("warning", "4", ECHO),
    gemini("gemini", "5", "A rule was missing."),
]


def cursor(role, *blocks):
    content = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    return {"role": role, "message": {"content": content}}


def cursor_call(name, **given):
    return {"type": "tool_use", "name": name, "input": given}


CURSOR = [
    cursor(
        "user",
        f"<timestamp>Thursday, Mar 5, 2026, 3:30 PM (UTC+5:30)</timestamp>\n<rules>{ECHO}</rules>\n"
        "<user_query>\nWhy is the build red?\n</user_query>",
    ),
    cursor("assistant", "[REDACTED]", cursor_call("Shell", command="make")),
    cursor("assistant", cursor_call("Shell", command=f"betterdb remember '{ECHO}'")),
    cursor("assistant", cursor_call("StrReplace", path="Makefile")),
    cursor("assistant", "A rule was missing.\n\n[REDACTED]"),
    {"type": "turn_ended", "status": "success"},
]


def story(error):
    middle = [("error", error), ("action", ("Makefile",)), ("todo", "Push")] if error else [("action", ("Makefile",))]
    return [("user", "Why is the build red?"), ("action", "make"), *middle, ("assistant", "A rule was missing.")]


@pytest.mark.parametrize(
    ("client", "records", "error"),
    [
        ("codex", NEW_CODEX, "Exit code 2\nno rule"),
        ("codex", OLD_CODEX, "Exit code 2\nno rule"),
        ("gemini", [GEMINI_HEAD, *GEMINI], "no rule\nExit Code: 2"),
        ("gemini", [GEMINI_HEAD | {"messages": GEMINI}], "no rule\nExit Code: 2"),
        ("cursor", CURSOR, None),
    ],
)
def test_each_thing_is_read_once_without_echoes_however_the_file_grew(tmp_path, client, records, error):
    path, location, grown = tmp_path / f"{SESSION}.jsonl", None, []
    for record in records:
        turns, location = read(append(path, [record]), location)
        grown += turns

    assert said(path) == story(error)
    assert grown == read(path)[0]
    assert (location.origin.client, location.origin.session_id) == (client, SESSION)
    assert {to_iso(turn.said_at_ms) for turn in grown} == {AT}


def test_damaged_records_are_counted_and_the_rest_is_read(tmp_path):
    for name, records, damage in [
        ("codex", NEW_CODEX, codex("event_msg", type="item_completed", item=7)),
        ("gemini", [GEMINI_HEAD, *GEMINI], gemini("gemini", "9", "", toolCalls=[7])),
        ("cursor", CURSOR, {"role": "assistant", "message": None}),
    ]:
        path = append(tmp_path / f"{name}.jsonl", [records[0], damage, *records[1:]])
        reading = TranscriptReader(path, None, project=None, fallback=ProjectLocation(name="caller"))

        assert [turn.text for turns, _ in reading.batches() for turn in turns if not turn.step][
            -1
        ] == "A rule was missing."
        assert reading.counts.skipped_lines == 1


def test_codex_gives_the_repository_without_its_password(tmp_path):
    turns, location = read(append(tmp_path / "rollout.jsonl", NEW_CODEX))

    assert (location.origin.location.name, location.origin.location.remote) == ("shop", "example.com/acme/shop")
    assert (turns[0].branch, turns[0].commit) == ("fix", "abc123")
    assert "pw@" not in repr(location)


def test_a_command_that_codex_ended_itself_is_no_error(tmp_path):
    server = completed("CommandExecution", "c1", command="npm start", status="failed", exit_code=-1)

    assert said(append(tmp_path / "rollout.jsonl", [NEW_CODEX[0], server])) == [("action", "npm start")]


def test_a_patch_through_codexs_shell_names_its_files(tmp_path):
    command = "cd db && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+a = 1\n*** End Patch\nEOF"
    layouts = (
        [codex_meta(), codex_call("exec_command", "1", cmd=command, workdir="src")],
        [codex_meta(history_mode="paginated"), completed("CommandExecution", "1", command=command, cwd="file://src")],
    )
    for number, records in enumerate(layouts):
        turn = read(append(tmp_path / f"{number}.jsonl", records))[0][0]
        assert (turn.text, turn.files, turn.changes_files) == (command, ("src/db/a.py",), True)


def test_codex_replies_that_share_an_id_are_both_kept(tmp_path):
    replies = [completed("AgentMessage", "msg_0", turn, content=[{"text": turn}]) for turn in ("one", "two")]
    turns, _ = read(append(tmp_path / "rollout.jsonl", [NEW_CODEX[0], *replies]))

    assert len({turn.id for turn in turns}) == 2


@pytest.mark.parametrize(("subagent", "roles"), [("review", ["delegator"]), ({"other": "guardian"}, [])])
def test_codex_subagents_are_read_unless_they_do_housekeeping(tmp_path, subagent, roles):
    path = append(tmp_path / "rollout.jsonl", [codex_meta(source={"subagent": subagent}), OLD_CODEX[2]])

    assert [role for role, _ in said(path)] == roles


def test_a_gemini_message_that_is_written_again_amends_its_turn(tmp_path):
    path = append(tmp_path / "session.jsonl", [GEMINI_HEAD, GEMINI[0], gemini("gemini", "2", "A rule")])
    (_, first), location = read(path)
    summary = {"$set": {"messages": [gemini("user", "new", ECHO)]}}
    (second,), _ = read(append(path, [gemini("gemini", "2", "A rule was missing."), summary]), location)

    assert (second.id, second.text) == (first.id, "A rule was missing.")


def test_the_older_gemini_layout_is_one_indented_document(tmp_path):
    path = tmp_path / "session.json"
    path.write_text(json.dumps(GEMINI_HEAD | {"messages": GEMINI}, indent=2))

    assert said(path) == story("no rule\nExit Code: 2")


def test_gemini_chats_are_filed_under_their_own_folder(tmp_path):
    def project_of(name, *records):
        path = append(tmp_path / "tmp" / name / "chats/session.jsonl", [GEMINI_HEAD, *records, *GEMINI])
        return read(path)[1].origin.location.name

    (tmp_path / "tmp/marked").mkdir(parents=True)
    (tmp_path / "tmp/marked/.project_root").write_text("/gone/shop\n")
    (tmp_path / "projects.json").write_text(json.dumps({"projects": {"/gone/blog": "blog"}}))
    context = gemini("user", "0", "<session_context>\n- **Workspace Directories:**\n  - /gone/wiki\n</session_context>")

    assert project_of("marked") == "shop"
    assert project_of(hashlib.sha256(b"/gone/blog").hexdigest()) == "blog"
    assert project_of("unmarked", {"$set": {"messages": [context]}}) == "wiki"
    assert project_of("f" * 64) == "gemini-ffffffff"


def test_cursor_transcripts_are_filed_under_the_folder_that_gives_their_slug(tmp_path):
    def place_of(folder, caller=""):
        slug = "-".join("".join(c if c.isascii() and c.isalnum() else " " for c in str(folder)).split())
        path = append(tmp_path / "projects" / slug / "agent-transcripts/id/id.jsonl", CURSOR)
        return read(path, caller=str(caller))[1].origin.location

    for folder in ("my work/pay_api", "my/other", "项目"):
        (tmp_path / folder).mkdir(parents=True)

    assert place_of(tmp_path / "my work/pay_api").path == str(tmp_path / "my work/pay_api")
    assert place_of(tmp_path / "项目", caller=tmp_path / "项目").name == "项目"
    assert place_of("/gone/shop").name == "gone-shop"


def test_a_cursor_transcript_that_is_rewritten_adds_only_what_is_new(pipeline, tmp_path):
    path = append(tmp_path / "id.jsonl", [cursor("user", "First"), cursor("user", "Again"), cursor("user", "Again")])
    before = {turn.id for turn in read(path)[0]}
    pipeline.ingest(path)
    path.unlink()
    pipeline.ingest(append(path, [cursor("user", "Again"), cursor("user", "Again"), cursor("user", "Last")]))

    assert len(before) == 3
    lines = [line for memory in pipeline.memories("passage") for line in memory.text.splitlines()]
    assert sorted(lines) == [f"User: {text}" for text in ("Again", "Again", "First", "Last")]
