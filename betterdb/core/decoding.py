"""Decodes JSON that others wrote."""

import contextlib
import json
from typing import Any

import msgspec

from betterdb.core import limits

Json = dict[str, Any]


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
