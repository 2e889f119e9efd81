"""Reads Markdown notes as people and agents save them: front matter, and one item for each bullet or paragraph."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from betterdb.core.decoding import decode_text

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?:(.*?)\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_UNCLOSED_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n((?:[ \t]*\w+:.*\n)+)")
_FIELD = re.compile(r"^([ \t]*)(\w+):[ \t]*(.*(?:\n\1[ \t]+(?!\w+:)\S.*)*)", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BULLET = re.compile(r"([-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_RULE = re.compile(r"[-=_*|: ]{3,}")
_FENCES = ("```", "~~~")


class Item(NamedTuple):
    text: str
    headings: tuple[str, ...]
    """Those that it stands under, the outermost first. The last may be a line that introduces its list."""


def decode_notes(raw: bytes) -> str:
    return "\n".join(decode_text(raw).splitlines()) + "\n"


def split_front_matter(text: str) -> tuple[dict[str, str], str]:
    """Return the fields at any depth, and the body. They are read line by line, as agents often write invalid YAML."""
    found = _FRONT_MATTER.match(text) or _UNCLOSED_FRONT_MATTER.match(text)
    if found is None or (found[1] and not _FIELD.search(found[1])):
        return {}, text
    return {name: _unquoted(value) for _, name, value in _FIELD.findall(found[1] or "")}, text[found.end() :]


def items_in(markdown: str, *, nested: bool = False) -> Iterator[Item]:
    """Yield each bullet and paragraph on one line, with its code.

    Sub-bullets and numbered steps stay with what introduces them. With `nested`, each stands alone, without code.
    """
    headings: dict[int, str] = {}
    lead, is_bullet, is_code, after_gap = "", False, False, False
    lines: list[str] = []

    def finish() -> Iterator[Item]:
        if text := " ".join(" ".join(lines).replace("**", "").split()):
            yield Item(text, (*headings.values(), *([lead] if lead else [])))
        lines.clear()

    for line in _COMMENT.sub("", markdown).splitlines():
        bare = line.strip()
        bullet, is_indented = _BULLET.match(bare), line.startswith(("  ", "\t"))
        if bare.startswith(_FENCES):
            is_code = not is_code
        elif is_code:
            lines += [f"`{bare}`"] if bare and not nested else []
        elif not bare or _RULE.fullmatch(bare):
            after_gap = True
            continue
        elif heading := _HEADING.match(bare):
            yield from finish()
            depth, lead = len(heading[1]), ""
            headings = {level: title for level, title in headings.items() if level < depth}
            headings[depth] = heading[2].strip("*:# ")
        elif bullet and lines and not nested and (is_indented or bullet[1][0].isdigit()):
            lines.append(bare)
        elif bullet:
            if lines and (is_indented or not is_bullet) and lines[-1].rstrip("*").endswith(":"):
                lead = " ".join(lines).replace("**", "").rstrip(":")
                lines.clear()
            yield from finish()
            lines.append(bare[bullet.end() :])
            is_bullet = True
        elif lines and (is_indented or not after_gap):
            lines.append(bare.removeprefix("> "))
        else:
            yield from finish()
            lines.append(bare.removeprefix("> "))
            lead, is_bullet = "", False
        after_gap = False
    yield from finish()


def _unquoted(value: str) -> str:
    value = re.sub(r"^[>|][-+]?(?: |$)", "", " ".join(value.split()))
    if len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1].replace('\\"', '"')
    return value
