"""Cuts the change of a file into excerpts that a chat model can read, and finds the line that it quotes."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from betterdb.core.batching import packed
from betterdb.core.strings import count_tokens

_CONTEXT_LINES = 3
_LINE_CHARS = 400
_LEAST_QUOTE_CHARS = 6
"""Of a part of a line. A whole line may be shorter."""
_MARGIN = re.compile(r"^\s*(?:\d+\s*)?[+-]\s*")


class DiffLine(NamedTuple):
    sign: Literal["+", "-", " "]
    number: int
    """In the new file. For a removed line, where it was taken out."""
    text: str

    def __str__(self) -> str:
        return f"{self.number} {self.sign} {self.text}"


Hunk = list[DiffLine]


def hunks_of(before: Sequence[str], after: Sequence[str]) -> Iterator[Hunk]:
    """Yield the changed lines with those around them. A long line comes in parts, so that none of it goes unread."""
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT_LINES):
        lines: Hunk = []
        for change, old_start, old_end, start, end in group:
            if change != "equal":
                lines += (DiffLine("-", max(1, min(start + 1, len(after))), text) for text in before[old_start:old_end])
            lines += (DiffLine(" " if change == "equal" else "+", at + 1, after[at]) for at in range(start, end))
        yield [
            line._replace(text=line.text[at : at + _LINE_CHARS])
            for line in lines
            for at in range(0, len(line.text.rstrip()), _LINE_CHARS)
        ]


def excerpts_of(hunks: Iterable[Hunk], tokens: int) -> list[list[Hunk]]:
    """Group the hunks into excerpts of up to `tokens`. Only a hunk that is longer than that is divided."""
    parts = [part for hunk in hunks for part in packed(hunk, [count_tokens(f"{line}\n") for line in hunk], tokens)]
    changing = [part for part in parts if any(line.sign != " " for line in part)]
    return packed(changing, [count_tokens(written([part])) for part in changing], tokens)


def written(excerpt: Sequence[Hunk]) -> str:
    return "\n…\n".join("\n".join(map(str, hunk)) for hunk in excerpt)


def quoted_line(excerpt: Sequence[Hunk], quote: str) -> DiffLine | None:
    """Return the changed line that a quotation gives, whole or in part. Spacing and the margin are ignored."""
    lines = sorted((line for hunk in excerpt for line in hunk), key=lambda line: "+- ".index(line.sign))
    texts = [_squeezed(line.text) for line in lines]
    for given in quote.splitlines():
        forms = [form for form in map(_squeezed, (given, _MARGIN.sub("", given.strip("` ")))) if form]
        whole = [line for line, text in zip(lines, texts, strict=True) if text in forms]
        parts = [form for form in forms if len(form) >= _LEAST_QUOTE_CHARS]
        matches = whole or [line for line, text in zip(lines, texts, strict=True) if any(map(text.__contains__, parts))]
        numbered = [line for line in matches if given.split()[0] == str(line.number)]
        if (best := numbered or matches) and best[0].sign != " ":
            return best[0]
    return None


def _squeezed(text: str) -> str:
    return "".join(text.split()).strip("`")
