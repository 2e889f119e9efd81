"""How a command went, from hook payloads shaped like the real clients'."""

import pytest

from betterdb.clients.events import parse_event
from betterdb.clients.tool_calls import ToolCall, tool_call
from tests.support.transcripts import append


def after_command(client, command, **fields):
    payload = {"hook_event_name": "PostToolUse", "session_id": "one", "tool_name": "Bash", **fields}
    return parse_event(client, payload | {"tool_input": {"command": command}}, off="", launched_in="")


@pytest.mark.parametrize(
    ("command", "status", "error"),
    [
        ("./migrate", 1, "Exit code 1\n2 failed"),
        ("pytest", 0, None),
        ("pytest | tail", 0, "2 failed"),
        ("pytest", None, "2 failed"),
        ("./migrate", None, None),
    ],
)
def test_codexs_exit_status_comes_from_its_rollout(tmp_path, command, status, error):
    items = [{"id": "call_1", "exit_code": status}, {"id": "call_12", "exit_code": 9}]
    rollout = append(tmp_path / "rollout.jsonl", [{"type": "event_msg", "payload": {"item": each}} for each in items])
    fields = {"tool_use_id": "call_1", "transcript_path": str(rollout), "tool_response": "2 failed"}

    assert tool_call(after_command("codex", command, **fields)).error == error


@pytest.mark.parametrize(
    ("ending", "call"),
    [
        ("<shellId: 0 completed with exit code 2>", ToolCall("Bash", command="make", error="Exit code 2\nOops")),
        ("<shellId: 0 completed with exit code 0>", ToolCall("Bash", command="make")),
        ("<command with shellId: 0 is still running>", None),
    ],
)
def test_copilots_exit_status_ends_its_output_and_a_subagent_counts_as_its_parents(ending, call):
    result = {"text_result_for_llm": f"Oops\n{ending}"}
    event = after_command("copilot", "make", tool_result=result, agent_id="one", parent_agent_id="parent")

    assert (tool_call(event), event.session_id, event.agent) == (call, "parent", "one")


@pytest.mark.parametrize(
    ("before", "after", "files"),
    [
        ("cd src && ", "", ("src/a.py",)),
        ("mkdir -p 'my app'; cd 'my app' && cd ../my\\ lib\n", "\n", ("my lib/a.py",)),
        ('cd "/work/shop" && ', "", ("/work/shop/a.py",)),
        ("cd src && ", "\npytest", ()),
        ("echo ", "", ()),
    ],
)
def test_a_patch_through_codexs_shell_is_an_edit_in_the_folder_that_it_moved_to(before, after, files):
    command = f"{before}apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: a.py\n+cd x\n*** End Patch\nEOF{after}"

    assert tool_call(after_command("codex", command, tool_response="Success.")).files == files
