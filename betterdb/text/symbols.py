"""Finds the functions, types and constants that a message writes as code."""

import re

_CHARS = 12_000
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_SYMBOL = re.compile(
    r"(?<![\w/\\#$-])(?![Tt]est)(?=[A-Za-z]\w*?(?:[a-z][A-Z]|_[A-Za-z]))\w{7,48}\b(?![/-]|\.[a-z]{1,4}\b(?!\())"
)
"""A name of two words or more, and no test or part of a path. A single word would find too much in the code."""


def symbols_in(text: str) -> list[str]:
    """Return each once, in order."""
    return list(dict.fromkeys(name for code in _CODE.findall(text[:_CHARS]) for name in _SYMBOL.findall(code)))
