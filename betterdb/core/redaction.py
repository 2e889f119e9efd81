"""Removes secrets, private text and our own output from anything that is about to be kept.

The time taken is linear in the text. Redacting twice gives the same result as redacting once.
"""

import re
from collections.abc import Callable
from typing import Any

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
_UNERASED = re.compile(f"[^{ERASED}]+")
# Gemini CLI escapes the angle brackets of what a hook injects.
_OURS = (re.compile(r"(?:<|&lt;)betterdb-memory(?:>|&gt;)"), re.compile(r"(?:<|&lt;)/betterdb-memory(?:>|&gt;)"))


def redact(text: str) -> str:
    """Return `text` as it may be queued, stored, indexed and shown to a model."""
    # Taking something out joins its neighbours, which may make a new tag, or bring a value near a label.
    for _ in range(_MOST_PASSES):
        before = text.strip()
        text = without_secrets(split_private(cut_blocks(printable(before), *_OURS)).open_text.strip())
        if text == before:
            return text
    return REDACTED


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
    kept, at = [], 0
    for start, end in secret_spans(text):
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
