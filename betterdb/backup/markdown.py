"""The export that is for reading: each project's saved memories, and its conversations with their summaries."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from betterdb.backup.exporting import saved_memories
from betterdb.core.erased import is_erased
from betterdb.core.records import Memory
from betterdb.core.strings import one_line
from betterdb.core.times import to_day
from betterdb.store.catalog import Conversation
from betterdb.store.store import Store
from betterdb.text.passages import quote


def markdown_blocks(store: Store, counts: Counter[str]) -> Iterator[str]:
    """Yield the page block by block, and add the numbers of memories and turns to `counts`."""
    yield f"# BetterDB Memory, {to_day(store.clock())}"
    for project in store.catalog.projects():
        yield f"## {one_line(project.name, 200)}"
        if saved := saved_memories(store, project.pk):
            counts["memory"] += len(saved)
            yield "### Saved memories"
            yield from map(_memory, saved)
        for conversation in reversed(store.catalog.conversations(project.pk)):
            yield from _conversation(store, conversation, counts)


def _conversation(store: Store, conversation: Conversation, counts: Counter[str]) -> Iterator[str]:
    subagent = "subagent" if conversation.is_subagent else ""
    labels = (conversation.client, conversation.session_id, conversation.branch, subagent)
    yield f"### {to_day(conversation.last_said_at_ms)}: {one_line(', '.join(filter(None, labels)), 300)}"
    derived = store.memories.derived(conversation.pk)
    counts["memory"] += len(derived) + len(store.memories.passage_ids(conversation.pk))
    yield from map(_memory, sorted(derived, key=lambda memory: (memory.kind != "summary", memory.kind)))
    for turn in store.turns.all(conversation.pk):
        if not is_erased(turn) and (turn.text or turn.files):
            counts["turn"] += 1
            yield _quoted(quote(turn))


def _memory(memory: Memory) -> str:
    closed = "closed" if memory.closed else ""
    labels = (to_day(memory.created_at_ms), f"`{memory.id}`", *memory.tags, closed, *memory.marks)
    return f"**{memory.kind.capitalize()}** ({', '.join(filter(None, labels))})\n\n{_quoted(memory.text)}"


def _quoted(text: str) -> str:
    """Make a block quote, so that a heading or an open code fence in the text cannot upset the rest of the page."""
    return textwrap.indent(text, "> ", lambda _: True)
