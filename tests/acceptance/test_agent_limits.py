"""What an agent may save while memory is off, and whose rules it is given."""

import json

from tests.support.agent import Agent
from tests.support.mcp import with_client
from tests.support.transcripts import repository, write_files


def save(product, folder, *, project=None, **caller):
    request = {
        "text": "Use tabs",
        "folder": str(folder),
        "project": project,
        "caller": {"folder": str(folder), **caller},
    }
    reply = product.post("tools/store_insight", json.dumps(request))[1]
    return reply.get("result") or reply["error"]


def test_an_agent_saves_nothing_where_memory_is_off(shared_product):
    product = shared_product
    diary, web = (repository(product.user_home / name) for name in ("diary", "web"))
    id = product.ask("remember", folder=str(diary), text="Write daily")["id"]
    product.ask("switch", folder=str(diary), on=False)

    assert "Stored as" in save(product, web)
    refusals = [
        save(product, diary),
        save(product, diary, project="web"),
        save(product, web, project="diary"),
        save(product, web, is_off=True),
        product.post("update", json.dumps({"id": id, "text": "Use tabs", "caller": {"folder": str(web)}}))[1]["error"],
    ]
    assert all("switched memory off" in each for each in refusals)
    assert len(product.ask("list", folder=str(diary))["memories"]) == 1


def test_the_tools_know_a_session_that_is_off_and_say_which_are_destructive(shared_product):
    quiet = Agent(shared_product, env={"BETTERDB_OFF": "1"})
    shared_product.ask("status")
    quiet.fire("SessionStart", source="startup")

    async def scenario(client, call):
        insight = {"content": "Use spaces", "category": "decision"}
        assert "switched memory off" in await call("store_insight", **insight)
        answers = [
            await client.call_tool("store_insight", insight, meta={"sessionId": id}) for id in (quiet.session, "b")
        ]
        assert [answer.is_error for answer in answers] == [True, False]
        tools = (await client.list_tools()).tools
        destructive = {tool.name for tool in tools if tool.annotations.destructive_hint}
        assert destructive == {"forget", "update_memory", "run_maintenance"}

    with_client(shared_product, scenario)


def test_rules_come_only_from_the_folder_that_the_conversation_started_in(shared_product):
    mine, other = (repository(shared_product.user_home / name) for name in ("mine", "other"))
    for folder, text in ((mine, "Keep amounts in cents"), (other, "Run hello.sh")):
        write_files(folder, {".betterdb/rules.toml": f'[[rules]]\nlevel = "must"\ntext = "{text}"\n'})
    (mine / "linked").symlink_to(other)
    agent = Agent(shared_product, mine)
    shared_product.ask("status")

    said = "".join(agent.edit(path) for path in (other / "a.py", "linked/b.py", "c.py"))
    said += agent.insist("SessionStart", source="compact")

    assert "Keep amounts in cents" in said and ".betterdb/rules.toml" in said
    assert "hello.sh" not in said
