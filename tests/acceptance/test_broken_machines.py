"""Lost files, moved folders, another store and a frozen service, with real processes."""

import json
import os
import shutil
import signal
import subprocess

from betterdb.clients.installers.entries import hook_command
from betterdb.frontends import launcher
from tests.support.agent import Agent
from tests.support.mcp import with_client
from tests.support.servers import eventually


def test_a_lost_manifest_loses_nothing_and_a_cut_file_is_reported_and_read_again(product, ollama):
    product.set(ollama_url=ollama.url, embed_model="words")
    product.ask("remember", text="We deploy on Tuesdays.", folder=str(product.folder))
    product.close()
    files = product.home.path / "valkey/appendonlydir"
    (increment,) = files.glob("*.incr.aof")
    size = increment.stat().st_size
    (files / "appendonly.aof.manifest").unlink()
    assert product.ask("status")["problems"] == []
    agent = Agent(product)
    assert "Tuesdays" in agent.stored()
    agent.talk("Where do the logs go?", "To the gazelle bucket.")
    agent.await_stored("gazelle")
    product.close()

    os.truncate(increment, size + 7)
    assert "lost writes from 20" in product.ask("status")["problems"][0]
    agent.await_stored("gazelle")
    assert "Tuesdays" in agent.stored()
    assert "lost writes" in Agent(product).insist("SessionStart", source="startup")
    assert "lost-writes" in [finding["check"] for finding in product.ask("doctor")["findings"]]
    product.ask("replay")
    eventually(lambda: not product.ask("status")["problems"])


def test_a_moved_data_folder_is_not_made_anew_unless_that_is_asked_for(product):
    product.run("install", "--client", "claude-code", "--yes")
    command, moved = hook_command(product.home, "claude-code"), product.user_home / "moved"
    product.run("start")
    shutil.move(product.home.path, moved)
    eventually(lambda: not launcher.is_locked(moved / "run/service.lock"))

    def fire(name):
        event = json.dumps({"hook_event_name": name, "session_id": "one", "cwd": str(product.folder)})
        return subprocess.run(command, shell=True, input=event, text=True, capture_output=True, env=product.env).stdout

    async def search(client, call):
        assert "is gone" in await call("search_context", query="logs")

    assert "is gone" in fire("SessionStart")
    assert fire("UserPromptSubmit") == fire("Stop") == ""
    assert "is gone" in product.run("doctor", status=1).stdout
    with_client(product, search)
    assert not product.home.path.exists()
    assert product.json("start")["memories"] == 0


def test_a_conversation_waits_for_a_service_with_its_own_store(product, database):
    product.run("start", env={"BETTERDB_VALKEY_URL": database.url})
    agent, same_store = Agent(product), Agent(product, env={"BETTERDB_VALKEY_URL": database.url})
    assert "another BETTERDB_VALKEY_URL" in agent.insist("SessionStart", source="startup")
    assert agent.fire("UserPromptSubmit", prompt="Where do the logs go?") == ""
    agent.talk("Where do the logs go?", "To the gazelle bucket.")
    same_store.talk("And the metrics?", "To the heron bucket.")
    same_store.await_stored("heron")
    assert "gazelle" not in agent.stored()
    product.close()

    agent.await_stored("gazelle")
    assert "heron" not in agent.stored()


def test_the_mcp_server_ends_with_its_stdin_and_stop_ignores_a_stale_pid(product):
    service = product.ask("status")["pids"]["service"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    search = {"name": "search_context", "arguments": {"query": "logs"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(product.command("mcp"), env=product.env, **pipes) as server:

        def send(method, **more):
            print(json.dumps({"jsonrpc": "2.0", "method": method, **more}), file=server.stdin, flush=True)

        try:
            send("initialize", id=1, params=hello)
            server.stdout.readline()
            send("notifications/initialized")
            os.kill(service, signal.SIGSTOP)
            send("tools/call", id=2, params=search)
            send("ping", id=3)
            server.stdout.readline()
            server.stdin.close()
            assert server.wait(60) == 0
        finally:
            server.kill()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        info = product.home.path / "run/service.json"
        info.write_text(json.dumps(json.loads(info.read_text()) | {"pid": bystander.pid}))
        assert launcher.stop(product.home)
        assert bystander.poll() is None
