"""Reads and rewrites another program's JSON or TOML settings, keeping their comments and their form."""

import codecs
import stat
import time
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from betterdb.core import commented_json, json_editing
from betterdb.core.decoding import decode_utf8
from betterdb.core.errors import InputError
from betterdb.host.files import write_atomically

SettingsDocument = MutableMapping[str, Any]


def read_document(path: Path) -> SettingsDocument:
    """Parse a settings file. One that is missing or blank is an empty document."""
    return _parse(path, read_bytes(path))


def nested(value: object, *keys: str) -> Any:
    """Return the value under these keys, or None if a key is missing or leads to no mapping."""
    for key in keys:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def rewritten(path: Path, change: Callable[[SettingsDocument], None]) -> bytes | None:
    """Return the file's content after `change`, or None if that changes nothing."""
    raw = read_bytes(path)
    document = _parse(path, raw)
    try:
        change(document)
        if document == _parse(path, raw):
            return None
        text = _render(path, document, raw.decode("utf-8-sig"))
    except (TypeError, ValueError) as error:
        raise _unreadable(path, error) from error
    # A lone surrogate can only stand in a JSON string, where its escape means the same.
    content = text.encode(errors="backslashreplace")
    if _parse(path, content) != document:  # tomlkit can misplace a table among dotted keys
        raise InputError(
            f"{path} could not be rewritten faithfully, so it was left as it is. Write its dotted keys as [tables]."
        )
    return codecs.BOM_UTF8 + content if raw.startswith(codecs.BOM_UTF8) else content


def replace_file(path: Path, content: bytes, *, back_up: bool) -> Path | None:
    """Write through a symlink, and return the backup if there was something to back up."""
    target, mode, backup = path.resolve(), 0o600, None
    if target.exists():
        mode = stat.S_IMODE(target.stat().st_mode)
        if not mode & stat.S_IWUSR:
            raise InputError(f"{path} is read-only, so it was left as it is. Make it writable and try again.")
        backup = make_backup(path) if back_up else None
    target.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(target, content, mode=mode)
    return backup


def make_backup(path: Path) -> Path:
    """Copy a file to a new name beside it: beside a link, not its target, which may lie in a repository of dotfiles."""
    name, number = f"{path.name}.betterdb-{time.strftime('%Y%m%d-%H%M%S')}", 1
    while (backup := path.with_name(f"{name}-{number}.bak")).exists():
        number += 1
    write_atomically(backup, path.read_bytes())
    return backup


def read_bytes(path: Path) -> bytes:
    """Return a file's content. One that is missing is empty."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise _unreadable(path, error.strerror) from error


def _parse(path: Path, raw: bytes) -> SettingsDocument:
    try:
        text = decode_utf8(raw)
        if path.suffix == ".toml":
            import tomlkit  # only these commands pay for it

            return tomlkit.parse(text)
        document = commented_json.loads(text)
    except Exception as error:  # not all of tomlkit's errors are ValueErrors
        raise _unreadable(path, error) from error
    if not isinstance(document, dict):
        raise _unreadable(path, "it is not a JSON object")
    return document


def _render(path: Path, document: SettingsDocument, before: str) -> str:
    if path.suffix == ".toml":
        import tomlkit

        text = tomlkit.dumps(document)
        has_only_crlf = 0 < before.count("\r\n") == before.count("\n")
        return text.replace("\r\n", "\n").replace("\n", "\r\n") if has_only_crlf else text
    return json_editing.edited(before, document)


def _unreadable(path: Path, reason: object) -> InputError:
    return InputError(f"Could not read {path} ({reason}), so it was left as it is. Repair it and try again.")
