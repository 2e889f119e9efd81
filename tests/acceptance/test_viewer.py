"""The viewer's server: who gets in, and what its own operations answer."""

import httpx
import psutil
import pytest

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.base import Operation, Request
from betterdb.frontends.connection import Connection
from tests.support.agent import Agent
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.team import Server, join
from tests.support.transcripts import append, plain
from tests.support.viewer import Viewer

PLACES = [("GET", "/"), ("GET", "/main.js"), ("GET", "/nowhere"), ("POST", "/api/status")]


@pytest.fixture(scope="module")
def product(isolated, tmp_path_factory):
    ollama = StandInOllama()
    settings = {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "none"}
    product = Product(tmp_path_factory.mktemp("product"), **settings)
    yield product
    product.close()
    ollama.stop()


@pytest.fixture(scope="module")
def viewer(product):
    return Viewer(product)


def ingest(product, project, name, *texts, **options):
    product.run("ingest", append(product.user_home / f"{name}.jsonl", plain(*texts, **options)), "--project", project)


def test_it_listens_on_loopback_alone_and_keeps_its_address(product, viewer):
    service = psutil.Process(product.json("status")["pids"]["service"])
    listening = [each.laddr for each in service.net_connections("inet") if each.status == psutil.CONN_LISTEN]

    assert [f"http://{each.ip}:{each.port}" for each in listening] == [viewer.origin]
    assert viewer.origin.startswith("http://127.0.0.1:")
    assert product.run("ui", "--no-open").stdout.startswith(viewer.url)


def test_the_browser_is_given_the_address(product, viewer, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {tmp_path}/next && mv {tmp_path}/next {tmp_path}/opened\n')
    browser.chmod(0o700)

    url = product.json("ui", env={"BROWSER": str(browser)})["url"]

    eventually((tmp_path / "opened").exists)
    assert (tmp_path / "opened").read_text().strip() == url


@pytest.mark.parametrize(("method", "path"), PLACES)
def test_nothing_is_served_without_the_token(viewer, method, path):
    cookie = next(iter(viewer.http.cookies))
    tries = [{}, {"params": {"token": ""}}, {"params": {"token": "wröng"}}, {"headers": {"Cookie": f"{cookie}=wrong"}}]
    with httpx.Client(base_url=viewer.origin, trust_env=False) as stranger:
        for options in tries:
            response = stranger.request(method, path, **options)
            assert (response.status_code, "set-cookie" in response.headers) == (401, False)
            assert "betterdb ui" in response.text


@pytest.mark.parametrize(("method", "path"), PLACES)
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(viewer, method, path):
    address = httpx.URL(viewer.url)
    hosts = ["example.com", f"example.com:{address.port}", f"127.0.0.1:{address.port}.example.com"]
    origins = ["https://example.com", "null", "http://127.0.0.1:1", f"{viewer.origin}.example.com"]
    for headers in [*({"Host": host} for host in hosts), *({"Origin": origin} for origin in origins)]:
        response = viewer.http.request(method, path, params=address.params, headers=headers)
        assert (response.status_code, "set-cookie" in response.headers) == (403, False)


def test_the_token_becomes_a_cookie_that_scripts_and_other_sites_do_not_get(product, viewer):
    headers = viewer.http.get(viewer.url).headers

    assert "HttpOnly; SameSite=Strict" in headers["set-cookie"]
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
    assert viewer.http.post("/api/status", headers={"Origin": viewer.origin}).status_code == 200
    assert product.files_holding(httpx.URL(viewer.url).params["token"]) == []


def test_the_page_and_the_api_each_keep_their_own_operations(product, viewer, monkeypatch):
    monkeypatch.setenv("BETTERDB_OLLAMA_URL", product.env["BETTERDB_OLLAMA_URL"])
    for name in ("ingest", "export", "import", "tokens/add", "connect", "hook", "ui"):
        assert viewer.post(name).status_code == 404
    assert viewer.http.get("/%2e%2e/server.py").status_code == 404
    with pytest.raises(NotFoundError):
        Connection(product.home, print).call(Operation("lanes", Request, list), Request())


def test_bad_input_is_named(viewer):
    response = viewer.post("conversation", id="a", start=-1)

    assert (response.status_code, response.json()["error"][:22]) == (400, "The start is not valid")
    assert viewer.post("conversation", id="nothing").status_code == 404


def test_the_timeline_mixes_conversations_and_saved_memories_latest_first(product, viewer):
    ingest(product, "diary", "march", "Why is the cart slow?", "An index is missing.", at="2026-03-05T10:00:00Z")
    ingest(product, "diary", "april", "Rename the cart", "It is the basket now.", at="2026-04-05T10:00:00Z")
    product.run("remember", "Baskets expire after a week", "--project", "diary")

    first, rest = (viewer.call("timeline", folder="/", project="diary", start=start, limit=2) for start in (0, 2))

    assert first["entries"][0]["memory"]["text"] == "Baskets expire after a week"
    titles = [entry["conversation"]["title"] for entry in (first["entries"][1], *rest["entries"])]
    assert titles == ["Rename the cart", "Why is the cart slow?"]
    assert (first["has_more"], rest["has_more"]) == (True, False)


def test_a_hit_opens_at_its_words_and_a_forgotten_one_leaves_a_gap(product, viewer):
    texts = [f"Remark {number} about 🛒 carts." for number in range(120)]
    texts[91] = "The 🦓 zebra printer needs its own driver."
    ingest(product, "long", "long", *texts)
    hit = viewer.call("search", folder="/", project="long", query="zebra printer", kinds=["passage"])["hits"][0]

    page = viewer.call("conversation", id=hit["id"])
    marked = [part for turn in page["turns"] for part in turn["parts"][1::2]]
    assert texts[91] in marked
    assert all(part in hit["text"] for part in marked)
    assert ["".join(turn["parts"]) for turn in page["turns"]] == texts[page["start"] :]

    viewer.call("forget", ids=[hit["id"]], confirmed=True)
    after = viewer.post("conversation", id=page["heading"]["id"], start=page["start"]).text
    assert "[forgotten]" in after
    assert "zebra" not in after


def test_the_cost_of_a_day_is_the_sum_of_its_receipts(product, viewer):
    product.run("remember", "Amounts are integer cents")
    for _ in range(2):
        Agent(product).insist("SessionStart", source="startup")
    receipts = product.json("log")["injections"]

    days = viewer.call("cost", minutes_east=330)

    assert len({day["day"] for day in days}) == 30
    assert sum(day["injections"] for day in days[-2:]) == len(receipts) >= 2
    assert sum(day["tokens"] for day in days[-2:]) == sum(receipt["tokens"] for receipt in receipts)


def test_a_connected_machine_shows_and_shares_what_is_on_the_teams_server(product, viewer, tmp_path):
    server = Server(tmp_path, ollama_url=product.env["BETTERDB_OLLAMA_URL"], embed_model="words")
    server.start()
    try:
        join(product, server, server.token("ada", "--team", "web"), "shop")
        ids = [product.json("remember", text, "--kind", "thread")["id"] for text in ("Fix refunds", "Tidy logs")]
        everywhere = {"folder": "/", "all_projects": True}

        viewer.call("share", ids=ids[:1], shared=True)
        viewer.call("close", id=ids[1])

        assert [(hit["text"], hit["author"]) for hit in viewer.call("threads", **everywhere)["memories"]] == [
            ("Fix refunds", "ada")
        ]
        entries = viewer.call("timeline", **everywhere)["entries"]  # the own store's are among them
        assert {entry["memory"]["id"] for entry in entries if entry["memory"]} >= set(ids)
    finally:
        product.run("disconnect")
        server.close()
