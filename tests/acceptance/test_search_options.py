"""The options of search, through the command, the Python API and the MCP tool."""

import asyncio
from datetime import date

import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client

from betterdb import MemoryStore
from tests.support.transcripts import append, assistant, plain, tool_use, user


@pytest.fixture(scope="module")
def shop(shared_product):
    product = shared_product
    where = {"cwd": product.folder, "gitBranch": "fix/cart", "at": "2026-03-05T10:00:00Z"}
    edit = tool_use("Edit", {"file_path": str(product.folder / "src/cart/totals.py")}, **where)
    march = [user("Cache the cart.", **where), edit, assistant("The cache keeps a cart for ten minutes.", **where)]
    may = plain("Is the cache too large?", "The cache is now limited to 2 GB.", at="2026-05-20T23:30:00Z")
    files = append(product.folder / "march.jsonl", march), append(product.folder / "may.jsonl", may)
    product.run("remember", "Never flush the cache in production.", "--kind", "warning")
    product.run("ingest", *files, "--wait")
    return product


def months(hits):
    return {"saved" if hit["kind"] == "warning" else hit["created_at"][5:7] for hit in hits}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--kind", "warning"], {"saved"}),
        (["--since", "2026-05-20", "--until", "2026-05-20"], {"05"}),
        (["--as-of", "2026-05-20T12:00Z"], {"03"}),
        (["--as-of", "2026-06-10", "--since", "last month"], {"05"}),
        (["--branch", "fix/cart"], {"03"}),
        (["--client", "plain"], {"05"}),
        (["--file", "totals.py"], {"03"}),
        (["--file", "./src/cart/"], {"03"}),
        (["--file", "totals.py", "--client", "plain"], set()),
    ],
)
def test_filters_narrow_a_search(shop, options, expected):
    assert months(shop.json("search", "cache", "--limit", 20, *options)["hits"]) == expected


@pytest.mark.parametrize("options", [["--as-of", "soon"], ["--since", "2026-06-01", "--until", "2026-01-01"]])
def test_a_bad_time_is_refused(shop, options):
    assert options[-1] in shop.run("search", "cache", *options, status=1).stderr


def test_explain_shows_the_parts_of_a_score(shop):
    assert "= (words " in shop.run("search", "cache", "--explain").stdout


def test_without_a_chat_model_a_deep_search_is_an_ordinary_one_and_says_so(shop):
    deep = shop.json("search", "How long is a cart cached?", "--deep")
    ordinary = shop.json("search", "How long is a cart cached?")

    assert [hit["id"] for hit in deep["hits"]] == [hit["id"] for hit in ordinary["hits"]]
    assert "needs a chat model" in deep["notices"][0]


def test_a_hit_names_its_conversation(shop):
    title = shop.json("search", "cache", "--kind", "passage")["hits"][0]["conversation_title"]

    assert title and f"  in: {title}" in shop.run("search", "cache", "--kind", "passage").stdout


def test_the_python_api_takes_dates_and_paths(shop):
    store = MemoryStore(shop.home.path)
    path = shop.folder / "src/cart/totals.py"

    hits = store.search("cache", project=shop.folder, kinds="passage", until=date(2026, 3, 5), file=path).hits

    assert {hit.branch for hit in hits} == {"fix/cart"}


def test_search_context_filters_and_says_when_nothing_is_relevant(shop):
    async def ask(*calls):
        program, *arguments = shop.command("mcp")
        server = StdioServerParameters(command=program, args=arguments, env=shop.env, cwd=shop.folder)
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            return [(await session.call_tool("search_context", call)).content[0].text for call in calls]

    filtered, unrelated = asyncio.run(
        ask({"query": "cache size", "client": "plain"}, {"query": "Which tomatoes grow large in shade?"})
    )

    assert "2 GB" in filtered and ' · in "' in filtered
    assert "ten minutes" not in filtered
    assert unrelated == "Nothing relevant is in memory."


def test_days_are_those_of_whoever_asks(shared_product, tmp_path):
    said = append(tmp_path / "late.jsonl", [user("The late walrus shipped", at="2026-03-04T22:00:00Z")])
    shared_product.run("ingest", said, "--project", "zones")
    tokyo, london = {"TZ": "JST-9"}, {"TZ": "UTC0"}
    search = ("walrus", "--project", "zones", "--kind", "passage", "--since", "2026-03-05")

    assert "2026-03-05" in shared_product.run("search", *search, env=tokyo).stdout
    assert shared_product.texts(*search, env=london) == []
    forget = ("forget", "--project", "zones", "--yes", "--until")
    assert "Nothing was removed" in shared_product.run(*forget, "2026-03-04", env=tokyo, status=1).stderr
    assert shared_product.json(*forget, "2026-03-05", env=tokyo)["turns"] == 1
