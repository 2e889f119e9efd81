"""The export that is for reading: each project's saved memories, and its conversations with their summaries."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec

from betterdb.backup.entries import ExportEntry
from betterdb.core import annotations
from betterdb.core.erased import is_erased
from betterdb.core.records import Memory, Turn
from betterdb.core.strings import one_line
from betterdb.core.times import to_day
from betterdb.store.catalog import Conversation
from betterdb.text.passages import quote


def markdown_blocks(entries: Iterable[ExportEntry], now_ms: int) -> Iterator[str]:
    """Yield the page block by block."""
    names: dict[str, str] = {}
    conversations: defaultdict[str, list[Conversation]] = defaultdict(list)
    memories: defaultdict[str, list[Memory]] = defaultdict(list)  # by conversation, or with none, by project
    turns: defaultdict[str, list[str]] = defaultdict(list)
    for entry in entries:
        if entry.type == "project":
            names[entry.record["pk"]] = entry.record["name"]
        elif entry.type == "conversation":
            conversations[entry.record["project"]].append(Conversation(**entry.record))
        elif entry.type == "memory" and entry.record["kind"] != "passage":
            memory = msgspec.convert(entry.record, Memory)
            memories[memory.conversation or memory.project].append(memory)
        elif entry.type == "turn":
            turn = msgspec.convert(entry.record, Turn)
            if not is_erased(turn) and (turn.text or turn.files) and not _is_for_finding(turn):
                turns[turn.conversation].append(_quoted(quote(turn)))
    yield f"# BetterDB Memory, {to_day(now_ms)}"
    for project, name in names.items():
        yield f"## {one_line(name, 200)}"
        if saved := memories[project]:
            yield "### Saved memories"
            yield from map(_memory, saved)
        for conversation in sorted(conversations[project], key=lambda each: each.last_said_at_ms):
            yield _heading(conversation)
            derived = memories[conversation.pk]
            yield from map(_memory, sorted(derived, key=lambda memory: (memory.kind != "summary", memory.kind)))
            yield from turns[conversation.pk]


def _heading(conversation: Conversation) -> str:
    subagent = "subagent" if conversation.is_subagent else ""
    labels = (conversation.client, conversation.session_id, conversation.branch, subagent)
    return f"### {to_day(conversation.last_said_at_ms)}: {one_line(', '.join(filter(None, labels)), 300)}"


def _memory(memory: Memory) -> str:
    closed = "closed" if memory.closed else ""
    labels = (to_day(memory.created_at_ms), f"`{memory.id}`", *memory.tags, closed, *memory.marks)
    return f"**{memory.kind.capitalize()}** ({', '.join(filter(None, labels))})\n\n{_quoted(memory.text)}"


def _quoted(text: str) -> str:
    """Make a block quote, so that a heading or an open code fence in the text cannot upset the rest of the page."""
    return textwrap.indent(text, "> ", lambda _: True)


def _is_for_finding(turn: Turn) -> bool:
    return turn.role == "annotation" and turn.tool in (annotations.LINES, annotations.DESCRIPTION)
