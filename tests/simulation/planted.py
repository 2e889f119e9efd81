"""Bugs to plant, each as an edit of one function's source, to show that the simulation finds what it is meant to."""

import inspect
import sys
import textwrap

from betterdb.derive import summarizing
from betterdb.ingest import capture, embedding, migrating, storing
from betterdb.memories.forget import erasing
from betterdb.store.backlog import Backlog
from betterdb.store.indexes import Indexes
from betterdb.store.memories import Memories

BUGS = {
    "the cursor moves before the hand-off": (
        capture.Capture.read,
        "if marked and",
        "if write_atomically(file, msgspec.json.encode(cursor), durable=False) or marked and",
    ),
    "an item leaves the queue before it is stored": (
        storing._store_item,
        "raw = store.inbox.item(id)",
        "raw = store.inbox.item(id); store.transact(lambda early: store.inbox.remove(early, id))",
    ),
    "a repeated turn overwrites a forgotten one": (
        storing.store_batch,
        "    if not turns:",
        "    if not (turns := list(offered.values())):",
    ),
    "a dead worker's lease never ends": (Backlog.claim, "now + LEASE_MS", '"+inf"'),
    "a forget keeps the summary": (erasing.write_erased_turns, "in derived])", "in []])"),
    "a summary is stored after its text was forgotten": (
        summarizing._summarize,
        "conversation.forgets == seen.forgets",
        "True",
    ),
    "a slow worker stores the vector of an older text": (
        embedding._embed_batch,
        "current[memory.id].embedded_text == memory.embedded_text",
        "True",
    ),
    "the model is not checked after a batch": (embedding._embed_batch, "  models.embedder(generation)  #", "  #"),
    "a forget misses the vectors of a migration": (
        Memories._update_vectors,
        "in generations.in_use",
        "in generations.in_use[:1]",
    ),
    "a digest outlives its source": (Memories._outdated_digests, "if sets else", "if False else"),
    "a migration switches before it is whole": (
        migrating._is_ready,
        'if store.backlogs["reembed"].size():',
        "if False:",
    ),
    "a cancelled migration's vectors stay": (migrating._without_next, "retired=retired", "retired=state.retired"),
    "an index moves on before it has read a change": (
        Indexes._read_log,
        "changes, position = news",
        "changes, position = news; index.position = position",
    ),
}


def plant(name, monkeypatch):
    function, right, wrong = BUGS[name]
    source = textwrap.dedent(inspect.getsource(function))
    assert source.count(right) == 1, f"{function.__qualname__} has changed: plant this bug anew"
    edited = {}
    exec(source.replace(right, wrong), vars(sys.modules[function.__module__]), edited)
    monkeypatch.setattr(function, "__code__", edited[function.__name__].__code__)
