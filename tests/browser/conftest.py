"""One product, one browser and one tab for all of these tests, which keep apart by using projects of their own."""

import pytest

from tests.browser.reader import Reader
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.viewer import chromium

ZONE = "Pacific/Honolulu"
"""Ten hours behind UTC all year, so that the browser's days are not the service's."""


@pytest.fixture(scope="module")
def tab(isolated):
    with chromium() as browser:
        options = {"timezone_id": ZONE, "locale": "en-US", "permissions": ["clipboard-read", "clipboard-write"]}
        yield browser.new_page(viewport={"width": 1100, "height": 620}, **options)


@pytest.fixture(scope="module")
def ollama():
    server = StandInOllama()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def product(tab, ollama, tmp_path_factory):
    settings = {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "none"}
    product = Product(tmp_path_factory.mktemp("product"), **settings)
    yield product
    product.close()


@pytest.fixture
def reader(tab, product, request):
    """Every test also checks that the page raised nothing, broke no policy and asked no other server."""
    reader, faults = Reader(tab, product, request.node.name), []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
        "request": lambda request: request.url.startswith(reader.origin) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield reader
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert faults == []
