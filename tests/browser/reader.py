"""Someone who reads the viewer in a repository of their own."""

import contextlib
import http.client
import json
import uuid
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from betterdb.frontends import launcher
from tests.support.servers import eventually
from tests.support.transcripts import append, assistant, repository, user
from tests.support.viewer import address

_DRAWN = """() => new Promise((done) => setTimeout(function check() {
    const isDrawn = document.querySelector('.content') && !document.querySelector('[aria-busy=true]');
    isDrawn ? done() : setTimeout(check, 10);
}, 10))"""
_GO = """async (route) => {
    document.querySelector('dialog')?.close();
    document.querySelector('#toast').replaceChildren();
    history.pushState(null, '', route);
    dispatchEvent(new Event('hashchange'));
    await (await import('/projects.js')).loadProjects();
}"""


class Reader:
    def __init__(self, page, product, name):
        self.page, self.product = page, product
        self.folder = repository(product.user_home / name[5:45] / "shop").resolve()
        self.rows, self.pane = page.locator("#view .row"), page.locator("#detail")
        self.view, self.toast, self.dialog = page.locator("#view"), page.locator("#toast"), page.locator("dialog")

    def sign_in(self):
        """Load the page anew, as `betterdb ui` does."""
        self.page.goto(self._address())
        self.drawn()

    def open(self, view, keys="", tab=""):
        """Go to a view of the reader's project. Loading the page for each test would take much of their time."""
        url = self._address()
        route = f"#{view}?project={parse_qs(urlsplit(url).query)['project'][0]}&tab={tab}"
        if self.page.url.startswith(self.origin):
            self.page.evaluate(_GO, route)
        else:
            self.page.goto(url + route)
        self.drawn()
        self.press(keys)

    def _address(self):
        url = address(self.product, self.folder)
        self.origin = url.partition("/?")[0]
        return url

    def drawn(self):
        self.page.evaluate(_DRAWN)

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)
            self.drawn()

    def click(self, name, within=None):
        scope = within or self.page
        scope.locator("button, a, summary").filter(has_text=name).first.click()
        self.drawn()

    def search(self, query):
        self.press("Escape /")
        self.page.locator("#query").fill(query)
        self.press("Enter")

    def section(self, name):
        return self.page.locator(f'section[aria-label="{name}"]')

    def sees(self, text, within=None):
        expect(within or self.view).to_contain_text(text)

    def ask(self, operation, **fields):
        return self.product.ask(operation, **{"folder": str(self.folder)} | fields)

    def remember(self, text, **fields):
        return self.ask("remember", text=text, **fields)["id"]

    def exchange(self, session, prompt, reply, at):
        origin = {"cwd": self.folder, "session": session, "at": at}
        return [user(prompt, **origin), assistant(reply, **origin)]

    def conversation(self, *exchanges, more=lambda session: []):
        """Store a conversation of (prompt, reply, time), and return its session's id."""
        session = str(uuid.uuid4())
        self.ingest({session: [*(r for each in exchanges for r in self.exchange(session, *each)), *more(session)]})
        return session

    def ingest(self, sessions):
        """Store each session's records, and wait for the cards. A command would start a Python process."""
        paths = [str(append(self.folder.parent / f"{id}.jsonl", records)) for id, records in sessions.items()]
        self.ask("status")
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = launcher.connect(self.product.home)
            connection.request("POST", "/v1/ingest", json.dumps({"folder": str(self.folder), "paths": paths}))
            assert "result" in json.loads(connection.getresponse().read().splitlines()[-1])
        self.await_cards(sessions)

    def await_cards(self, sessions):
        def listed():
            return {card["session_id"] for card in self.ask("conversations", limit=1000)["conversations"]}

        eventually(lambda: listed() >= set(sessions))
