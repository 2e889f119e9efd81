"""The real pipeline in one process, on a real Valkey, with a clock and models that the test controls."""

import msgspec

from betterdb.core.kinds import KINDS
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.core.settings import Settings
from betterdb.derive.extracting import extract_next
from betterdb.derive.linking import link_next
from betterdb.derive.summarizing import summarize_next
from betterdb.ingest.capture import Capture
from betterdb.ingest.embedding import embed_next
from betterdb.ingest.storing import store_next
from betterdb.memories.remembering import remember
from betterdb.providers.choice import Models
from betterdb.recall.at_prompt import for_prompt
from betterdb.recall.choosing import InHand
from betterdb.recall.injection import wrap
from betterdb.recall.search import Query, Searcher
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store
from tests.support.models import ScriptedChat, WordEmbedder

EVERYTHING = Visibility(project=None)


class Pipeline:
    def __init__(self, database, folder):
        self.folder = folder
        self.now_ms = 1_800_000_000_000
        self.store = Store(database, lambda: self.now_ms)
        self.embedder, self.chat = WordEmbedder(), ScriptedChat()
        self.models = Models(Settings(embed_model="words"), lambda *_: self.embedder, self.chat)
        (folder / "cursors").mkdir(parents=True)
        self.capture = Capture(folder / "cursors", clock=self.store.clock)
        self.restart()

    def restart(self):
        self.indexes = Indexes(self.store, self.folder / "indexes")
        self.searcher = Searcher(self.store, self.indexes, self.models)

    def send(self, path, project=None, ended=True):
        def push(batch):
            self.store.inbox.push(msgspec.json.encode(batch))

        location = ProjectLocation(name=project) if project else None
        return self.capture.read(path, push, project=location, fallback=ProjectLocation(name="shop"), ended=ended)

    def ingest(self, path, project=None, ended=True):
        counts = self.send(path, project, ended)
        self.run(store_next)
        return counts

    def remember(self, text, project="shop", owner="local", kind="decision", **more):
        return remember(self.store, text, ProjectLocation(name=project), owner=owner, kind=kind, **more)

    def run(self, step, *arguments):
        """Work until nothing is left, moving the clock past every back-off."""
        while step(self.store, *arguments) or self._later(step, arguments):
            pass

    def _later(self, step, arguments):
        self.now_ms += 10_000
        return step(self.store, *arguments)

    def extract(self):
        self.run(extract_next)

    def link(self):
        self.run(link_next)

    def embed(self):
        self.run(embed_next, self.models)

    def summarize(self):
        self.run(summarize_next, self.chat)

    def visibility(self, project):
        return Visibility(project=self.store.catalog.named(project)[0].pk) if project else EVERYTHING

    def search(self, text, project=None, **more):
        self.indexes.catch_up()
        return [each.memory for each in self.searcher.search(Query(text, self.visibility(project), **more)).ranked]

    def recalled(self, prompt, project="shop", session_id="another", **in_hand):
        self.indexes.catch_up()
        visibility = self.visibility(project)
        return for_prompt(self.searcher, self.indexes.keywords, prompt, visibility, InHand(session_id, **in_hand))

    def injected(self, prompt, **in_hand):
        return wrap(self.recalled(prompt, **in_hand))

    def memories(self, *kinds):
        return self.store.memories.newest(EVERYTHING, kinds or KINDS, 10_000)

    def dump(self):
        return dump(self.store.database)


def dump(database):
    """Everything that Valkey holds, as bytes."""
    readers = {b"string": ("GET",), b"hash": ("HGETALL",), b"list": ("LRANGE", 0, -1), b"set": ("SMEMBERS",)}
    readers |= {b"zset": ("ZRANGE", 0, -1), b"stream": ("XRANGE", "-", "+")}
    call = database.call
    held = {key: readers[call("TYPE", key)] for key in call("KEYS", "*")}
    return repr({key: call(command, key, *rest) for key, (command, *rest) in held.items()}).encode()
