"""Writes the answer of `scout` for a person or an agent."""

import posixpath
import textwrap

from betterdb.core.operations.scout import CodeHit, Scouted
from betterdb.text.why_report import conversation_lines

_LINE_CHARS = 160


def report_lines(scouted: Scouted, folder: str, snippet_lines: int) -> list[str]:
    """Return the chat model's answer and each hit. Paths start from `folder`, so that they can be opened there."""
    blocks = [[scouted.answer]] if scouted.answer else []
    for hit in scouted.hits:
        path = posixpath.relpath(posixpath.join(scouted.root, hit.path), folder)
        behind = [f"  {line}" for each in hit.conversations for line in conversation_lines(each)]
        blocks.append([f"{path}:{hit.line}  {hit.name}".rstrip(), *_snippet(hit, snippet_lines), *behind])
    return [line for block in blocks for line in ("", *block)][1:] or ["No code was found."]


def _snippet(hit: CodeHit, most: int) -> list[str]:
    """Return up to `most` lines with their numbers, the matched one among them."""
    lines = [each for each in enumerate(textwrap.dedent(hit.text).split("\n"), hit.line) if each[1].strip()]
    matched = sum(number < hit.matched_line for number, _ in lines)
    start = 0 if matched < most - 1 else max(0, min(matched - most // 2, len(lines) - most))
    shown = ((number, line.expandtabs(4)) for number, line in lines[start : start + most])
    return [f"  {number:4}  {line[:_LINE_CHARS]}{'…' * (len(line) > _LINE_CHARS)}" for number, line in shown]
