"""The data folder and the clients' settings, as each release left them."""

import contextlib
import json
import shutil
import subprocess
import tomllib
import uuid
from pathlib import Path

import pytest

from tests.fixtures.write_store import CLIENTS, placeholders
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.transcripts import append, user

RELEASES = sorted(file.parent for file in (Path(__file__).parents[1] / "fixtures").glob("*/store.aof"))
SETTINGS = {
    "claude-code": (".claude/settings.json", ".claude.json"),
    "codex": (".codex/hooks.json", ".codex/config.toml"),
    "gemini": (".gemini/settings.json", ".gemini/settings.json"),
    "cursor": (".cursor/hooks.json", ".cursor/mcp.json"),
}
"""Where each client has its hooks, and its MCP servers."""


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def upgraded(release, isolated, tmp_path_factory):
    """This installation, running on what the release left."""
    with contextlib.closing(Product(tmp_path_factory.mktemp("upgraded"))) as product:
        shutil.copytree(release / "data", product.home.path)
        put_installed(product, release)
        product.run("remember", "Releases are cut by the platypus")
        yield product


def put_installed(product, release):
    for name, text in json.loads((release / "installed.json").read_text()).items():
        for placeholder, path in placeholders(product).items():
            text = text.replace(placeholder, path)
        file = product.user_home / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8")


def hooks(product, client):
    """Return the commands of each event, by its name in small letters."""
    events = json.loads((product.user_home / SETTINGS[client][0]).read_text()).get("hooks", {})
    return {
        event.lower(): [handler["command"] for entry in entries for handler in entry.get("hooks", [entry])]
        for event, entries in events.items()
    }


def servers(product, client):
    file = product.user_home / SETTINGS[client][1]
    document = (tomllib if file.suffix == ".toml" else json).loads(file.read_text())
    return list(document.get("mcp_servers", document.get("mcpServers", {})).values())


def stored(product):
    return "\n".join(memory["text"] for memory in product.json("list", "--all", "--limit", 100)["memories"])


def test_the_spool_drains(upgraded):
    eventually(lambda: "A spooled bilby" in stored(upgraded))

    assert upgraded.json("status")["spooled"] == 0


def test_off_switches_hold_and_what_they_withheld_stays_out(upgraded, tmp_path):
    later = {"at": "2026-03-09T10:00:00Z"}
    records = {
        "project": user("A wombat in a project", cwd="/work/private", session="project", **later),
        "pattern": user("A wombat under a path", cwd="/work/clients/acme", session="pattern", **later),
        "session": user("A wombat in a session", session="off-session", **later),
        "pause": user("A wombat during the pause", session="pause", at="2026-03-06T12:00:00Z"),
        "fork": user("A withheld wombat", session="fork", uuid="withheld", **later),
        "allowed": user("An echidna in the open", session="allowed", **later),
    }

    upgraded.run("ingest", *(append(tmp_path / f"{name}.jsonl", [record]) for name, record in records.items()))

    texts = stored(upgraded)
    assert "echidna" in texts and "wombat" not in texts


@pytest.mark.parametrize("client", CLIENTS)
def test_the_installed_hook_gets_an_answer(upgraded, client):
    [command] = hooks(upgraded, client)["sessionstart"]

    def start_session():
        name = "sessionStart" if client == "cursor" else "SessionStart"
        event = json.dumps({"hook_event_name": name, "session_id": str(uuid.uuid4()), "cwd": str(upgraded.folder)})
        return subprocess.run(command, shell=True, input=event, env=upgraded.env, capture_output=True, text=True).stdout

    assert eventually(lambda: "platypus" in start_session(), 20)  # on a busy machine a hook may miss its deadline


def test_the_installed_mcp_server_answers(upgraded):
    entries = [entry for client in CLIENTS for entry in servers(upgraded, client)]
    [(*command, home)] = {(entry["command"], *entry["args"], entry["env"]["BETTERDB_HOME"]) for entry in entries}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    env, pipe = upgraded.env | {"BETTERDB_HOME": home}, subprocess.PIPE

    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=env, cwd=upgraded.folder, text=True) as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert "tools" in json.loads(server.stdout.readline())["result"]["capabilities"]


def test_installing_again_makes_no_duplicates(product, release):
    put_installed(product, release)

    product.run("install", "--yes", "--no-import")

    for client in CLIENTS:
        assert {len(commands) for commands in hooks(product, client).values()} == {1}, client
        assert len(servers(product, client)) == 1, client


def test_uninstalling_removes_what_was_installed(product, release):
    put_installed(product, release)

    product.run("uninstall", "--yes")

    for client in CLIENTS:
        assert (hooks(product, client), servers(product, client)) == ({}, []), client
    assert list(product.user_home.rglob("SKILL.md")) == []
