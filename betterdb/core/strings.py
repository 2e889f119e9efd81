"""Small operations on text."""

import math
import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;?]{0,40}[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# The patterns beyond ASCII are compiled at their first use, as that is slow and every command imports this module.
_SURROGATE = r"[\ud800-\udfff]"
# Direction controls, zero-width spaces, fillers, invisible operators, annotation marks and tag characters.
_INVISIBLE = (
    "\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0"
    "\ufff0-\ufffb\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e00ff\U000e01f0-\U000e0fff"
)
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_FLAG_OR_INVISIBLE = f"({_FLAGS})|[{_INVISIBLE}]"
_SHAPING = "\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0100-\U000e01ef"
# Joiners and variation selectors shape the character before them. After ASCII, or in a long run, they only hide things.
_IDLE_SHAPING = f"(?<=[0-9#*])(\ufe0f)(?=\u20e3)|(?<![^\\x00-\\x7f])[{_SHAPING}]+|([{_SHAPING}]{{2}})[{_SHAPING}]+"


def printable(text: str) -> str:
    """Return valid Unicode with no control characters but tab and newline, and no invisible ones that hide text."""
    text = _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n"))
    if text.isascii():
        return text
    return re.sub(_IDLE_SHAPING, r"\1\2", re.sub(_FLAG_OR_INVISIBLE, r"\1", re.sub(_SURROGATE, "\ufffd", text)))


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
