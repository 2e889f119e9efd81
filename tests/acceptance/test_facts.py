"""Facts, the profile and permissions, through the commands, the tools and the hooks."""

import json
import re
import tomllib

from tests.support.agent import Agent
from tests.support.mcp import with_client
from tests.support.product import Product
from tests.support.team import Caller, join
from tests.support.transcripts import repository


def test_an_agent_saves_and_replaces_a_fact_when_reminded(shared_product):
    product = shared_product
    old = product.json("remember", "Always use npm in this repo.")["id"]
    (product.folder / "pnpm-lock.yaml").touch()
    agent, prompt = Agent(product), "npm keeps mangling the lockfile so we went over to pnpm"
    agent.write(prompt, "Noted")
    reminded = agent.fire("UserPromptSubmit", prompt=prompt)
    assert not reminded or re.search(f"store_insight.*{old}", reminded)  # a hook may miss its deadline

    async def scenario(client, call):
        fact = {"content": "Use pnpm, since npm mangled the lockfile.", "file": "pnpm-lock.yaml"}
        assert old in await call("store_insight", **fact)
        assert (await call("store_insight", content="Lost", replaces=["0" * 16])).startswith("error: ")
        assert f"replaces {old}" in await call("store_insight", **fact, replaces=[old])

    with_client(product, scenario)

    (fact,) = [each for each in product.json("facts")["facts"] if each["is_saved_by_agent"]]
    assert (fact["session_id"], bool(fact["turn"])) == (agent.session, True)
    brief = Agent(product).insist("SessionStart", source="startup")
    assert re.search("saved by an agent.*see pnpm-lock.yaml.*Use pnpm", brief)
    assert "Always use npm" not in brief
    for _ in range(3):
        assert "meant to last" not in Agent(product).fire("UserPromptSubmit", prompt="From now on, use tabs.")


def test_a_recurring_preference_is_suggested_and_the_profile_opens_a_new_project(shared_product):
    product = shared_product

    def suggested():
        return {each["text"]: each["id"] for each in product.ask("facts", folder="/")["suggested"]}

    for project in ("one", "two"):
        for text in ("Answer briefly.", "Sort imports by length."):
            product.ask("remember", text=text, folder="/", project=project)
    ids = suggested()
    product.run("facts", "--confirm", ids["Answer briefly."])
    product.run("facts", "--dismiss", ids["Sort imports by length."])
    product.ask("remember", text="Sort imports by length", folder="/", project="three")
    assert suggested() == {}
    id = product.ask("remember", text="In all my projects, sign off every commit.", folder="/")["id"]
    (product.home.path / "rules.toml").write_text('[[rules]]\nlevel = "must"\ntext = "Write in English"\n')

    new = repository(product.user_home / "new")
    brief = Agent(product, new).insist("SessionStart", source="startup")
    assert all(text in brief for text in ("Write in English", "Answer briefly", "sign off"))
    assert "Sort imports" not in brief
    assert "sign off" in Agent(product, new).insist("UserPromptSubmit", prompt="commit this")
    product.run("forget", id, "--yes")
    assert "sign off" not in product.ask("brief", folder=str(new))["text"]


def test_the_profile_opens_a_teams_project_and_stays_on_this_machine(server, product):
    token = server.token("ada", "profiles")
    join(product, server, token, cwd=(folder := repository(product.user_home / "ours")))
    here = {"folder": str(folder)}

    product.ask("remember", text="Never force-push.", everywhere=True, **here)
    old = product.ask("remember", text="The shop listens on port 8080.", **here)["id"]
    saved = product.ask("remember", text="Port 9090 is the shop's.", replaces=[old], **here)

    assert saved["replaced"] == [old]
    assert re.search("force-push.*9090", product.ask("brief", **here)["text"], re.DOTALL)
    assert len(product.ask("facts", **here)["facts"]) == 2
    assert "force-push" not in str(Caller(server, token).call("list"))
    assert Caller(server, token).post("remember", text="Be brief", project="x", everywhere=True).is_client_error


def test_install_allows_reading_and_saving_and_uninstall_takes_back_only_that(tmp_path):
    product = Product(tmp_path)
    settings = product.user_home / ".claude/settings.json"
    settings.parent.mkdir()
    theirs = {"permissions": {"allow": ["Bash(ls)", "mcp__betterdb-memory__why"]}}
    settings.write_text(json.dumps(theirs))
    clients = ["--client=claude-code", "--client=codex", "--client=gemini", "--yes"]
    policy = product.user_home / ".gemini/policies/betterdb-memory.toml"

    product.run("install", *clients)

    codex = tomllib.loads((product.user_home / ".codex/config.toml").read_text())["mcp_servers"]["betterdb-memory"]
    claude = json.loads(settings.read_text())["permissions"]["allow"]
    for allowed in map(str, (claude, codex["tools"], tomllib.loads(policy.read_text()))):
        assert "store_insight" in allowed and "search_context" in allowed and "forget" not in allowed
    product.run("uninstall", *clients)
    assert (json.loads(settings.read_text()), policy.exists()) == (theirs, False)
