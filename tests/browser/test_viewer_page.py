"""The viewer's page, in a real Chromium."""

import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.transcripts import append, plain
from tests.support.viewer import Viewer, chromium

MARKUP = '<img src="x" onerror="document.title=1"><script>document.title=2</script><b>bold</b>'


@pytest.fixture(scope="module")
def browser(isolated):
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def ollama():
    server = StandInOllama()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def product(browser, ollama, tmp_path_factory):
    settings = {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "none"}
    product = Product(tmp_path_factory.mktemp("product"), **settings)
    texts = [f"Remark {number} about carts." for number in range(120)]
    texts[70:72] = "Why are invoices a cent off?", f"Each invoice line is rounded alone. {MARKUP}"
    product.run("ingest", append(product.user_home / "talk.jsonl", plain(*texts)), "--project", ".", "--wait")
    yield product
    product.close()


@pytest.fixture(scope="module")
def viewer(product):
    return Viewer(product)


@pytest.fixture
def page(browser, viewer):
    """Every test also checks that the page raised nothing, broke no policy and asked no other server."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(viewer.origin) or faults.append(request.url))
    page.goto(viewer.url)
    expect(page.get_by_role("heading", name="Timeline")).to_be_visible()
    yield page
    page.close()
    assert faults == []


def visit(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()


def open_memory(page, view, text):
    visit(page, view)
    expect(page.get_by_role("heading", name=view)).to_be_visible()
    page.locator("#view .row", has_text=text).click()
    expect(page.locator("#detail[aria-busy=false] .statement")).to_contain_text(text)


def test_it_opens_on_the_folders_project_and_the_token_leaves_the_address(page):
    expect(page.locator("#project option:checked")).to_contain_text("shop")
    assert "token" not in page.url

    page.reload()
    expect(page.locator(".row", has_text="Remark 0")).to_contain_text("120 turns")


def test_a_search_by_keyboard_gives_reasons_and_opens_in_the_conversation(page):
    page.keyboard.press("/")
    expect(page.locator("#query")).to_be_focused()
    page.keyboard.type("invoice line rounded")
    expect(page.locator(".row").first.locator(".reasons")).to_contain_text(re.compile(r"words 0\.\d\d"))
    expect(page).to_have_url(re.compile("rounded"))
    expect(page.locator(".content[aria-busy=false]")).to_be_visible()
    page.keyboard.press("ArrowDown")

    expect(page.locator("#detail mark", has_text="rounded alone")).to_be_in_viewport()
    for _ in range(2):
        shown = page.locator(".turn").count()
        page.get_by_role("button", name="earlier turns").click()
        expect(page.locator(".turn")).not_to_have_count(shown)
    page.get_by_role("button", name="later turns").click()
    expect(page.locator(".turn")).to_have_count(120)

    page.keyboard.press("Escape")
    expect(page.locator("#detail")).to_be_hidden()


def test_a_filter_narrows_a_search_and_a_bad_one_is_explained(page):
    visit(page, "Search")
    page.locator("#query").fill("invoices")
    expect(page.locator(".row").first).to_be_visible()
    page.get_by_text("Filters").click()

    page.get_by_label("Until").fill("2025-01-01")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing found")).to_be_visible()

    page.get_by_label("Until").fill("soonish")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Could not read 'soonish' as a time")


def test_markup_in_a_memory_is_shown_as_text(product, page):
    product.run("remember", MARKUP, "--kind", "thread")
    open_memory(page, "Open threads", MARKUP)
    expect(page.locator("#view, #detail").locator("img, script, b:text('bold')")).to_have_count(0)

    visit(page, "Search")
    page.locator("#query").fill(f"rounded {MARKUP}")
    page.locator(".row", has_text="rounded alone").first.click()
    expect(page.locator(".turn", has_text="rounded alone")).to_contain_text(MARKUP)
    expect(page.locator("#view, #detail").locator("img, script, b:text('bold')")).to_have_count(0)
    expect(page).to_have_title("Search · BetterDB Memory")


def test_a_memory_is_pinned_archived_and_forgotten_by_keyboard(product, page):
    id = product.json("remember", "Sessions live in cookies")["id"]
    open_memory(page, "Decisions", "Sessions live in cookies")

    for key, label in [("p", "Unpin"), ("p", "Pin"), ("a", "Restore")]:
        page.keyboard.press(key)
        expect(page.locator("#detail[aria-busy=false]").get_by_role("button", name=label, exact=True)).to_be_visible()
    for key in ("s", "Control+Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("belong to no team")).to_be_visible()
    page.keyboard.press("Escape")
    memory = product.json("show", id)
    assert (memory["pinned"], memory["scope"], bool(memory["archived"])) == ("", "personal", True)

    page.keyboard.press("x")
    expect(page.get_by_role("dialog")).to_contain_text("removes 1 memory")
    page.keyboard.press("Enter")  # Cancel has the focus
    expect(page.get_by_role("dialog")).to_have_count(0)
    product.run("show", id)

    page.keyboard.press("x")
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("status")).to_contain_text("Forgot 1 memory")
    product.run("show", id, status=1)


def test_a_correction_keeps_the_old_text_in_the_history(product, page):
    old = product.json("remember", "Backups run at midnight")["id"]
    open_memory(page, "Decisions", "Backups run at midnight")

    page.keyboard.press("e")
    page.get_by_label("The correct text").fill(" ")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("empty")
    page.get_by_label("The correct text").fill("Backups run at noon")
    page.keyboard.press("Control+Enter")

    expect(page.locator(".statement")).to_have_text("Backups run at noon")
    expect(page.locator(".history .row")).to_contain_text(["Replaces the one from", "replaced"])
    assert product.json("show", old)["replaced_by"]


def test_an_entitys_picture_leads_to_its_neighbours(product, page):
    for text in ("load_cart in src/cart.py raises StockError", "StockError is logged by src/audit.py"):
        product.run("remember", text, "--kind", "mistake")
    visit(page, "Entities")

    page.locator(".chip", has_text="src/cart.py").click()
    page.locator(".graph text", has_text="StockError").click()

    expect(page.locator("#query")).to_have_value("StockError")
    expect(page.locator(".graph a", has_text="audit.py")).to_be_visible()
    expect(page.locator("#view .row")).to_contain_text(["load_cart", "is logged"])


def test_a_closed_thread_leaves_the_list(product, page):
    product.run("remember", "Convert the refunds table", "--kind", "thread")
    open_memory(page, "Open threads", "Convert the refunds table")

    page.keyboard.press("c")

    expect(page.locator("#view .row", has_text="refunds table")).to_have_count(0)


def test_forgetting_by_filter_shows_first_what_would_go(product, page):
    for text in ("Project Kestrel ships in May", "Kestrel has a budget", "Herons stay"):
        product.run("remember", text, "--kind", "pattern")
    visit(page, "Forget")

    page.get_by_label("Containing").fill("kestrel")
    page.keyboard.press("Enter")
    expect(page.locator("#view .row")).to_have_count(2)
    page.get_by_role("button", name="Forget these").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()

    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert "kestrel" not in page.url
    assert [hit["text"] for hit in product.json("list", "--kind", "pattern")["memories"]] == ["Herons stay"]


def test_rules_are_listed_by_component_with_what_is_wrong(product, page):
    file = product.folder / ".betterdb/rules.toml"
    file.parent.mkdir()
    rule = '[[rules]]\nlevel = "must"\ncomponent = "db"\ntext = "SQL stays here."\n'
    file.write_text(f'[components.db]\npaths = ["src/db/**"]\n{rule}')

    visit(page, "Rules")

    expect(page.locator(".cell")).to_contain_text(["src/db/**", "SQL stays here."])
    expect(page.locator(".notice").first).to_contain_text("matches nothing")


def test_injections_are_listed_and_plotted(product, page):
    product.run("remember", "Never retry a flaky test", "--kind", "warning")
    Agent(product).insist("SessionStart", source="startup")
    tokens = product.json("log")["injections"][0]["tokens"]

    visit(page, "Injected")

    expect(page.locator(".receipt").first).to_contain_text("Never retry a flaky test")
    expect(page.locator(".receipt").first).to_contain_text(f"{tokens} tokens")
    expect(page.locator(".column:has(i)").last).to_have_attribute("aria-label", re.compile(r": [1-9][\d,]* tokens"))


def test_the_pipeline_shows_a_failure_live_and_retries_it(product, ollama, page):
    visit(page, "Pipeline")
    expect(page.get_by_role("row", name=re.compile("^embed"))).to_be_visible()

    ollama.fault = lambda path, body: 400 if "poison" in str(body) else None
    product.run("remember", "A poison text")
    expect(page.get_by_role("button", name="Retry all")).to_be_visible(timeout=90_000)
    ollama.fault = lambda path, body: None
    page.keyboard.press("r")

    expect(page.get_by_role("status")).to_contain_text("Queued again: 1 item")
    expect(page.get_by_role("row", name=re.compile("^embed idle 0 0"))).to_be_visible()


def test_the_pipeline_shows_a_migrations_progress(product, ollama, page):
    visit(page, "Pipeline")
    ollama.models["wide:latest"] = 96
    ollama.fault = lambda path, body: 503 if "Remark" in str(body) and body["model"] == "wide" else None

    with subprocess.Popen(product.command("migrate-embeddings", "--model", "wide"), env=product.env) as command:
        try:
            expect(page.get_by_text("To wide, 96 dimensions")).to_contain_text(re.compile(r"\d+ of [1-9]"))
            expect(page.get_by_role("progressbar")).to_be_visible()
        finally:
            ollama.fault = lambda path, body: None
            command.terminate()

    expect(page.get_by_role("progressbar")).to_have_count(0, timeout=90_000)
    expect(page.locator(".pairs")).to_contain_text("wide, 96 dimensions")


def test_the_theme_follows_the_system_until_it_is_switched(page):
    def background():
        return page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light

    page.keyboard.press("t")
    page.reload()
    assert background() == light


def test_a_stopped_service_is_named_with_the_remedy(product, page):
    product.run("stop")

    visit(page, "Decisions")

    expect(page.get_by_role("alert")).to_contain_text("betterdb ui")
