"""Reads the `meta` of a pushed item, in its ordinary spellings."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from betterdb.core import limits
from betterdb.core.decoding import Json
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.records import Record
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line, printable
from betterdb.core.times import parse_time

TIME_NAMES = ("timestamp", "createdat", "created", "time", "ts", "date")

_SPELLINGS = {
    "project": ("project", "projectname", "projectid"),
    "branch": ("branch", "gitbranch"),
    "session_id": ("sessionid", "session", "conversationid", "threadid", "chatid"),
    "team": ("team", "teamid", "teamname"),
    "person": ("person", "userid", "user", "username"),
    "timestamp": TIME_NAMES,
    "segment": ("segment",),
    "tags": ("tags", "tag", "labels"),
}
"""Each field's names, as `plain_name` gives them. Of several in one item, the first counts."""


class Meta(Record, frozen=True, kw_only=True, rename="camel"):
    project: str = ""
    branch: str = ""
    session_id: str = ""
    team: str = ""
    person: str = ""
    timestamp: int = 0
    """In milliseconds. 0 if the item gives none."""
    segment: int = 0
    tags: tuple[str, ...] = ()


def plain_name(name: object) -> str:
    """Return one spelling for `sessionId`, `session_id` and `Session-ID`."""
    return re.sub(r"[\s_-]", "", str(name)).lower()


def read_meta(meta: object) -> tuple[Meta, list[str]]:
    """Return the meta, redacted, and a phrase for each thing in it that is of no use."""
    if not isinstance(meta, Mapping | None):
        raise InputError("The item's `meta` is not an object. See docs/queue.md.")
    given = {name: value for name, value in (meta or {}).items() if value is not None}
    known = {spelling for spellings in _SPELLINGS.values() for spelling in spellings}
    ignored = [f"meta.{shown(name)} is not known" for name in given if plain_name(name) not in known]
    fields: Json = {}
    for field, spellings in _SPELLINGS.items():
        names = [name for spelling in spellings for name in given if plain_name(name) == spelling]
        if not names:
            continue
        ignored += [f"meta.{name} differs from meta.{names[0]}" for name in names if given[name] != given[names[0]]]
        try:
            fields[field] = _read_field(field, given[names[0]])
        except ValueError as error:
            ignored.append(f"meta.{names[0]} {error}")
    return Meta(**fields), ignored


def write_meta(meta: Meta) -> Json:
    written: Json = msgspec.to_builtins(meta)
    return written | ({"timestamp": write_time(meta.timestamp)} if meta.timestamp else {})


def write_time(ms: int) -> str:
    """Return seconds since the epoch, in a form that `parse_time` reads back to the millisecond."""
    return f"{ms // 1000:09}.{ms % 1000:03}"


def read_id(value: object, where: str) -> str:
    """Return an id as text. One that looks like a secret is hashed, as redaction would make all such ids one."""
    if isinstance(value, bool) or not isinstance(value, str | int | None):
        raise InputError(f"The item's {where} is neither text nor a whole number. See docs/queue.md.")
    text = "" if value is None else printable(str(value)).strip()
    return text if len(text) <= limits.NAME_CHARS and redact(text) == text else derive_id(text)


def shown(name: object) -> str:
    """Return a producer's name for something, fit for an error or a log."""
    return one_line(redact(str(name)[: limits.NAME_CHARS]), 40)


def _read_field(field: str, value: Any) -> object:
    """Raise ValueError for what an item can do without, and InputError for what says where it belongs."""
    if field == "timestamp":
        if value != "" and not parse_time(value):
            raise ValueError("is not a time such as 2026-03-05T10:00:00Z")
        return parse_time(value) or 0
    if field == "segment":
        if not re.fullmatch(r"[0-9]{1,15}", str(value).strip()):
            raise ValueError("is not a whole number")
        return int(value)
    if field == "tags":
        tags = value.split(",") if isinstance(value, str) else value
        if not isinstance(tags, list | tuple) or len(tags) > limits.TAGS or not all(isinstance(t, str) for t in tags):
            raise ValueError(f"is not a list of up to {limits.TAGS} texts")
        return tuple(dict.fromkeys(filter(None, (redact(tag)[: limits.NAME_CHARS] for tag in tags))))
    if field in ("project", "branch") and isinstance(value, str):
        return redact(value)[: limits.NAME_CHARS]
    id = read_id(value, f"meta.{field}")
    return one_line(id, limits.NAME_CHARS) if field in ("team", "person") else id
