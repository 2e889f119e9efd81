"""Removes secrets, private text and our own output from anything that is about to be kept.

The time taken is linear in the text. Redacting twice gives the same result as redacting once.
"""

import re
from collections.abc import Callable, Iterable
from typing import Any

from betterdb.core import limits
from betterdb.core.errors import InputError
from betterdb.core.private_blocks import split_private
from betterdb.core.records import ERASED
from betterdb.core.secrets.labels import labelled_values
from betterdb.core.secrets.nearby import values_near_credential_words
from betterdb.core.secrets.places import placed_values
from betterdb.core.secrets.shapes import known_tokens, private_key_blocks
from betterdb.core.secrets.values import REDACTED as REDACTED
from betterdb.core.secrets.values import TextSpan
from betterdb.core.strings import cut_blocks, printable

RULES_VERSION = 2
"""Raise this when redaction removes more. Each store then redacts its text again, once."""

_FINDERS = (private_key_blocks, known_tokens, placed_values, labelled_values, values_near_credential_words)
_MOST_PASSES = 10
_MARGIN_CHARS = 50_000
"""Far more than any rule looks ahead or back."""
_LONG = 4
_BETWEEN_SECRETS = re.compile(r"(?<!;)\s")
"""A token of any length ends here, and so does a list of cookies."""
_GAP = "\n[……]\n"
_WORD_CHARS = 200
_UNERASED = re.compile(f"[^{ERASED}]+")
# Gemini CLI escapes the angle brackets of what a hook injects.
_OURS = (re.compile(r"(?:<|&lt;)betterdb-memory(?:>|&gt;)"), re.compile(r"(?:<|&lt;)/betterdb-memory(?:>|&gt;)"))


def redact(text: str) -> str:
    """Return `text` as it may be queued, stored, indexed and shown to a model."""
    # Taking something out joins its neighbours, which may make a new tag, or bring a value near a label.
    for _ in range(_MOST_PASSES):
        before = text.strip()
        text = without_secrets(_without_hidden(before))
        if text == before:
            return text
    return REDACTED


def redact_ends(text: str) -> str:
    """Redact a message that will be shortened. Of a very long one, return only the start and the end.

    Private blocks and keys, which have no greatest length, are looked for in all of it. Other secrets are looked for
    in both ends and a wide margin, so each end is what `redact` would make of it.
    """
    reach = limits.SPEECH_CHARS + 2 * _MARGIN_CHARS
    if len(text) < _LONG * reach:
        return redact(text)
    whole = text
    for _ in range(_MOST_PASSES):
        before, text = text, _without_hidden(text)
        if text == before:
            break
    else:
        return redact(whole)
    text = _replaced(text, private_key_blocks(text))
    while _LONG * reach < len(text):
        if ends := _redacted_ends(text, reach):
            return ends
        reach *= 4
    return redact(text)


def _redacted_ends(text: str, reach: int) -> str | None:
    """Redact about `reach` characters at each end. Return None if that leaves no safe margin to throw away."""
    first, last = _BETWEEN_SECRETS.search(text, reach), _BETWEEN_SECRETS.search(text, len(text) - 2 * reach)
    if not (first and last and first.end() < last.start()):
        return None
    ends, kept = redact(text[: first.start()] + _GAP + text[last.end() :]).split(_GAP), limits.SPEECH_CHARS
    if len(ends) != 2 or min(map(len, ends)) < kept + _MARGIN_CHARS:
        return None
    start, end = ends
    if not _BETWEEN_SECRETS.search(end, _MARGIN_CHARS // 2, len(end) - kept):  # a long value that lost its label
        return None
    # Half of a private word would not be known as its echo.
    start_edge, end_edge = start[kept - _WORD_CHARS : kept], end[-kept : _WORD_CHARS - kept]
    seam = re.sub(r"\w+\Z", "", start_edge) + _GAP + re.sub(r"\A\w+", "", end_edge)
    return start[: kept - _WORD_CHARS] + seam + end[_WORD_CHARS - kept :]


def _without_hidden(text: str) -> str:
    return split_private(cut_blocks(printable(text), *_OURS)).open_text.strip()


def redact_saved(text: str) -> str:
    """Redact text that is saved on purpose. It is refused if an unclosed private tag would cut it short."""
    if split_private(cut_blocks(printable(text), *_OURS)).is_unclosed:
        raise InputError(
            "Nothing was saved: the text has a `<private>` tag that is never closed, which would hide all that follows."
            " Close it with `</private>`, or put the tag in backticks to keep it as text."
        )
    return redact(text)


def has_private_block(text: str) -> bool:
    """Tell whether redaction takes a private block out of `text`, so that whoever saves it can be told."""
    return bool(split_private(printable(text)).blocks)


def redact_stored(text: str, redact_stretch: Callable[[str], str] = redact) -> str:
    """Redact text that was stored before. Erased parts stay, and text with no secret keeps its length."""

    def redacted(found: re.Match[str]) -> str:
        stretch = found[0]
        return stretch.replace(stretch.strip(), redact_stretch(stretch), 1)

    return _UNERASED.sub(redacted, text)


def secret_spans(text: str) -> list[TextSpan]:
    """Return where the secrets are, in order. Spans that overlap or touch are joined."""
    spans: list[TextSpan] = []
    for start, end in sorted(span for find in _FINDERS for span in find(text)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def without_secrets(text: str) -> str:
    return _replaced(text, secret_spans(text))


def _replaced(text: str, spans: Iterable[TextSpan]) -> str:
    kept, at = [], 0
    for start, end in spans:
        kept += [text[at:start], REDACTED]
        at = end
    return "".join(kept) + text[at:]


def redact_json(value: Any) -> Any:
    """Redact every string in a JSON value."""
    if isinstance(value, dict):
        return {redact(name): redact_json(part) for name, part in value.items()}
    if isinstance(value, list):
        return [redact_json(part) for part in value]
    return redact(value) if isinstance(value, str) else value
