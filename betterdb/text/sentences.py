"""Finds the whole sentences in an agent's Markdown, without its code, tables, logs and headings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from betterdb.core.records import ERASED

_CHARS = 12_000
_LIST_CHARS = 180
_FENCED = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1[ \t]*$|\Z)", re.DOTALL | re.MULTILINE)
_LINK = re.compile(r"\[([^\[\]\n]{1,200})\]\([^()\s]{1,500}\)")
_EMPHASIS = re.compile(r"\*\*|(?<![\w*`])\*(?=\w)|(?<=[\w.])\*(?![\w*`.])|[✅✓✔❌⚠️🎉🎯📝🔴🟡🟢★]")
_HEADING = re.compile(r"#{1,6} +(.*)|(?:\d+\. +)?\*\*([^*]{1,80})\*\*:?$")
_ITEM = re.compile(r"(?:[-*•+]|\d{1,2}[.)]) +(?:\[[ x]\] )?")
_NOT_PROSE = re.compile(r"[|>$<{}`]?\s*[-─=_*]{3}|[|$>{}<│├└┌]|//|\S+:\d+:\d*:? |at \S+ \(|`[^`]*`$")
_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\.\.)[\"')]?\s+(?![a-z])|(?<=[。！？])")
_CODE_SPAN = re.compile(r"`[^`\n]*`")


class Sentence(NamedTuple):
    text: str
    heading: str
    """The heading, or the line with a colon, that it stands under."""
    is_item: bool
    """It is in a list, and may lean on its heading."""
    list_start: str = ""
    """For one that ends in a colon: the first items of the list that it introduces."""
    is_heading: bool = False


def sentences_in(markdown: str, *, headings: bool = False) -> list[Sentence]:
    """Return the sentences in order."""
    lines = [line.strip() for line in _FENCED.sub("\n|\n", markdown[:_CHARS]).splitlines() if line.strip()]
    found: list[Sentence] = []
    heading = ""
    for at, line in enumerate(lines):
        if title := _HEADING.match(line):
            heading = _plain(title[1] or title[2]).rstrip(":")
            if headings:
                found.append(
                    Sentence(_ITEM.sub("", heading, 1) if _ITEM.match(heading) else heading, "", False, is_heading=True)
                )
        elif not _NOT_PROSE.match(line):
            item = _ITEM.match(line)
            parts = list(_split(_plain(line[item.end() :] if item else line)))
            if parts and parts[-1].endswith(":") and not item:
                found += (Sentence(part, heading, False) for part in parts[:-1])
                heading = parts[-1].rstrip(":")
                found.append(Sentence(parts[-1], heading, False, _list_start(heading, lines[at + 1 : at + 12])))
            else:
                found += (Sentence(part, heading, bool(item)) for part in parts)
    return [each for each in found if ERASED not in each.text]


def as_sentence(text: str) -> str:
    """End a text with a full stop, unless it has its own."""
    text = text.strip().rstrip(":;,")
    return text if not text or text[-1] in ".!?…。！？" else f"{text}."


def _plain(line: str) -> str:
    return " ".join(_EMPHASIS.sub("", _LINK.sub(r"\1", line)).split())


def _split(line: str) -> Iterator[str]:
    masked = _CODE_SPAN.sub(lambda span: "X" * len(span[0]), line)
    start = 0
    for end in (*(found.end() for found in _END.finditer(masked)), len(line)):
        if part := line[start:end].strip():
            yield part
        start = end


def _list_start(lead: str, following: list[str]) -> str:
    """Join as many of a list's items as fit after the line that introduces it."""
    items: list[str] = []
    for line in following:
        item = _ITEM.match(line)
        text = next(_split(_plain(line[item.end() :])), "").rstrip(".") if item else ""
        if not text or text.endswith(":") or len(lead) + sum(map(len, items)) + len(text) > _LIST_CHARS:
            break
        items.append(text)
    return "; ".join(items)
