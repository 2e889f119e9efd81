"""What the team's server keeps from teammates and from web pages."""

from betterdb.service.team.operations import OFFERED
from tests.acceptance.test_team import SHOP, batch, over_mcp
from tests.support.servers import eventually

INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}},
}


def test_no_answer_gives_a_teammate_what_is_the_owners_own(server):
    ada, bob = server.caller("ada", "private"), server.caller("bob", "private")
    pushed = batch("The walrus tank is cleaned by walrus.py") | {"ended": True}
    reply = {"id": "7" * 16, "position": 1, "role": "assistant", "text": "I fixed the walrus tank's cleaning schedule."}
    pushed["turns"].append(pushed["turns"][0] | reply)
    pushed["origin"] |= {"source": "/home/ada/diary.jsonl", "session_id": "ada-talk"}
    ada.call("push", batch=pushed)
    (summary,) = eventually(lambda: ada.call("list", kind="summary")["memories"])
    id = summary["id"]
    ada.call("pin", id=id, reason="my appraisal")
    ada.call("share", ids=[id])
    own = ada.call("show", id=id)
    assert (own["pinned"], own["source"], own["session_id"]) == ("my appraisal", "/home/ada/diary.jsonl", "ada-talk")
    assert own["passages"]

    fields = {"id": id, "query": "walrus tank", "name": "walrus", "prompt": "walrus tank", "place": SHOP}
    answers = {name: bob.post(name, **fields).text for name in OFFERED}
    answers["mcp"] = str(over_mcp(bob, lambda client: client.call_tool("get_memory", {"memory_id": id})))

    showing = {name for name, answer in answers.items() if "walrus tank" in answer}
    assert showing >= {"search", "show", "list", "history", "about", "brief", "tools/search_context", "mcp"}
    for private in ("appraisal", "diary", "ada-talk", *own["passages"]):
        assert [name for name, answer in answers.items() if private in answer] == []
    assert "diary" in str(over_mcp(ada, lambda client: client.call_tool("get_memory", {"memory_id": id})))


def test_a_foreign_origin_is_refused_on_every_route(server):
    http = server.caller("ada", "origins").http

    def statuses(**headers):
        headers["Accept"] = "application/json, text/event-stream"
        posted = [http.post(path, json=INITIALIZE, headers=headers) for path in ("/mcp", "/v1/membership")]
        return {each.status_code for each in (*posted, http.get("/health", headers=headers))}

    assert statuses() == statuses(Host="memory.test") == statuses(Origin=server.url) == {200}
    assert statuses(Host="memory.test", Origin="https://memory.test") == {200}
    for origin in ("https://other.test", "null", "http://localhost:1", "http://[", ""):
        assert statuses(Origin=origin) == {403}
    assert statuses(Host="rebound.test", Origin="http://rebound.test") == {403}
