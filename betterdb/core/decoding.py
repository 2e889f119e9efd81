"""Decodes text and JSON that others wrote."""

import codecs
import contextlib
import json
from typing import Any

import msgspec

from betterdb.core import limits

Json = dict[str, Any]


def marked_encoding(start: bytes) -> str:
    """Return the encoding that a byte-order mark names, or else UTF-8."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(raw: bytes) -> str:
    """Decode a file that is only read. Bytes that its encoding does not allow become U+FFFD."""
    return raw.decode(marked_encoding(raw), errors="replace")


def decode_utf8(raw: bytes) -> str:
    """Decode a file whose format demands UTF-8. Raise `ValueError`, with the line, for any other."""
    try:
        return raw.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8: save the file as UTF-8") from error


def decode_json(raw: bytes) -> object:
    """Parse JSON. Bytes that are not UTF-8 become U+FFFD. Return None if it is broken or nested too deeply."""
    value = _parse(raw)
    may_be_deep = raw.count(b"{") + raw.count(b"[") >= limits.JSON_DEPTH  # far quicker than a walk
    return None if may_be_deep and is_too_deep(value) else value


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        groups = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [part for group in groups for part in group if isinstance(part, dict | list)]):
            return False
    return True


def _parse(raw: bytes) -> object:
    with contextlib.suppress(ValueError, RecursionError):
        return msgspec.json.decode(raw)
    with contextlib.suppress(ValueError, RecursionError):  # slower, but takes lone surrogates and control characters
        return json.loads(raw.decode("utf-8-sig", errors="replace"), strict=False)
    return None
