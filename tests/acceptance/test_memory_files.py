import json
import re
import uuid

from tests.support.agent import run_hook
from tests.support.servers import eventually
from tests.support.team import join

RULE = "Refunds are always kept in integer cents."


def save(product, folder, text, home=".claude"):
    folder.mkdir(exist_ok=True)
    memory = product.user_home / home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(folder)) / "memory"
    memory.mkdir(parents=True, exist_ok=True)
    (memory / "rule.md").write_text(f"---\nname: rule\nmetadata:\n  originSessionId: {uuid.uuid4()}\n---\n{text}\n")
    return memory / "rule.md"


def brief_for(product, client):
    event = {"hook_event_name": "SessionStart", "session_id": str(uuid.uuid4()), "cwd": str(product.folder)}
    return json.dumps(run_hook(product, json.dumps(event).encode(), client))


def test_a_memory_file_serves_the_other_agents_and_is_followed(product):
    file = save(product, product.folder, RULE, home="moved")
    env = {"CLAUDE_CONFIG_DIR": str(product.user_home / "moved")}
    assert [product.json("ingest", file.parent, env=env)["facts"] for _ in range(2)] == [1, 0]
    eventually(lambda: RULE in brief_for(product, "codex"), 30)
    assert RULE not in brief_for(product, "claude-code")
    assert RULE in product.json("brief")["text"]
    (product.folder / "AGENTS.md").write_text(f"- {RULE}")
    assert RULE not in brief_for(product, "codex") + product.json("brief")["text"]
    file.write_text("Refunds are always kept as decimals.")
    eventually(lambda: "as decimals" in brief_for(product, "codex"), 30)


def test_a_team_gets_the_facts_of_chosen_projects_as_personal_ones(product, server):
    file = save(product, product.folder, RULE)
    save(product, product.user_home / "diary", "Entries are always dated in the evening.")
    ann, bob = (server.caller(name, "memory files") for name in ("ann", "bob"))
    join(product, server, ann.token, product.folder)
    assert product.json("ingest", product.user_home / ".claude")["facts"] == 2
    assert [each["text"] for each in ann.call("list", all_projects=True)["memories"]] == [RULE]
    assert bob.call("list", all_projects=True)["memories"] == []
    file.unlink()
    eventually(lambda: ann.call("list", all_projects=True)["memories"] == [], 30)
