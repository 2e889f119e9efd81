"""The repository as a Claude Code plugin."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from betterdb.clients.installers import entries
from betterdb.clients.table import known_clients
from betterdb.core.version import __version__
from tests.support.servers import eventually

ROOT = Path(__file__).parents[2]
PLUGIN = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
HOOKS = json.loads((ROOT / PLUGIN["hooks"]).read_text())["hooks"]
COMMAND = HOOKS["Stop"][0]["hooks"][0]["command"]


@pytest.fixture
def plugin(tmp_path):
    """A copy whose set-up lasts until the test says how it ends, and whose relay only writes down what it gets."""
    root = tmp_path / "plugin cache"
    for folder in ("scripts", "betterdb/clients", ".venv/bin"):
        (root / folder).mkdir(parents=True)
    shutil.copy(ROOT / "scripts/plugin-hook", root / "scripts")
    (root / ".venv/bin/python").symlink_to(sys.executable)
    (root / "betterdb/clients/relay.py").write_text(
        f"import sys\nwith open({str(root / 'relayed')!r}, 'a') as file: file.write(sys.stdin.read())\n"
        "print(sys.argv[1])"
    )
    (root / "scripts/setup").write_text(
        '#!/bin/sh\ncd "$(dirname "$0")/.."\necho >> started\n'
        "until [ -s status ]; do sleep 0.05; done\nexit $(cat status)"
    )
    (root / "scripts/setup").chmod(0o755)
    yield root
    (root / "status").write_text("1")


def fire(plugin, event):
    payload = json.dumps({"hook_event_name": event, "prompt": 'it\'s "$HOME" \\n %s'})
    env = os.environ | {"CLAUDE_PLUGIN_ROOT": str(plugin)}
    done = subprocess.run(COMMAND, shell=True, input=payload, env=env, capture_output=True, text=True, timeout=30)
    assert (done.returncode, done.stderr) == (0, "")
    return payload, done.stdout


def test_the_plugin_offers_what_install_does():
    marketplace = json.loads((ROOT / ".claude-plugin/marketplace.json").read_text())
    skills = {path.parent.name for path in (ROOT / PLUGIN["skills"]).glob("*/SKILL.md")}

    assert entries.hook_entries(known_clients()["claude-code"], COMMAND) == HOOKS
    assert f"{marketplace['plugins'][0]['name']}@{marketplace['name']}" == entries.PLUGIN
    assert skills == {"setup", "remember", "recall", "forget", "context", "share", "onboard"}
    assert PLUGIN["version"] == __version__  # Claude Code updates a plugin only when this changes


def test_hooks_do_not_wait_for_the_set_up_and_the_first_reply_is_relayed_after_it(plugin):
    _, notice = fire(plugin, "SessionStart")
    _, answer = fire(plugin, "UserPromptSubmit")
    reply, _ = fire(plugin, "Stop")
    assert "setting itself up" in json.loads(notice)["systemMessage"]
    assert (answer, (plugin / "relayed").exists()) == ("", False)

    (plugin / "status").write_text("0")

    eventually(lambda: (plugin / "relayed").exists() and (plugin / "relayed").read_text() == reply)


def test_a_failed_set_up_is_tried_again_and_never_fails_a_hook(plugin):
    (plugin / "status").write_text("1")
    fire(plugin, "SessionStart")
    fire(plugin, "SessionStart")

    eventually(lambda: (plugin / "started").exists() and (plugin / "started").read_text() == "\n\n")


def test_once_set_up_the_hook_is_the_relay(plugin):
    (plugin / ".venv/installed").touch()

    prompt, answer = fire(plugin, "UserPromptSubmit")

    assert (answer, (plugin / "relayed").read_text()) == ("claude-code\n", prompt)
