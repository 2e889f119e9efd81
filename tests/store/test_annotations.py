import json

import msgspec
import pytest

from betterdb.clients.git_output import commits_made
from betterdb.core.annotations import line_digests
from betterdb.core.operations.forget import ForgetRequest
from betterdb.ingest.capture import Capture
from betterdb.ingest.storing import store_next
from betterdb.ingest.switches import Switches
from betterdb.memories.forget.forgetting import forget
from betterdb.recall.reading import detail

PLAN = "/home/ann/.claude/plans/otter.md"
LONG = "echo " + " ".join(f"word{number}" for number in range(200))


def said(role, content, **more):
    return {"type": role, "message": {"content": content}, **more}


def called(id, tool, output="ok", is_error=False, **given):
    return [
        said("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}]),
        said("user", [{"type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error}]),
    ]


WORK = [
    {"type": "summary", "summary": "Of another file", "leafUuid": "elsewhere"},
    {"type": "summary", "summary": "Rounding prices", "leafUuid": "u3"},
    said("user", "Round the prices for Zanzibar <private>Quillfeather</private>"),
    *called(
        "a", "Edit", file_path="/srv/shop/a.py", old_string="kept = 1000", new_string="kept = 1000\nnew = 2000 + 1"
    ),
    *called("b", "Edit", is_error=True, file_path="/srv/shop/b.py", old_string="x", new_string="never written"),
    *called("c", "Write", file_path=PLAN, content="# Plan\nFirst weigh the walrus for Quillfeather.\nThen rest."),
    *called("d", "Edit", file_path=PLAN, old_string="Then rest.", new_string="Then ship."),
    *called("e", "Write", file_path="/tmp/secrets.txt", content="pelican"),
    *called("f", "Bash", "[main 1a2b3c4] Round prices", command="git commit -am 'Round prices'"),
    *called("g", "Bash", command=LONG, description="Warm the gazebo"),
    {"type": "custom-title", "customTitle": "Prices"},
    {"type": "custom-title", "customTitle": "Prices"},
    said("user", "We rounded prices.", isCompactSummary=True),
    said("assistant", "Done."),
]


def write(folder, records, name="s1"):
    common = {"sessionId": name, "cwd": "/srv/shop"}
    lines = (
        json.dumps(
            each | common | {"uuid": f"u{at}", "timestamp": f"2026-03-01T10:00:{at:02}Z"} if "message" in each else each
        )
        for at, each in enumerate(records)
    )
    path = folder / f"{name}.jsonl"
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def notes(pipeline):
    store = pipeline.store
    found = (turn for each in store.catalog.every_conversation() for turn in store.turns.annotations(each.pk))
    return [(turn.tool, turn.text) for turn in found if turn.tool]


def sorts(pipeline):
    return [sort for sort, _ in notes(pipeline)]


def forget_words(pipeline, words, confirmed=True):
    request = ForgetRequest(matching=words, confirmed=confirmed)
    return forget(pipeline.store, pipeline.folder / "spool", request, "local")


ALL = ["title", "lines", "document", "document", "commit", "description", "command", "chosen-title", "summary"]


@pytest.mark.parametrize("first_end", [4, len(WORK)])
def test_annotations_are_the_same_however_a_transcript_grows(pipeline, tmp_path, first_end):
    for end in range(first_end, len(WORK) + 1):
        pipeline.ingest(write(tmp_path, WORK[:end]))
    assert sorts(pipeline) == ALL
    assert ("lines", line_digests("new = 2000 + 1")[0]) in notes(pipeline)
    assert ("commit", "1a2b3c4 Round prices") in notes(pipeline)
    assert not any(word in pipeline.dump() for word in (b"Quillfeather", b"pelican", b"another file"))


def test_a_document_and_a_command_are_found_and_opened_whole(pipeline, tmp_path):
    pipeline.ingest(write(tmp_path, WORK))
    plan = detail(pipeline.store, pipeline.search("walrus")[0].id, "local")
    assert "walrus" in plan.after[0]
    assert plan.after[0].endswith("Then ship.")
    command = detail(pipeline.store, pipeline.search("gazebo")[0].id, "local")
    assert f"# Warm the gazebo\n$ {LONG}" in "".join(command.after)


def test_a_forget_takes_titles_and_summaries_also_of_a_fork_and_keeps_new_ones_out(pipeline, tmp_path):
    fork = [*WORK, said("user", "Go on"), {"type": "ai-title", "aiTitle": "Fork"}]
    pipeline.ingest(write(tmp_path, WORK))
    pipeline.ingest(write(tmp_path, fork, "s2"))
    assert "Also goes: Title: Fork" in forget_words(pipeline, "Zanzibar", confirmed=False).notices
    forget_words(pipeline, "Zanzibar")
    pipeline.ingest(write(tmp_path, [*fork, {"type": "ai-title", "aiTitle": "Zanzibar"}], "s2"))
    assert sorts(pipeline) == ALL[1:-2]


def test_annotations_go_with_their_action_whenever_they_arrive(pipeline, tmp_path):
    pipeline.ingest(write(tmp_path, WORK[:4]))
    forget_words(pipeline, "a.py")
    pipeline.ingest(write(tmp_path, WORK))
    forget_words(pipeline, "word199")
    forget_words(pipeline, "walrus")
    assert sorts(pipeline) == ["document"]
    assert b"gazebo" not in pipeline.dump()


def test_withheld_turns_keep_titles_and_summaries_out(pipeline, tmp_path):
    switches = Switches(tmp_path, pipeline.store.clock)
    switches.turn_off("pattern", "/srv/shop/a.py", from_ms=0)
    pipeline.capture = Capture(pipeline.folder / "cursors", switches.admit, pipeline.store.clock)
    pipeline.ingest(write(tmp_path, WORK[:5]))
    pipeline.ingest(write(tmp_path, WORK))
    assert sorts(pipeline) == ALL[2:-2]


@pytest.mark.parametrize(("forgotten", "expected"), [("absent", ALL), ("Zanzibar", [])])
def test_a_known_transcript_gets_annotations_unless_it_had_a_forget(pipeline, tmp_path, forgotten, expected):
    def push(batch):
        pipeline.store.inbox.push(msgspec.json.encode(batch))

    def without_annotations(batch, folder):
        return msgspec.structs.replace(batch, turns=tuple(each for each in batch.turns if each.role != "annotation"))

    cursors = pipeline.folder / "cursors"
    capture, pipeline.capture = pipeline.capture, Capture(cursors, without_annotations, pipeline.store.clock)
    pipeline.ingest(write(tmp_path, WORK))
    (file,) = cursors.glob("*.json")
    file.write_text(json.dumps({name: v for name, v in json.loads(file.read_text()).items() if name != "annotations"}))
    forget_words(pipeline, forgotten)
    capture.annotate(file, push, is_teams=lambda _: False)
    pipeline.run(store_next)
    assert sorts(pipeline) == expected
    capture.annotate(file, push, is_teams=lambda _: False)
    assert not pipeline.store.inbox


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("git commit --amend --no-edit", "[fix/a 1a2b3c4] Mend it\n Date: today", ["1a2b3c4 Mend it"]),
        ("git commit -qm 'Mend it' && git log --oneline -2", "1a2b3c4 Mend it\n5d6e7f8 Old", ["1a2b3c4 Mend it"]),
        ("git commit -qm 'Mend it'; git log --oneline -1", "5d6e7f8 Old", []),
        ("git -C a commit -q -m 'Mend it' && git rev-parse --short HEAD", "1a2b3c4", ["1a2b3c4 Mend it"]),
        ('git commit -q -m "$(cat <<\'EOF\'\nDon\'t "wait"\n\nBody\nEOF\n)"', "", ['- Don\'t "wait"']),
        ("git commit -q -F - <<'EOF'\nMend it\nEOF", "", ["- Mend it"]),
        ("git commit -m 'Mend it' | tail", "nothing to commit, working tree clean", []),
        ("echo 'git commit -m x'; cat log", "[main 1a2b3c4] Mend it", []),
    ],
)
def test_only_commits_that_were_made_count(command, output, expected):
    assert commits_made(command, output, True) == expected


def test_a_commit_counts_when_codex_reports_its_end_later(pipeline, tmp_path):
    arguments = json.dumps({"cmd": "git commit -m 'Mend it'"})
    records = [
        ("session_meta", {"id": "s1", "cwd": "/srv/shop"}),
        ("response_item", {"type": "function_call", "name": "exec_command", "call_id": "a", "arguments": arguments}),
        ("response_item", {"type": "function_call_output", "call_id": "a", "output": "Process running\nOutput:\n"}),
        ("event_msg", {"type": "exec_command_end", "call_id": "a", "exit_code": 0, "aggregated_output": ""}),
    ]
    pipeline.ingest(write(tmp_path, [{"type": type, "payload": payload} for type, payload in records]))
    assert notes(pipeline) == [("commit", "- Mend it")]
