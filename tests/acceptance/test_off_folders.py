"""Hooks obey the off switches wherever the agent goes, and keep private words out of what they report."""

import json

from tests.support.agent import Agent, run_hook


def test_tool_events_are_reported_only_from_folders_that_are_on(shared_product, tmp_path):
    agent, diary = Agent(shared_product), tmp_path / "diary"
    diary.mkdir()
    workspace = tmp_path / "both.code-workspace"
    workspace.write_text(json.dumps({"folders": [{"path": str(agent.folder)}, {"path": "diary"}]}))
    shared_product.ask("switch", on=False, pattern=str(diary), folder=str(agent.folder))

    def fire(event, root=agent.folder, **fields):
        payload = {"conversation_id": agent.session, "workspace_roots": [str(root)], "hook_event_name": event}
        run_hook(shared_product, json.dumps(payload | fields).encode(), "cursor")

    def fail(name, **fields):
        call = {"tool_name": "Shell", "tool_input": {"command": f"pytest {name}.py"}}
        fire("postToolUseFailure", **call, error_message=f"ModuleNotFoundError: No module named {name}", **fields)

    fire("beforeSubmitPrompt", prompt="Test it. <private>Zorblatt is leaving</private>")
    fail("medlar", cwd=str(diary))
    fail("damson", root=workspace)
    fail("quince_zorblatt")
    agent.await_stored("quince")

    assert not [word for word in ("medlar", "damson", "zorblatt") if word in agent.stored()]
