"""What is kept of a transcript, and what is left out."""

import json
import tracemalloc

import pytest

from betterdb.core import limits
from betterdb.core.errors import InputError
from betterdb.core.records import ProjectLocation
from betterdb.ingest.reader import TranscriptReader
from betterdb.ingest.transcript_files import find_transcripts
from tests.support.transcripts import SESSION, append, assistant, plain, record, tool_result, tool_use, user


def read(path, cursor=None):
    reading = TranscriptReader(path, cursor, project=None, fallback=ProjectLocation(name="shop"))
    turns = []
    for batch, cursor in reading.batches():  # noqa: B007
        turns += batch
    return turns, cursor, reading.counts


def said(path):
    return [(turn.role, turn.text) for turn in read(path)[0]]


@pytest.fixture
def path(tmp_path):
    return tmp_path / f"{SESSION}.jsonl"


def test_talk_commands_files_and_errors_are_kept(path):
    records = [
        user("Fix the build"),
        record("assistant", [{"type": "thinking", "thinking": "Hmm"}, {"type": "text", "text": "On it."}]),
        tool_use("Bash", {"command": "make test"}),
        tool_result("Exit code 2\nno rule for test", is_error=True),
        tool_use("Edit", {"file_path": "/work/shop/src/Makefile", "new_string": "test:"}, id="call-2"),
        tool_result("The file was updated", id="call-2"),
    ]

    turns, _, _ = read(append(path, records))

    assert [turn.text for turn in turns] == [
        "Fix the build",
        "On it.",
        "make test",
        "Exit code 2\nno rule for test",
        "",
    ]
    assert turns[2].call == turns[3].call
    assert (turns[4].files, turns[4].changes_files, turns[4].branch) == (("src/Makefile",), True, "main")


def test_client_noise_is_left_out_and_what_a_person_typed_is_dug_out(path):
    refusal = "The user doesn't want to proceed with this tool use."
    records = [
        user("A skill's body", isMeta=True),
        user("Earlier records, summed up", isCompactSummary=True),
        user("<task-notification>done</task-notification>"),
        user("Wake up", origin={"kind": "cron"}),
        user("<local-command-stdout>ok</local-command-stdout>"),
        user("<command-name>/clear</command-name><command-args></command-args>"),
        user("[Request interrupted by user]"),
        assistant("API Error: 500", isApiErrorMessage=True),
        record("api-request-blob", "A repeat of the prompt"),
        record("attachment", "", attachment={"type": "hook_additional_context", "content": "Injected"}),
        tool_result(refusal, is_error=True),
        tool_use("Bash", {"command": "betterdb search ports"}, id="ours"),
        tool_result("A memory", id="ours", is_error=True),
        user("<command-name>/review</command-name><command-args>the cart</command-args>"),
        user("<system-reminder>Be brief</system-reminder>Ship it"),
        record("attachment", "", attachment={"type": "queued_command", "prompt": "And the docs"}),
        tool_result(f"{refusal} To tell you how to proceed, the user said:\nUse pnpm", is_error=True),
    ]

    assert [text for _, text in said(append(path, records))] == [
        "/review the cart",
        "Ship it",
        "And the docs",
        "Use pnpm",
    ]


def test_a_transcript_brings_its_subagents_whose_task_is_not_the_users_word(path):
    folder = path.with_suffix("") / "subagents"
    task = append(folder / "agent-1.jsonl", [user("Find the port", isSidechain=True)])
    warmup = append(folder / "agent-2.jsonl", [user("Warmup", isSidechain=True), assistant("Ready", isSidechain=True)])
    append(folder / "model-calls/1.jsonl", [user("An echo")])

    assert find_transcripts(append(path, [user("Hi")])) == [path, task, warmup]
    assert (said(task), said(warmup)) == ([("delegator", "Find the port")], [])
    assert read(task)[1].origin.session_id == SESSION


def test_a_huge_transcript_is_streamed_and_only_its_new_part_is_read_again(path):
    output = tool_result("x" * 2**20)
    append(path, [user("Start"), tool_result("y" * 20 * 2**20), *[output] * 279, user("word " * 100_000)])

    tracemalloc.start()
    turns, cursor, counts = read(path)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with path.open("r+b") as file:  # damage that a second pass would count, if it looked here
        file.seek(100 * 2**20)
        file.write(b"\n")
    again, _, second_tally = read(append(path, [assistant("One more")]), cursor)
    path.unlink()

    assert peak < 100 * 2**20
    assert (len(turns), counts.shortened, len(turns[1].text) <= limits.SPEECH_CHARS) == (2, 1, True)
    assert ([turn.text for turn in again], second_tally.skipped_lines) == (["One more"], 0)


def test_a_half_written_line_is_read_once_when_it_is_whole(path):
    line = json.dumps(assistant("誤差を直す"), ensure_ascii=False).encode() + b"\n"
    cut = line.index("差".encode()) + 1
    whole = append(path, [user("Hi")]).read_bytes()
    path.write_bytes(whole + line[:cut])

    first, cursor, counts = read(path)
    path.write_bytes(whole + line)
    second, _, _ = read(path, cursor)

    assert (cursor.offset, counts.skipped_lines) == (len(whole), 0)
    assert [turn.text for turn in first + second] == ["Hi", "誤差を直す"]


def test_a_last_line_without_a_newline_is_stored_once(pipeline, path):
    path.write_text(json.dumps(plain("First")[0]))
    pipeline.ingest(path)
    path.write_text(path.read_text() + "\n" + json.dumps(plain("", "Second")[1]))
    pipeline.ingest(path)

    assert [memory.text for memory in pipeline.memories()] == ["User: First\nAssistant: Second"]


def test_odd_lines_are_counted_and_passed_over(path):
    good = json.dumps(user("one\u2028line"), ensure_ascii=False)
    lines = ['{"type": "user", "mess', "42", json.dumps(user(7)), '{"type": "from-the-future"}', good]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")

    turns, _, counts = read(path)

    assert ([turn.text for turn in turns], counts.skipped_lines) == (["one\u2028line"], 3)


def test_lone_surrogates_are_replaced_and_no_emoji_is_split(pipeline, path):
    pipeline.ingest(append(path, [user("half \ud83e of it"), tool_result("🙂" * 9_000, is_error=True)]))

    texts = [memory.text for memory in pipeline.memories()]

    assert "User: half \ufffd of it" in texts
    assert "".join(texts).encode().count("\ufffd".encode()) == 1


def test_a_fork_and_repeated_imports_add_only_what_is_new(pipeline, path, tmp_path):
    records = [user("Use port 8080"), assistant("Done")]
    pipeline.ingest(append(path, records))
    before = pipeline.memories()
    for number in range(5):
        pipeline.ingest(append(tmp_path / str(number) / path.name, records))
    assert pipeline.memories() == before

    fork = "22222222-2222-4222-8222-222222222222"
    pipeline.ingest(append(tmp_path / f"{fork}.jsonl", [*(r | {"sessionId": fork} for r in records), user("Now 9090")]))

    assert {(m.session_id, m.text) for m in pipeline.memories()} == {
        (SESSION, before[0].text),
        (fork, "User: Now 9090"),
    }


def test_a_json_array_that_grows_gives_only_its_new_turns(tmp_path):
    path = tmp_path / "notes.json"
    path.write_text(json.dumps(plain("Question", "Answer"), indent=2))
    first, cursor, _ = read(path)
    path.write_text(json.dumps(plain("Question", "Answer", "More"), indent=2))

    assert (len(first), cursor.origin.session_id) == (2, "notes")
    assert [(turn.position, turn.text) for turn in read(path, cursor)[0]] == [(2, "More")]


def test_plain_files_of_one_name_are_different_conversations(pipeline, tmp_path):
    for topic in ("carts", "invoices"):
        pipeline.ingest(append(tmp_path / topic / "chat.jsonl", plain(f"About {topic}")))

    assert len({memory.conversation for memory in pipeline.memories()}) == 2


@pytest.mark.parametrize("content", ["just some notes\n", '{"name": "package"}\n', '[{"role": "user", "content": "cut'])
def test_a_file_that_is_no_transcript_gets_an_error_that_names_it(path, content):
    path.write_text(content)

    with pytest.raises(InputError, match=path.name):
        read(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_with_a_byte_order_mark_is_read(path, encoding):
    path.write_bytes('\ufeff{"role": "user", "content": "Łódź"}\n'.encode(encoding))

    assert said(path) == [("user", "Łódź")]


@pytest.mark.parametrize("end", ["", "\n"])
@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_byte_order_mark_is_refused(path, encoding, end):
    path.write_bytes((json.dumps(plain("Hello")) + end).encode(encoding))

    with pytest.raises(InputError, match="UTF-8"):
        read(path)


def test_bytes_that_are_not_utf8_are_replaced_and_a_raw_tab_is_taken(path):
    path.write_bytes('{"role": "user", "content": "Łeba\tport"}\n'.encode("iso-8859-2"))

    assert said(path) == [("user", "\ufffdeba\tport")]


def test_a_tool_of_ours_is_known_by_its_name_and_another_servers_status_is_not(path):
    records = [
        tool_use("mcp__memory__search_context", {}, id="ours"),
        tool_result("A memory", id="ours", is_error=True),
        tool_use("mcp__git__status", {}, id="theirs"),
        tool_result("Not a repository", id="theirs", is_error=True),
    ]

    assert said(append(path, records)) == [("error", "Not a repository")]
