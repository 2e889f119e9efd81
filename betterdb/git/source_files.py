"""Reads a repository's files as redacted lines, and says which of them are worth reading."""

import functools
from pathlib import Path

from pathspec import GitIgnoreSpec

from betterdb.core.decoding import decode_text
from betterdb.core.errors import InputError
from betterdb.core.redacted_lines import redact_lines

FILE_BYTES = 2**20

_CREDENTIALS = """
    .env .env.* *.env !.env.example !.env.sample !.env.template !.env/ .netrc .npmrc .pypirc .pgpass .htpasswd
    *.pem *.key id_rsa id_dsa id_ecdsa id_ed25519 *.tfstate
"""
_GENERATED = """
    node_modules/ *.lock *-lock.json *-lock.yaml npm-shrinkwrap.json go.sum *.min.js *.min.css *.js.map *.css.map *.svg
"""


def is_source(path: str) -> bool:
    """Say whether a file may hold what people wrote: by its name, it is neither generated nor kept for credentials."""
    return not _not_source().match_file(path)


def read_content(file: Path) -> bytes:
    """Read a file, or enough of it to show that it is too large."""
    with file.open("rb") as opened:
        return opened.read(FILE_BYTES + 1)


def source_lines(content: bytes) -> list[str]:
    """Return a file's redacted lines. Raise `InputError`, with the end of a sentence, if it is too large or binary."""
    if len(content) > FILE_BYTES:
        raise InputError(f"it is over {FILE_BYTES // 2**20} MB")
    text = decode_text(content)
    if "\0" in text:
        raise InputError("it is not text")
    return redact_lines(text) if text else []


@functools.cache
def _not_source() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines((_CREDENTIALS + _GENERATED).split())
