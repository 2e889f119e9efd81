"""Reads JSON that may have comments and trailing commas."""

import json
import re
from typing import Any

_STRING = r'"(?:\\.|[^"\\\n])*+"'
COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
STRING_OR_COMMENT = re.compile(f"{_STRING}|({COMMENT})")
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")


def loads(text: str) -> Any:
    """Parse a text. One that holds no value is an empty object. Raises `ValueError`, with the line and column."""
    return parse_with_offsets(text)[0]


def parse_with_offsets(text: str) -> tuple[Any, str]:
    """Return the value, and the text as strict JSON: with spaces for what is not, so that offsets hold in both."""
    try:
        return json.loads(text), text
    except ValueError:
        plain = _STRING_OR_LAST_COMMA.sub(_blanked, STRING_OR_COMMENT.sub(_blanked, text))
        return json.loads(plain) if plain.strip() else {}, plain


def _blanked(found: re.Match[str]) -> str:
    return re.sub(r"[^\r\n]", " ", found[0]) if found[1] else found[0]
