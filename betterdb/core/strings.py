"""Small operations on text."""

import math
import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def printable(text: str) -> str:
    """Return valid Unicode with no control characters but tab and newline."""
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("", text))


def shorten(text: str, chars: int) -> str:
    """Cut out the middle of a long text: a log says what ran at its start, and what went wrong at its end."""
    if len(text) <= chars:
        return text
    half = (chars - 5) // 2
    return f"{text[:half]}\n[…]\n{text[-half:]}"


def one_line(text: str, chars: int) -> str:
    line = " ".join(text[: chars * 4].split())
    return line if len(line) <= chars else line[: chars - 1].rstrip() + "…"


def count_tokens(text: str) -> int:
    """Estimate a language model's tokens, on the high side: 3.5 ASCII characters make one, as does any other."""
    plain = len(text.encode("ascii", errors="ignore"))
    return math.ceil(plain / 3.5) + len(text) - plain


def cut_blocks(text: str, opening: re.Pattern[str], closing: re.Pattern[str]) -> str:
    """Remove everything from each `opening` to the next `closing`."""
    kept, at = [], 0
    while (start := opening.search(text, at)) and (end := closing.search(text, start.end())):
        kept.append(text[at : start.start()])
        at = end.end()
    return "".join(kept) + text[at:]
