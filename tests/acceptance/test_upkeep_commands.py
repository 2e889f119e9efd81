"""Tiers and upkeep, through the commands, MCP and a real worker."""

from betterdb.store import keys
from betterdb.store.database import Database
from tests.support.mcp import with_client
from tests.support.servers import eventually

RULE = "Always run the database migrations before starting the API server"


def remember(product, text):
    return product.json("remember", text)["id"]


def test_pin_merge_undo_and_export_through_the_commands(shared_product, product, tmp_path):
    old, new = remember(shared_product, RULE), remember(shared_product, RULE.lower() + ";")
    assert shared_product.json("pin", new, "--reason", "lost a day")["pinned"] == "lost a day"
    assert new in shared_product.run("pin").stdout
    assert "Unpin it first" in shared_product.run("archive", new, status=1).stderr
    shared_product.await_embedded()

    assert f"merge      {old}" in shared_product.run("maintain", "--dry-run").stdout
    run = shared_product.json("maintain")["runs"][0]
    assert shared_product.texts("database migrations") == [RULE.lower() + ";"]
    assert "archived" in shared_product.run("search", "database migrations", "--archived").stdout

    shared_product.run("export", tmp_path / "all.jsonl")
    product.run("import", tmp_path / "all.jsonl")
    states = {each["id"]: (each["pinned"], each["archived"]) for each in product.json("list", "--all")["memories"]}
    assert states == {old: ("", f"repeats {new}"), new: ("lost a day", "")}

    shared_product.run("maintain", "--undo")
    assert f"{run['id']} (undone)" in shared_product.run("maintain", "--log").stdout
    assert len(shared_product.texts("database migrations")) == 2


def test_the_tool_and_the_resources(shared_product):
    id = remember(shared_product, "Invoices are kept in cents")

    async def scenario(client, call):
        await call("get_memory", memory_id=id)
        assert "nothing was changed" in await call("run_maintenance", dry_run=True)
        assert "promoted" in await call("run_maintenance", job="nightly")
        assert "Latest upkeep" in (await client.read_resource("memory://status")).contents[0].text
        assert "kept in cents" in (await client.read_resource("memory://personal/summary")).contents[0].text

    with_client(shared_product, scenario)
    assert shared_product.json("show", id)["uses"] == 1


def test_a_worker_catches_up_on_a_missed_job(shared_product):
    remember(shared_product, "Lunch is at noon")
    Database(shared_product.json("status")["valkey_url"]).call("HSET", keys.UPKEEP_TIMES, "weekly", 0)
    shared_product.run("stop")

    eventually(lambda: ["weekly"] in [run["jobs"] for run in shared_product.json("maintain", "--log")["runs"]])
