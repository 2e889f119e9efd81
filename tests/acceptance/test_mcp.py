"""The MCP adapter, through the official client and on the wire."""

import json
import re
import subprocess
import sys

from betterdb.core.strings import count_tokens
from tests.support.mcp import with_client
from tests.support.servers import eventually
from tests.support.transcripts import append, git, plain, repository

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "claude-code", "version": "1"}}


def test_the_tools_store_find_show_and_forget(shared_product, tmp_path):
    talk = plain("Which port does staging use?", "Staging uses port 6543.", "And the mail relay?", "That is gone.")
    shared_product.run("ingest", append(tmp_path / "talk.jsonl", talk), "--wait")

    async def scenario(client, call):
        assert "search_context before" in client.instructions[:250]
        tools = (await client.list_tools()).tools
        assert len(tools) <= 10
        assert [tool.name for tool in tools if tool.output_schema or "context" in tool.input_schema["properties"]] == []
        writing = {
            tool.name: tool.annotations.destructive_hint for tool in tools if not tool.annotations.read_only_hint
        }
        assert writing == {"store_insight": False, "update_memory": True, "forget": True, "run_maintenance": True}
        found = await call("search_context", query="staging port", top_k=1)
        assert re.match(r"\[\w{16}\] 2026-03-05 · passage · shop", found)
        (hit,) = (await client.call_tool("search_context", {"query": "staging port", "top_k": 1})).structured_content[
            "hits"
        ]
        assert (hit["id"], hit["project"], hit["session_id"]) == (found[1:17], "shop", "talk")
        assert hit["text"] in found
        assert "mail relay" in await call("get_memory", memory_id=found[1:17])
        listed = await call("list_conversations", since="2026-03-01", query="", scope="all")
        assert "Page 1 of 1" in await call("get_memory", memory_id=re.search(r"\[(\w+)\] Which port", listed)[1])
        assert re.match("error: .*no page 2", await call("get_memory", memory_id="talk", page=2))
        assert "not in a git repository" in await call("why", target="gone.py:1")

        id = re.search(r"[0-9a-f]{16}", await call("store_insight", content="Rotate the keys", category="thread"))[0]
        assert "- [ ] Rotate the keys" in await call("list_open_threads")
        assert [each["id"] for each in (await client.call_tool("list_open_threads")).structured_content["threads"]] == [
            id
        ]
        assert "Nothing was removed yet" in await call("forget", memory_id=id)
        assert id in await call("search_context", query="rotate keys", scope="all", tags=["open-thread"])
        await call("forget", memory_id=id, confirmed=True)
        assert id not in await call("search_context", query="rotate keys")
        assert "Nothing was removed" in await call("forget", memory_id=id, confirmed=True)
        assert re.match("error: .*no memory", await call("get_memory", memory_id=id))

        shared_product.run("rules", "add", "Prefer cents.", "--level", "should", "--source", "https://example.com/adr")
        assert "SHOULD: Prefer cents. (source: https://example.com/adr)" in await call(
            "get_constraints", paths=["a.py"]
        )
        assert (await call("get_constraints", paths=[])).startswith("error: ")

        for number in range(20):
            await call("store_insight", content=f"Budget {number}: " + "ledger " * 2_000, category="pattern")
        assert 1_500 < count_tokens(await call("search_context", query="ledger budget", top_k=20)) <= 2_000

    with_client(shared_product, scenario)


def test_stdout_carries_only_json_rpc_and_the_server_ends_with_its_input(shared_product):
    noisy = (
        "import sys, betterdb.cli.main as cli, betterdb.frontends.connection as c\n"
        "sys.addaudithook(lambda event, given: event == 'import' and given[0] == 'mcp' and print('at import'))\n"
        "call = c.Connection.call\n"
        "c.Connection.call = lambda *given: print('in a call') or call(*given)\n"
        "sys.exit(cli.main())"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", noisy, "mcp"], env=shared_product.env, text=True, **pipes) as server:

        def ask(id, method, params):
            print(
                json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}),
                file=server.stdin,
                flush=True,
            )
            reply = json.loads(server.stdout.readline())
            assert "structuredContent" not in reply["result"]  # this client would show it in place of the text
            return reply["id"]

        assert ask(1, "initialize", HELLO) == 1
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        assert ask(2, "tools/call", {"name": "search_context", "arguments": {"query": "port"}}) == 2
        assert ask(3, "tools/call", {"name": "search_context", "arguments": {"top_k": 99}}) == 3
        rest, log = server.communicate(timeout=30)

    assert (rest, server.returncode) == ("", 0)
    assert "at import" in log
    assert "in a call" in log


def test_the_context_file_holds_the_brief_is_hidden_from_git_and_goes_with_the_server(shared_product):
    folder = repository(shared_product.user_home / "hookless")
    shared_product.run("remember", "We deploy on Tuesdays", cwd=folder)
    file = folder / ".betterdb_context.md"
    env = shared_product.env | {"BETTERDB_CONTEXT_FILE": file.name}

    with subprocess.Popen(shared_product.command("mcp"), cwd=folder, env=env, stdin=subprocess.PIPE):
        eventually(file.exists)
        assert "Tuesdays" in file.read_text()
        assert git(folder, "status", "--porcelain") == ""

    assert git(folder, "status", "--porcelain", "--ignored") == ""
