"""The viewer as `betterdb ui` opens it, for a plain HTTP client and for Chromium."""

import contextlib
import shutil

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
"""The headless shell is the same engine without a browser's own windows, and so costs less."""
CHROMIUM = next(filter(None, map(shutil.which, BROWSERS)), None)
_FLAGS = ["--disable-quic", "--disable-gpu", "--single-process", "--js-flags=--max-lazy --no-opt --no-maglev"]
"""One process, and no optimizing compiler: neither pays in so short a run."""


def address(product, folder=None):
    """Return a new address, as `betterdb ui` in that folder prints it."""
    return product.ask("ui", folder=str(folder or product.folder))["url"]


class Viewer:
    """A signed-in client."""

    def __init__(self, product):
        self.url = address(product)
        self.origin = self.url.partition("/?")[0]
        self.http = httpx.Client(base_url=self.origin, trust_env=False, timeout=60)
        self.http.get(self.url).raise_for_status()

    def post(self, name, /, **fields):
        return self.http.post(f"/api/{name}", json=fields)

    def call(self, name, /, **fields):
        response = self.post(name, **fields)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def project(self, name):
        (id,) = (each["id"] for each in self.call("projects") if each["name"] == name)
        return id


@contextlib.contextmanager
def chromium():
    if not CHROMIUM:
        pytest.skip("needs Chromium: install it, and put `chromium-headless-shell` or `chromium` on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_FLAGS)
