"""Streams the JSON records of a file in bounded memory. It is UTF-8, unless a byte-order mark says otherwise."""

import codecs
import io
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple, cast

from betterdb.core import limits
from betterdb.core.decoding import Json, decode_json, decode_text, marked_encoding
from betterdb.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESSED = ".zst"
DECOMPRESSION_ERRORS = (zstd.ZstdError, EOFError)
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_LIMIT = f"{limits.LINE_BYTES // 2**20} MB"
UNREADABLE = f"it is not a valid JSON object, or is nested over {limits.JSON_DEPTH} deep"
_CR_BETWEEN = re.compile(rb"(?<=})\r++(?={)")
"""Where a lone carriage return ends the lines."""


class BadBytes(NamedTuple):
    """Bytes that are not UTF-8, and were read as U+FFFD."""

    total: int
    first_offset: int


class Line(NamedTuple):
    record: Json | None
    """None for a line that cannot be read."""
    end: int | None
    """The offset after its newline. None where reading cannot resume after it."""
    problem: str = UNREADABLE
    """Why there is no record."""
    bad_bytes: BadBytes | None = None


def open_bytes(path: Path) -> BinaryIO:
    """Open a file for reading, through Zstandard if its name says so."""
    return cast("BinaryIO", zstd.open(path)) if path.suffix == COMPRESSED else path.open("rb")


def read_lines(file: BinaryIO, offset: int = 0) -> Iterator[Line]:
    """Yield the records from `offset` on. A file that is one JSON array yields its elements."""
    file.seek(0)
    start = file.read(4096)
    if marked_encoding(start) != "utf-8-sig":
        text = decode_text(_read_whole(file))
        yield from (line._replace(end=None) for line in read_lines(io.BytesIO(text.encode())))
    elif offset == 0 and (records := _document(file, start)) is not None:
        bad_bytes = _bad_bytes(_read_whole(file), 0)
        for record in records:
            yield Line(record if isinstance(record, dict) else None, None, bad_bytes=bad_bytes)
            bad_bytes = None
    else:
        file.seek(offset)
        yield from _json_lines(file)


def line_number(path: Path, offset: int) -> int:
    """Return the number of the line that holds the byte at this offset."""
    with open_bytes(path) as file:
        return 1 + sum(file.read(min(2**20, offset - start)).count(b"\n") for start in range(0, offset, 2**20))


def _bad_bytes(raw: bytes, offset: int) -> BadBytes | None:
    try:
        raw.decode()
    except UnicodeDecodeError as error:
        return BadBytes(_ESCAPED_BYTE.subn("", raw.decode(errors="surrogateescape"))[1], offset + error.start)
    return None


def _read_whole(file: BinaryIO) -> bytes:
    file.seek(0)
    raw = file.read(limits.LINE_BYTES + 1)
    if len(raw) > limits.LINE_BYTES:
        raise InputError(f"it has to be read whole and is over {_LIMIT}. Save it as JSON Lines in UTF-8")
    return raw


def _document(file: BinaryIO, start: bytes) -> list[object] | None:
    """Return the records of a file that is one JSON value, or None if it is JSON Lines."""
    first = start.removeprefix(codecs.BOM_UTF8).lstrip().split(b"\n", 1)[0].strip()
    is_array = first.startswith(b"[") and first[1:].lstrip()[:1] in (b"{", b"]", b"")
    if not is_array and first != b"{":
        return None
    value = decode_json(_read_whole(file))
    if value is None and is_array:
        raise InputError(
            "it starts as a JSON array, but is cut off, too deep or not valid JSON. Repair it or export it again"
        )
    if value is None:
        return None
    return value if isinstance(value, list) else [value]


def _json_lines(file: BinaryIO) -> Iterator[Line]:
    while raw := file.readline(limits.LINE_BYTES):
        record, problem = None, UNREADABLE
        bad_bytes = _bad_bytes(raw, file.tell() - len(raw)) if len(raw) < limits.LINE_BYTES else None
        if len(raw) == limits.LINE_BYTES and not raw.endswith(b"\n"):
            problem = f"it is over {_LIMIT}"
            while raw and not raw.endswith(b"\n"):
                raw = file.readline(2**20)
        elif raw.removeprefix(codecs.BOM_UTF8).isspace():
            continue
        elif (record := decode_json(raw)) is None and _CR_BETWEEN.search(raw):
            *earlier, raw = _CR_BETWEEN.split(raw)
            yield from (Line(each if isinstance(each, dict) else None, None) for each in map(decode_json, earlier))
            record = decode_json(raw)
        if raw.endswith(b"\n"):
            yield Line(record if isinstance(record, dict) else None, file.tell(), problem, bad_bytes)
        elif isinstance(record, dict):
            # Whole but for its newline. It is read again next time, which stores nothing twice.
            yield Line(record, None, bad_bytes=bad_bytes)
        else:
            return  # half written
