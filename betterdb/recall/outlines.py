"""An outline is an injected text with a key in place of each sentence or name that came from memory.

A receipt keeps outlines, so that a forget leaves no text in it. Its reader fills them in from what is still stored.
"""

import re
from collections.abc import Collection, Iterable, Mapping

from betterdb.core.ids import derive_id

SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.) (?![a-z])|(?<=[。！？])")
GAP = "[…]"
"""Stands for what is no longer stored as it was injected."""

_CUT = "…"
_SENTENCES = re.compile(f"({SENTENCE_END.pattern})")
_KEY = re.compile(r"<([0-9a-f]{16}(?::\d{1,5})?)>")
_GAPS = re.compile(rf"{re.escape(GAP)}(?:,? ?{re.escape(GAP)}|{_CUT})+")


def outline_of(text: str) -> str:
    """Return a text on one line, with keys for its sentences. That of a cut sentence says how long it is."""
    parts = _SENTENCES.split(" ".join(text.split()))
    return "".join(_stand_in(part) if part.strip(f" {_CUT}") else part for part in parts)


def _stand_in(sentence: str) -> str:
    start = sentence.removesuffix(_CUT)
    return f"<{derive_id(sentence)}>" if start == sentence else f"<{derive_id(start)}:{len(start)}>{_CUT}"


def keys_in(outline: str) -> list[str]:
    return _KEY.findall(outline)


def find_keys(keys: Collection[str], texts: Iterable[str]) -> dict[str, str]:
    """Return what these keys stand for, as far as the texts hold it."""
    lengths = {int(length) for key in keys if (length := key.partition(":")[2]).isdecimal()}
    lines = {" ".join(line.split()) for text in texts for line in (text, *text.splitlines())}
    sentences = {sentence for line in lines for sentence in SENTENCE_END.split(line)}
    known = {derive_id(each): each for each in sentences}
    known |= {f"{derive_id(each[:n])}:{n}": each[:n] for n in lengths for each in sentences if len(each) >= n}
    return {key: known[key] for key in keys if key in known}


def filled_in(outline: str, found: Mapping[str, str]) -> str:
    return _GAPS.sub(GAP, _KEY.sub(lambda key: found.get(key[1], GAP), outline))
