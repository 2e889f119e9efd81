"""What is said in OpenCode reaches Copilot CLI and back, through what `install` wrote."""

import json
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from betterdb.core.times import to_iso
from tests.support.agent import run_hook
from tests.support.opencode import OpenCode, prompt, reply
from tests.support.servers import eventually
from tests.support.transcripts import append, repository, write_files

NODE = shutil.which("node")
HOST = Path(__file__).parents[1] / "support" / "opencode_host.mjs"


@pytest.mark.skipif(not NODE, reason="OpenCode's plugin needs Node.js to run")
def test_history_and_live_talk_cross_between_opencode_and_copilot(product):
    home, now = product.user_home, int(time.time() * 1000) - 60_000
    rules = '[[rules]]\nlevel = "must"\ntext = "Prices are in cents."\n'
    shop = write_files(repository(home / "work/shop"), {".betterdb/rules.toml": rules})
    opencode = OpenCode(home / ".local/share/opencode/opencode.db", 2)
    opencode.save("ses_old", [prompt("Why is the total wrong?", now), reply("Fixed the quince.", at=now)], folder=shop)
    plugin = home / ".config/opencode/plugins/betterdb-memory.js"

    def in_opencode(version, session, **variables):
        command = [NODE, HOST, plugin, str(version), shop, session, "Hello"]
        return subprocess.run(command, env=product.env | variables, capture_output=True, text=True, check=True).stdout

    def in_copilot(event, session, **fields):
        payload = {"hook_event_name": event, "session_id": session, "cwd": str(shop), **fields}
        return (run_hook(product, json.dumps(payload).encode(), "copilot") or {}).get("additionalContext", "")

    assert product.json("install", "--yes", "--client", "opencode", "--client", "copilot")["imported"]["turns"] == 2

    said = [prompt("Where do refunds go?", now + 1), reply("Moved refunds to the medlar queue.", at=now + 2)]
    opencode.save("ses_live", said, folder=shop)
    eventually(lambda: "quince" in in_opencode(2, "ses_live"))
    eventually(lambda: "medlar" in in_copilot("SessionStart", "talk", source="new"))

    events = [
        ("session.start", {"sessionId": "talk", "context": {"cwd": str(shop)}}),
        ("user.message", {"content": "When are invoices sent?"}),
        ("assistant.message", {"content": "Changed the damson job to send invoices nightly."}),
    ]
    records = [{"type": kind, "id": kind, "timestamp": to_iso(now + 9), "data": data} for kind, data in events]
    append(home / ".copilot/session-state/talk/events.jsonl", records)
    in_copilot("SessionEnd", "talk")  # it names no transcript
    for version in (1, 2):
        eventually(lambda v=version: all(map(in_opencode(v, f"ses_{v}").count, ("damson", "Prices are in cents."))))

    # Version 2's service has the variables of the terminal that started it. Only the session's own count.
    opencode.save("ses_off", [prompt("Sell the sloe.", now), reply("Sold the sloe.", at=now)], folder=shop)
    assert "betterdb-memory" not in in_opencode(2, "ses_off", TERMINAL='{"BETTERDB_OFF": "1"}')
    eventually(lambda: "damson" in in_opencode(2, "ses_on", BETTERDB_OFF="1"))
    assert product.json("ingest", opencode.path)["turns"] == 0
    assert "sloe" not in str(product.texts("sloe", cwd=shop))

    def remember_as(session, status, **variables):
        env = {"OPENCODE_SESSION_ID": session, **variables}
        product.run("remember", "The port is 8081.", env=env, cwd=shop, status=status)

    by_subagent = {"hook_event_name": "UserPromptSubmit", "session_id": "ses_off", "agent_id": "ses_child"}
    run_hook(product, json.dumps(by_subagent).encode(), "opencode")
    remember_as("ses_child", 1)
    remember_as("ses_on", 0, BETTERDB_OFF="1")

    product.ask("tools/get_memory", id="ses_live", caller={"folder": str(shop), "session_id": "ses_on"})
    assert product.json("log")["followed_up"] == 1

    product.run("uninstall", "--yes", "--client", "opencode", "--client", "copilot")
    assert not plugin.exists() and not (home / ".copilot/hooks").exists()
