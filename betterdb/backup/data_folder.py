"""The entries that come from the data folder: off switches, what they withheld, personal rules and the spool."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from betterdb.backup.entries import ExportEntry
from betterdb.core.batching import batched
from betterdb.core.records import Record
from betterdb.core.redaction import redact
from betterdb.host.home import Home
from betterdb.ingest.items import redact_item
from betterdb.ingest.switches import Switch

_IDS_PER_ENTRY = 1_000


class Withheld(Record, frozen=True):
    """The ids of turns that an off switch kept out."""

    ids: list[Annotated[str, msgspec.Meta(pattern=r"^[!-~]{1,200}\Z")]]


class PersonalRules(Record, frozen=True):
    text: str


FolderRecord = Switch | Withheld | PersonalRules
FOLDER_RECORDS: dict[str, type[FolderRecord]] = {"switch": Switch, "withheld": Withheld, "rules": PersonalRules}


def folder_entries(home: Home, rules_file: Path) -> Iterator[ExportEntry]:
    """Yield them. Ask before reading the store, so that an item which leaves the spool meanwhile is in one of them."""
    for switch in msgspec.json.decode(_text(home.path / "switches/switches.json") or "[]"):
        yield ExportEntry("switch", switch)
    for ids in batched(sorted(set(_text(home.path / "switches/withheld").split())), _IDS_PER_ENTRY):
        yield ExportEntry("withheld", {"ids": ids})
    if rules := redact(_text(rules_file)):
        yield ExportEntry("rules", {"text": rules})
    for file in sorted([*home.path.glob("spool/*.json"), *home.path.glob("team-spool/*/[!.]*")]):
        if item := _text(file):
            yield ExportEntry("item", {"text": redact_item(item.encode()).decode()})


def _text(file: Path) -> str:
    with contextlib.suppress(FileNotFoundError):
        return file.read_text("utf-8-sig", errors="replace")
    return ""
