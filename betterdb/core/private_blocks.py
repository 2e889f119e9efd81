"""Finds the `<private>` blocks of a text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENING = r"(?:<|&lt;|\[)[ \t]{0,4}private(?P<attributes>[\s:=][^<>\[\]]{0,300}?)?(?<!/)(?:>|&gt;|\])"
_CLOSING = r"(?:<|&lt;|\[)[ \t]{0,4}\\?/[ \t]{0,4}private\s{0,4}(?:>|&gt;|\])"
_TAG = re.compile(f"(?P<closing>{_CLOSING})|{_OPENING}", re.IGNORECASE)
_TAG_START = re.compile(r"[<&\[](?=(?:[lL][tT];)?[ \t\\/]{0,10}+[pP])")
"""Far quicker to search for than a whole tag."""
_CODE = re.compile(
    r"""(?P<fence>^[ \t>]{0,12}+(?P<marks>`{3,}+|~{3,}+)[^`\n]*+$)
      | (?<![`\w])(?P<ticks>`{1,3}+)(?!`)[^\n]{1,400}?(?<!`)(?P=ticks)(?!`)""",
    re.VERBOSE | re.MULTILINE,
)


class PrivateSplit(NamedTuple):
    open_text: str
    """What is outside every block."""
    blocks: list[str]
    is_unclosed: bool = False
    """The last block has no closing tag, and runs to the end of the text."""


def split_private(text: str) -> PrivateSplit:
    """Separate a text from its private blocks, which may nest. A tag in a code span or a fenced block is text."""
    tags = list(_tags_in(text)) if "private" in text.lower() else []
    if not tags:
        return PrivateSplit(text, [])
    is_code = _code_mask(text)
    last_closing = max((tag.start() for tag in tags if tag["closing"] and not is_code[tag.start()]), default=-1)
    kept, blocks, at, depth = [], [], 0, 0
    for tag in tags:
        # Inside a block, a stray backtick must not swallow the closing tag.
        is_quoted = text[tag.start() - 1 : tag.start()] == text[tag.end() : tag.end() + 1] == "`"
        if is_code[tag.start()] and (depth == 0 or is_quoted):
            continue
        if not tag["closing"] and not _is_certain(tag) and (depth > 0 or tag.start() > last_closing):
            continue
        if depth == 0:
            kept.append(text[at : tag.start()])
            at = tag.end()
        elif depth == 1 and tag["closing"]:
            blocks.append(text[at : tag.start()])
            at = tag.end()
        depth = max(0, depth - 1) if tag["closing"] else depth + 1
    if depth:
        return PrivateSplit("".join(kept), [*blocks, text[at:]], is_unclosed=True)
    return PrivateSplit("".join(kept) + text[at:], blocks)


def _tags_in(text: str) -> Iterator[re.Match[str]]:
    end = 0
    for start in _TAG_START.finditer(text):
        if start.start() >= end and (tag := _TAG.match(text, start.start())):
            end = tag.end()
            yield tag


def _is_certain(tag: re.Match[str]) -> bool:
    """Tell a tag from what may be a placeholder or a heading: `<private key>` and `[private]` need a closing tag."""
    attributes = (tag["attributes"] or "").strip()
    return tag[0].startswith("<") and (not attributes or "=" in attributes or attributes.startswith(":"))


def _code_mask(text: str) -> bytearray:
    """Mark each character that lies in a code span, or in a fenced block that is closed."""
    mask = bytearray(len(text))
    fence = None
    for found in _CODE.finditer(text):
        if not found["fence"]:
            start = found.start()
        elif fence and found["marks"].startswith(fence["marks"]):
            start, fence = fence.start(), None
        else:
            fence = fence or found
            continue
        mask[start : found.end()] = b"\1" * (found.end() - start)
    return mask
