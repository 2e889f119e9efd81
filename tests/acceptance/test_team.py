"""The team's server: who sees what, and a connected machine."""

import asyncio

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from betterdb.core import limits
from betterdb.core.errors import RateLimitError
from betterdb.service.team.operations import OFFERED
from betterdb.service.team.server import BURST, RateLimit
from tests.support.agent import Agent
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.team import Caller, join
from tests.support.transcripts import append, plain, repository

SHOP = {"name": "shop", "path": "/home/dev/shop", "remote": "example.com/acme/shop"}
TURN, CONVERSATION = "a" * 16, "c" * 16
SECRET = "AKIA" + "Q7" * 8


def batch(text, **origin):
    turn = {"id": TURN, "conversation": CONVERSATION, "position": 0, "exchange": 0, "role": "user", "said_at_ms": 1}
    origin |= {"conversation": CONVERSATION, "session_id": "s", "client": "plain", "source": "s.jsonl", "place": SHOP}
    return {"format": 1, "origin": origin, "turns": [turn | {"text": text}], "receipt": "r"}


def over_mcp(caller, scenario):
    async def run():
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {caller.token}"}, trust_env=False, timeout=60, verify=False
            ) as http,
            Client(streamable_http_client(f"{caller.server.url}/mcp?project=shop", http_client=http)) as client,
        ):
            return await scenario(client)

    return asyncio.run(run())


def attempts(schema, ids):
    """Return the distinct requests of this schema that aim at these memories."""
    return list({repr(each): each for each in (attempt(schema, id) for id in ids)}.values())


def attempt(schema, id):
    """Fills a request with whatever could reach another person's memory."""
    aimed = {"id": id, "memory_id": id, "ids": [id], "query": "walrus", "prompt": "walrus tank", "name": "walrus.py"}
    aimed |= {
        "text": "overwritten",
        "content": "overwritten",
        "category": "decision",
        "confirmed": True,
        "closed": True,
    }
    aimed |= {"wants_brief": True, "receipt": "r", "batch": batch("overwritten"), "paths": ["walrus.py"]}
    aimed |= {"session_id": "s", "wants_checkpoint": True, "files": {"walrus.py": []}}
    aimed |= {"marks": [{"id": id, "is_archived": True}], "conversations": [], "under": "."}
    return {name: value for name, value in aimed.items() if name in schema}


def test_on_no_route_or_tool_can_anyone_read_change_count_or_forget_anothers_personal_memory(server):
    ada = server.caller("ada", "walk")
    others = [server.caller("bob", "walk"), server.caller("ada", "rival"), server.caller("", "walk")]

    def seen_by(caller):
        counted = [caller.call(name) for name in ("membership", "projects")]
        found = [caller.call("search", query="walrus", **where) for where in ({}, {"place": SHOP})]
        return [
            *counted[1:],
            counted[0]["memories"],
            *found,
            caller.call("collect", receipt="r"),
            caller.call("has-turn", id=TURN),
        ]

    before = [seen_by(caller) for caller in others]
    ada.call("push", batch=batch("The walrus lives in the tank"))
    ada.call("remember", text="Feed the walrus in walrus.py", kind="thread", place=SHOP)
    ada.call("remember", text="A private walrus plan", project="walrus-plans")
    eventually(lambda: ada.call("collect", receipt="r"))
    eventually(lambda: "summary" in [each["kind"] for each in ada.call("list")["memories"]])
    hers = ada.call("list")["memories"]
    assert sorted(each["kind"] for each in hers) == ["decision", "passage", "summary", "thread"]
    assert [seen_by(caller) for caller in others] == before

    ids = [each["id"] for each in hers]

    async def every_tool(client):
        answers = []
        for tool in (await client.list_tools()).tools:
            for arguments in attempts(tool.input_schema["properties"], ids):
                answers.append(await client.call_tool(tool.name, arguments))
        for resource in (await client.list_resources()).resources:
            answers.append(await client.read_resource(resource.uri))
        return answers

    for caller in others:
        answers = [
            caller.post(name, **fields, **where)
            for name, operation in OFFERED.items()
            for fields in attempts(operation.request.__struct_fields__, ids)
            for where in ({"place": SHOP}, {"all_projects": True, "folder": str(server.folder)})
        ]
        answers.append(caller.post("forget", matching="walrus", confirmed=True))
        answers.append(caller.post("forget", conversation="s", confirmed=True))
        assert {answer.status_code for answer in answers} == {200, 400, 404}
        everything = "".join(answer.text for answer in answers) + repr(over_mcp(caller, every_tool))
        assert [
            words for words in ("lives in", "Feed the", "private walrus", "walrus-plans") if words in everything
        ] == []
        assert caller.call("list", project="walrus-plans")["memories"] == []
        caller.call("forget", place=SHOP, confirmed=True)

    assert ada.call("list")["memories"] == hers
    assert "lives in the tank" in repr(
        over_mcp(ada, lambda client: client.call_tool("search_context", {"query": "walrus tank"}))
    )


def test_a_shared_memory_reaches_the_team_under_its_authors_name_and_no_further(server):
    ada, bob, rival = server.caller("ada", "sharing"), server.caller("bob", "sharing"), server.caller("eve", "other")
    id = ada.call("remember", text="We deploy on Tuesdays", kind="warning", place=SHOP)["id"]

    ada.call("share", ids=[id])

    clone = SHOP | {"name": "my-copy", "path": "/Users/bob/my-copy"}
    [hit] = bob.call("search", query="deploy", place=clone)["hits"]
    assert (hit["id"], hit["scope"], hit["author"]) == (id, "shared", "ada")
    assert "shared by ada" in bob.call("brief", place=clone)["text"]
    assert rival.call("search", query="deploy")["hits"] == []
    summaries = [
        repr(over_mcp(each, lambda client: client.read_resource("memory://shared/summary"))) for each in (bob, rival)
    ]
    assert ["by ada" in summary for summary in summaries] == [True, False]
    for name, operation in OFFERED.items():
        bob.post(name, **attempt(operation.request.__struct_fields__, id), place=clone, shared=False)
    [after] = ada.call("list")["memories"][-1:]
    assert {key: after[key] for key in hit if key != "score"} == {key: hit[key] for key in hit if key != "score"}

    ada.call("share", ids=[id], shared=False)
    assert bob.post("show", id=id).status_code == 404


def test_sharing_a_correction_does_not_revive_what_it_replaced(server):
    ada = server.caller("ada", "corrections")
    old = ada.call("remember", text="We deploy on Fridays", project="shop")["id"]
    new = ada.call("update", id=old, text="We deploy on Tuesdays")["id"]

    ada.call("share", ids=[new])

    brief = ada.call("brief", project="shop")["text"]
    assert "Tuesdays" in brief and "Fridays" not in brief


def test_tokens_are_stored_hashed_open_only_what_they_are_for_and_can_be_revoked(server):
    made = server.json("token", "add", "ada", "--team", "tokens")
    ada, scraper = Caller(server, made["token"]), server.caller()
    ada.call("membership")

    assert server.files_holding(made["token"]) == []
    assert httpx.get(f"{server.url}/health", trust_env=False).json() == {"ok": True}
    metrics = scraper.http.get("/metrics").text
    assert all(
        f"betterdb_{name}" in metrics for name in ("queue_depth", "queue_lag", "failed_items", "request_seconds")
    )
    assert [ada.http.get("/metrics").status_code, scraper.post("membership").status_code] == [401, 401]
    assert {ada.post(name).status_code for name in ("tokens/add", "export", "ingest", "status", "hook")} == {404}
    assert ada.post("remember", text="x" * limits.REQUEST_BYTES).status_code == 400

    server.run("token", "revoke", made["id"])
    assert [ada.post("membership").status_code, ada.http.post("/mcp").status_code] == [401, 401]
    for body in (b"{", b" " * 2**17, iter([b"{}"])):
        assert ada.http.post("/v1/membership", content=body).status_code == 401


def test_a_caller_who_asks_too_often_is_told_to_wait():
    limit = RateLimit()
    for _ in range(BURST):
        limit.spend("ada", 0)

    with pytest.raises(RateLimitError):
        limit.spend("ada", 0)
    limit.spend("bob", 0)
    limit.spend("ada", 1)


def test_one_person_on_two_machines_has_one_memory_and_a_machine_catches_up_after_an_outage(
    server, machine, stand_in_models, tmp_path
):
    laptop, desktop = machine, Product(tmp_path / "desktop", **stand_in_models)
    here, there = (
        repository(each.user_home / name, "git@example.com:acme/api.git")
        for each, name in ((laptop, "api"), (desktop, "copy"))
    )
    try:
        for each, clone in ((laptop, here), (desktop, there)):
            join(each, server, server.token("ada", "machines"), cwd=clone)
        path = append(laptop.user_home / "talk.jsonl", plain("Which port?", f"Port 6543, with the key {SECRET}"))
        assert [laptop.json("ingest", path, cwd=here)["turns"] for _ in range(2)] == [2, 0]
        laptop.run("remember", f"We deploy on Tuesdays, {SECRET}", cwd=here)

        assert "Port 6543" in desktop.texts("port", cwd=there)[0]
        assert "Tuesdays" in Agent(desktop, there).insist("SessionStart", source="startup")
        laptop.run("remember", "cart.py rounds half up", cwd=here)
        assert "half up" in eventually(lambda: Agent(desktop, there).edit("cart.py"), 30)
        assert server.files_holding(SECRET) == []
        (here / "docs").mkdir()
        assert "no project docs" in laptop.run("forget", "--project", "docs", "--yes", cwd=here, status=1).stderr

        server.close()
        try:
            Agent(laptop, here).talk("Said while the server was away", "Noted, okapi")
            eventually(lambda: laptop.ask("status")["spooled"])
            assert {"team", "spool"} <= {each["check"] for each in laptop.json("doctor", status=1)["findings"]}
            assert "did not answer" in Agent(laptop, here).insist("SessionStart", source="startup")
        finally:
            server.start()
        Agent(desktop, there).await_stored("okapi")

        laptop.run("disconnect")
        assert laptop.json("status")["memories"] == 0
    finally:
        desktop.close()


def test_the_token_decides_whose_added_messages_are(server):
    ada, bob, bot = (server.caller(person, "adding") for person in ("ada", "bob", ""))
    ada.call("remember", text="Prices are in cents", place=SHOP)

    def add(caller, animal, **meta):
        messages = [{"role": "user", "content": f"The {animal} is fed at noon with {SECRET}"}]
        return caller.call("add", messages=messages, meta={"project": "Shop", "sessionId": "1", **meta})

    assert add(ada, "walrus") == {"is_stored": True, "notices": []}
    assert "token's holder" in add(bob, "otter", userId="ada", team="other")["notices"][0]
    assert "meta.colour" in add(bot, "heron", colour="red")["notices"][0]

    for caller, animal in ((ada, "walrus"), (bob, "otter"), (bot, "heron")):
        (hit,) = caller.call("search", query="fed at noon", project="shop", kinds=["passage"])["hits"]
        assert (animal in hit["text"], SECRET in hit["text"]) == (True, False)
    assert len({each.call("projects")["projects"][0]["id"] for each in (ada, bob, bot)}) == 1
    assert bob.call("add", transcript="User: Is the tank clean?", project="tank")["is_stored"]
    assert bob.call("search", query="tank", project="tank")["hits"]
    for body in ({}, {"messages": [{"content": "Hi"}]}, batch("Hi", owner="local")):
        assert bob.post("add", **body).status_code == 400


def test_over_http_a_tool_gives_structured_content_unless_the_client_would_hide_the_text(server):
    ada = server.caller("ada", "structured")
    id = ada.call("remember", text="Prices are in cents", project="shop")["id"]
    params = {"name": "search_context", "arguments": {"query": "prices in cents"}}

    def result(user_agent):
        headers = {"Accept": "application/json, text/event-stream", "User-Agent": user_agent}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        return ada.http.post("/mcp?project=shop", json=call, headers=headers).json()["result"]

    assert [hit["id"] for hit in result("my-bot/1.0")["structuredContent"]["hits"]] == [id]
    plain = result("claude-code/2.1.0 (cli)")
    assert id in plain["content"][0]["text"]
    assert "structuredContent" not in plain
