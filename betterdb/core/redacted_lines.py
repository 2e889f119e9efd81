"""Redacts a file without moving its lines."""

import difflib

from betterdb.core.redaction import REDACTED, redact
from betterdb.core.strings import printable


def redact_lines(text: str) -> list[str]:
    """Redact a file as a whole, and return its lines under the numbers that they had. A line that went is empty."""
    text = text.replace("\r\n", "\n")
    lines = printable(text.replace("\r", " ") if "\n" in text else text).removesuffix("\n").split("\n")
    redacted = redact("\n".join(lines)).split("\n")
    before, after = ([line.strip() for line in each] for each in (lines, redacted))
    if list(filter(None, before)) == list(filter(None, after)):
        return lines
    kept = [""] * len(lines)
    for change, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
        if change == "equal":
            kept[start:end] = lines[start:end]
            continue
        for new in range(new_start, min(new_end, new_start + end - start)):  # each goes where a line started like it
            opening = after[new].partition(REDACTED)[0]
            room = range(start, end - (new_end - new) + 1)
            start = next((at for at in room if before[at].startswith(opening)), start) + 1
            kept[start - 1] = redacted[new]
    return kept
