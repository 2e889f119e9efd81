"""Changes JSON that may have comments and trailing commas, without touching the rest of its text."""

import difflib
import json
import re
from dataclasses import dataclass
from typing import Any

from betterdb.core.commented_json import COMMENT, STRING_OR_COMMENT, parse_with_offsets

_FILLER = re.compile(rf"(?:\s|{COMMENT})*+")
"""What may stand between two tokens."""
_REST_OF_LINE = re.compile(rf"(?:[ \t]*+(?:{COMMENT}))*+")
_INDENT = re.compile(r'\n([ \t]+)"')
_DECODER = json.JSONDecoder()


def edited(text: str, wanted: Any) -> str:
    """Return a text that parses as `wanted`. All that is unchanged keeps its form, and every comment stays."""
    old, plain = parse_with_offsets(text)
    newline = "\r\n" if "\r\n" in text else "\n"
    if not plain.strip():
        return edited(f"{text.rstrip()}{newline}{{}}{newline}".lstrip(), wanted)
    editor = _Editor(text, plain, newline, found[1] if (found := _INDENT.search(plain)) else "  ")
    start, end = len(plain) - len(plain.lstrip()), len(plain.rstrip())
    return text[:start] + editor.value(start, end, old, wanted, newline) + text[end:]


@dataclass
class _Member:
    """One member of an object or array, in the order of its text."""

    before: str
    name: str
    """The key and its colon, as written."""
    value: str
    before_comma: str = ""
    after: str = ""
    """The comments on the rest of its line."""
    key: str | None = None
    start: int = 0
    """Where its value starts."""


@dataclass(frozen=True)
class _Editor:
    text: str
    plain: str
    newline: str
    indent: str

    def value(self, start: int, end: int, old: Any, new: Any, margin: str) -> str:
        """Return the text for `new` in place of `old`. `margin` is the line break and indent before its line."""
        if old is new or old == new:
            return self.text[start:end]
        if not (isinstance(old, dict | list) and type(old) is type(new)):
            return self._written(new, margin)
        opening = self._match(_REST_OF_LINE, start + 1)
        members, has_last_comma, closing = self._members(start + 1 + len(opening), end - 1, isinstance(old, dict))
        is_one_line = bool(members) and "\n" not in self.text[start:end]
        inner = " " if is_one_line else next((_margin(each.before) for each in members), "") or margin + self.indent
        kept: list[_Member] = []
        orphans = ""  # the comments of removed members
        for member, place in _paired(members, old, new):
            if member and place is None:
                whole = member.before + member.name + member.value + member.before_comma + member.after
                orphans += "".join(inner + each for each in STRING_OR_COMMENT.findall(whole) if each)
                continue
            if member is None:
                name = f"{self._written(place[1], inner)}: " if isinstance(new, dict) else ""
                member = _Member(inner, name, self._written(new[place[1]], inner))
            elif place:
                value_end = member.start + len(member.value)
                member.value = self.value(member.start, value_end, old[place[0]], new[place[1]], inner)
            member.before, orphans = _joined([orphans, member.before or " " * bool(orphans)], inner), ""
            kept.append(member)
        if not kept and not (opening + orphans + closing).strip():
            closing = ""
        elif not members and "\n" not in closing:
            closing = margin
        parts = [self.text[start] + opening]
        for member in kept:
            comma = "," if has_last_comma or member is not kept[-1] else ""
            parts.append(member.before + member.name + member.value + member.before_comma + comma + member.after)
        return _joined([*parts, orphans, closing + self.text[end - 1]], inner)

    def _members(self, at: int, end: int, has_keys: bool) -> tuple[list[_Member], bool, str]:
        """Return the members, whether the last has a comma, and what stands after it."""
        members, has_comma = [], False
        while at + len(before := self._match(_FILLER, at)) < end:
            at = start = at + len(before)
            key = None
            if has_keys:
                key, start = _DECODER.raw_decode(self.plain, at)
                start = self.plain.index(":", start) + 1
                start += len(self._match(_FILLER, start))
            name, at = self.text[at:start], _DECODER.raw_decode(self.plain, start)[1]
            member = _Member(before, name, self.text[start:at], key=key, start=start)
            filler = self._match(_FILLER, at)
            if has_comma := self.text[at + len(filler)] == ",":
                member.before_comma, at = filler, at + len(filler) + 1
            member.after = self._match(_REST_OF_LINE, at)
            at += len(member.after)
            members.append(member)
        return members, has_comma, before

    def _match(self, pattern: re.Pattern[str], at: int) -> str:
        return found[0] if (found := pattern.match(self.text, at)) else ""

    def _written(self, value: Any, margin: str) -> str:
        indent = self.indent if "\n" in margin else None
        return json.dumps(value, indent=indent, ensure_ascii=False, allow_nan=False).replace("\n", margin)


def _paired(members: list[_Member], old: Any, new: Any) -> list[tuple[_Member | None, Any]]:
    """List the members to write, each with its keys or indexes in `old` and `new`.

    A new one has no member. One that goes has None for its keys, and one that a later duplicate overrides has `()`.
    """
    pairs: list[tuple[_Member | None, Any]] = []
    if isinstance(new, dict):
        last = {member.key: member for member in members}
        for member in members:
            keys = (member.key, member.key) if last[member.key] is member else ()
            pairs.append((member, keys if member.key in new else None))
        return [*pairs, *((None, (None, key)) for key in new if key not in old)]
    was, wanted = ([json.dumps(each, sort_keys=True) for each in side] for side in (old, new))
    for _, i, i_end, j, j_end in difflib.SequenceMatcher(None, was, wanted, autojunk=False).get_opcodes():
        shared = min(i_end - i, j_end - j)
        pairs += ((members[i + n], (i + n, j + n)) for n in range(shared))
        pairs += ((member, None) for member in members[i + shared : i_end])
        pairs += ((None, (None, at)) for at in range(j + shared, j_end))
    return pairs


def _margin(before: str) -> str:
    return found[1] if (found := re.search(r"(\r?\n[ \t]*)[^\n]*\Z", before)) else ""


def _joined(parts: list[str], margin: str) -> str:
    """Join parts, with a line break where one would run into the line comment that ends the part before it."""
    joined, ends_in_comment = [], False
    for part in filter(None, parts):
        joined.append(margin + part if ends_in_comment and not part.lstrip(" \t").startswith(("\r", "\n")) else part)
        tokens = list(STRING_OR_COMMENT.finditer(part)) if "//" in part.rpartition("\n")[2] else []
        ends_in_comment = any(each[0].startswith("//") and each.end() == len(part) for each in tokens[-1:])
    return "".join(joined)
