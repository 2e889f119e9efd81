"""The viewer's server: who gets in, and what its own operations answer."""

import httpx
import psutil
import pytest

from betterdb.core.errors import NotFoundError
from betterdb.core.operations.base import Operation, Request
from betterdb.frontends.connection import Connection
from betterdb.recall.outlines import keys_in, outline_of
from tests.support.agent import Agent
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.team import join
from tests.support.transcripts import append, plain, repository, write_files
from tests.support.viewer import Viewer, address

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
    assert product.run("ui", "--no-open").stdout.startswith(f"{viewer.origin}/?token=")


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
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(product, viewer, method, path):
    url = httpx.URL(address(product))
    hosts = ["example.com", f"example.com:{url.port}", f"127.0.0.1:{url.port}.example.com"]
    origins = ["https://example.com", "null", "http://127.0.0.1:1", f"{viewer.origin}.example.com"]
    for headers in [*({"Host": host} for host in hosts), *({"Origin": origin} for origin in origins)]:
        response = viewer.http.request(method, path, params=url.params, headers=headers)
        assert (response.status_code, "set-cookie" in response.headers) == (403, False)


def test_the_token_becomes_a_cookie_that_scripts_and_other_sites_do_not_get(product, viewer):
    url = address(product)
    headers = viewer.http.get(url).headers

    assert "HttpOnly; SameSite=Strict" in headers["set-cookie"]
    assert "default-src 'none'" in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
    assert viewer.http.post("/api/status", headers={"Origin": viewer.origin}).status_code == 200
    assert product.files_holding(httpx.URL(url).params["token"]) == []


def test_a_token_works_once_and_is_no_cookie(product, viewer):
    url, cookie = address(product), next(iter(viewer.http.cookies))
    as_cookie = {"Cookie": f"{cookie}={httpx.URL(url).params['token']}"}

    assert [httpx.get(url, trust_env=False).status_code for _ in range(2)] == [200, 401]
    assert httpx.get(viewer.origin, headers=as_cookie, trust_env=False).status_code == 401
    assert viewer.http.get(url).status_code == 200  # a browser that is signed in may open it again


def test_the_page_and_the_api_each_keep_their_own_operations(product, viewer, monkeypatch):
    monkeypatch.setenv("BETTERDB_OLLAMA_URL", product.env["BETTERDB_OLLAMA_URL"])
    for name in ("ingest", "export", "import", "tokens/add", "connect", "hook", "ui", "given"):
        assert viewer.post(name).status_code == 404
    assert viewer.http.get("/%2e%2e/server.py").status_code == 404
    with pytest.raises(NotFoundError):
        Connection(product.home, print).call(Operation("lanes", Request, list), Request())


def test_bad_input_is_named(viewer):
    response = viewer.post("timeline", all_projects=True, until="soon")

    assert (response.status_code, response.json()["error"][:22]) == (400, "The until is not valid")
    assert viewer.post("timeline", all_projects=True, back_to="2026-13-45").status_code == 400
    assert viewer.post("transcript", id="nothing").status_code == 404


def test_the_page_names_no_folder_and_reads_no_file_outside_a_project(product, viewer, tmp_path):
    outside = write_files(repository(tmp_path / "outside"), {"a.py": "hidden = 1\n"})
    inside = repository(tmp_path / "inside")
    (inside / "link.py").symlink_to(outside / "a.py")
    project = httpx.URL(address(product, inside)).params["project"]

    for query in ("../outside/a.py:1", f"{outside}/a.py:1", "link.py:1"):
        assert viewer.call("why", project=project, folder=str(outside), query=query) is None
    assert viewer.post("rules", project=str(outside)).status_code == 400
    assert viewer.post("remember", project="0123456789abcdef", text="No such project").status_code == 400


def test_a_forgotten_passage_leaves_a_gap_and_an_archived_one_is_listed(product, viewer):
    ingest(product, "long", "long", "Which driver?", "The zebra printer has its own.", "And carts?", "They have none.")
    project = viewer.project("long")
    zebra, carts = (
        viewer.call("search", project=project, query=query, kinds=["passage"])["hits"][0]["id"]
        for query in ("zebra printer", "carts")
    )

    viewer.call("forget", ids=[zebra], confirmed=True)
    viewer.call("archive", id=carts)

    texts = [turn["text"] for turn in viewer.call("transcript", id="long")["turns"]]
    assert texts == ["[forgotten]", "[forgotten]", "And carts?", "They have none."]
    assert [hit["id"] for hit in viewer.call("notes", project=project, which="archive")["memories"]] == [carts]


def test_days_follow_the_named_zone_across_summer_time(product, viewer):
    for name, at in (("winter", "2026-01-15T07:30:00Z"), ("summer", "2026-07-15T07:30:00Z")):
        ingest(product, "seasons", name, f"Plan the {name} sale", "The sale is planned.", at=at)

    def days(zone):
        listed = viewer.call("timeline", project=viewer.project("seasons"), time_zone=zone, minutes_east=-480)
        return [each["day"] for each in listed["days"]]

    eventually(lambda: days("America/Los_Angeles") == ["2026-07-15", "2026-01-14"])
    assert days("No/Such_Zone") == ["2026-07-14", "2026-01-14"]


def test_the_cost_of_a_day_is_the_sum_of_its_receipts(product, viewer):
    product.run("remember", "Amounts are integer cents")
    for _ in range(2):
        Agent(product).insist("SessionStart", source="startup")
    receipts = product.json("log")["injections"]

    days = viewer.call("cost", minutes_east=330)

    assert len({day["day"] for day in days}) == 30
    assert sum(day["injections"] for day in days[-2:]) == len(receipts) >= 2
    assert sum(day["tokens"] for day in days[-2:]) == sum(receipt["tokens"] for receipt in receipts)


def test_a_connected_machine_shows_the_same_of_its_own_conversations_on_the_server(product, viewer, server, tmp_path):
    answer, prompt = "The export was slow because it loaded every line item separately.", "Why was the export slow?"
    try:
        folder = repository(tmp_path / "depot", "https://example.com/web/depot.git")
        agent = Agent(product, folder)
        agent.talk("Before the team: tidy the logs", "The logs are tidy now.")
        agent.await_stored("tidy now")
        join(product, server, server.token("ada", "web"), cwd=folder)
        agent.talk("Why is the export slow?", answer)
        project = viewer.project("depot")

        def turns():
            return [turn["text"] for turn in viewer.call("transcript", id=agent.session)["turns"]]

        eventually(lambda: answer in turns())
        assert (len(turns()), turns()[1]) == (4, "The logs are tidy now.")
        eventually(lambda: answer in viewer.post("timeline", project=project).text)

        assert agent.session[:8] in viewer.call("brief", project=project)["text"]
        assert answer in viewer.call("handoff", session_id=agent.session)["text"]

        later = Agent(product, folder)
        eventually(lambda: answer in later.fire("UserPromptSubmit", prompt=prompt))
        at_ms = viewer.call("injections", session_id=later.session)[0]["at_ms"]
        (item,) = viewer.call("injected", session_id=later.session, at_ms=at_ms)
        assert answer in "".join(item["lines"])
        hit = viewer.call("search", project=project, query="export line item", kinds=["passage"])["hits"][0]
        assert viewer.call("memory", id=hit["id"])["source"][-1]["said"]["text"] == answer

        id = viewer.call("remember", project=project, text="Fix refunds", kind="thread")["id"]
        assert viewer.call("memory", id=id)["can_share"]
        viewer.call("share", ids=[id, hit["id"]], shared=True)
        assert viewer.call("notes", project=project, which="threads")["memories"][0]["author"] == "ada"

        bob = server.caller("bob", "web")
        assert bob.call("source-turns", id=hit["id"]) == []
        assert bob.call("timeline")["days"] == []
        assert bob.post("transcript", id=agent.session).status_code == 404
        private = {"keys": keys_in(outline_of("Task: Why is the export slow?")), "at_ms": 2**50}
        named = {"sources": [hit["id"]], "sessions": [agent.session], "handoff_of": agent.session}
        assert bob.call("given", **named, **private) == {"memories": {}, "quotes": {}, "titles": {}}
    finally:
        product.run("disconnect")
