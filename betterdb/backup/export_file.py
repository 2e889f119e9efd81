"""Writes an export to its file. A file that is there is replaced unasked only if nothing is lost by that."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from betterdb.backup.entries import FORMAT, VERSION, ExportEntry
from betterdb.backup.markdown import markdown_blocks
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.ids import derive_id
from betterdb.core.operations.backup import Loss
from betterdb.core.records import ERASED
from betterdb.host.files import replacing
from betterdb.host.json_lines import read_lines

_TRAILER = re.compile(rb"<!-- betterdb-memory (?P<digest>[0-9a-f]{64})(?P<ids>[ 0-9a-f]*) -->\n\Z")
"""Ends a Markdown export: a digest of the page, and the ids of its conversations and saved memories."""


class UnconfirmedLossError(BetterDBError):
    def __init__(self, loss: Loss) -> None:
        super().__init__(loss.summary)
        self.loss = loss


class Contents:
    """What an export holds, as ids."""

    def __init__(self) -> None:
        self.ids: set[str] = set()
        self.lasting: dict[str, str] = {}
        """The records that a store never drops without a forget marker, each with another id that will do for it."""
        self.passing: set[str] = set()
        """The records that come and go: personal rules, indexed documents, and whether any text is queued."""
        self.headings: list[str] = []
        """The lasting records that a Markdown export names."""

    def add(self, entry: ExportEntry) -> None:
        record = entry.record
        match entry.type:
            case "turn" | "forgotten":
                self._add_lasting(record["id"])
            case "conversation":
                self.ids.update((record["pk"], "text"))
                self.headings.append(record["pk"])
            case "project":
                self.ids.add(record["pk"])
            case "memory" if record.get("conversation") or record.get("made_by") or record.get("basis"):
                self.ids.add(record["id"])
                if not record.get("conversation"):
                    self.passing.add(record["id"])
            case "memory":  # the same words have another id in another project
                self._add_lasting(record["id"], derive_id(record["kind"], record["text"]))
                self.headings.append(record["id"])
            case "switch":
                self._add_lasting(derive_id(record["reach"], record.get("value", ""), record["from_ms"]))
            case "withheld":
                for id in record["ids"]:
                    self._add_lasting(id)
            case "rules":
                self.passing.add(derive_id(record["text"]))
            case "item":
                self.passing.add("text")

    def count_missing_from(self, new: "Contents") -> int:
        """Count the records that `new` lacks. Passing ones count only if nothing shows that the store is the same."""
        missing = sum(id not in new.ids and other not in new.ids for id, other in self.lasting.items())
        is_same_store = not new.ids.isdisjoint(self.ids - {"text"})
        return missing if is_same_store else missing + len(self.passing - new.passing - new.ids)

    def _add_lasting(self, id: str, other: str = "") -> None:
        self.lasting[id] = other or id
        self.ids.update((id, other or id))


class ExportFile:
    """`path` must be resolved. `confirms` is the id of a loss, and holds only while the file stays as it was then."""

    def __init__(self, path: Path, *, force: bool = False, confirms: str = "") -> None:
        self.counts: Counter[str] = Counter()
        self._path = path
        self._force = force
        self._stamp = _stamp(path)
        self._is_free = force or self._stamp in ("", confirms)
        self._is_markdown = path.suffix.lower() in (".md", ".markdown")
        self._contents = Contents()

    def write(self, entries: Iterable[ExportEntry], now_ms: int) -> Iterator[None]:
        """Write the export, and yield after each piece. Raise `UnconfirmedLossError` to leave the file as it is."""
        old = Contents() if self._is_free else self._read_old()
        noted = self._noting(entries)
        lines = (msgspec.json.encode(entry) + b"\n" for entry in noted)
        with replacing(self._path, check=self._claim) as file:
            for chunk in self._page(noted, now_ms) if self._is_markdown else lines:
                file.write(chunk)
                yield
            if missing := old.count_missing_from(self._contents):
                raise self._loss(f"is an export with records that this store neither has nor forgot ({missing})")

    def _noting(self, entries: Iterable[ExportEntry]) -> Iterator[ExportEntry]:
        for entry in entries:
            self._contents.add(entry)
            if entry.record.get("text") != ERASED and entry.record.get("role") != "annotation":
                self.counts[entry.type] += 1
            yield entry

    def _page(self, entries: Iterable[ExportEntry], now_ms: int) -> Iterator[bytes]:
        digest = hashlib.sha256()
        for block in markdown_blocks(entries, now_ms):
            digest.update(chunk := f"{block}\n\n".encode())
            yield chunk
        yield f"<!-- betterdb-memory {' '.join([digest.hexdigest(), *self._contents.headings])} -->\n".encode()

    def _read_old(self) -> Contents:
        if not self._path.stat().st_size:
            return Contents()
        try:
            return _read_page(self._path) if self._is_markdown else _read_lines(self._path)
        except (InputError, msgspec.ValidationError, KeyError, TypeError):
            raise self._loss("exists, and is not an export as this release writes one") from None

    def _claim(self) -> None:
        """Make sure that what is about to be replaced is what was looked at, or a file that we have just made."""
        if self._force:
            return
        if _stamp(self._path) != self._stamp:
            self._stamp = _stamp(self._path)
            raise self._loss("was written by something else during the export")
        if not self._stamp:
            self._path.touch(0o600, exist_ok=False)

    def _loss(self, reason: str) -> UnconfirmedLossError:
        return UnconfirmedLossError(Loss(id=self._stamp, summary=f"{self._path} {reason}."))


def _stamp(path: Path) -> str:
    """Return an id that changes with the file, or nothing if there is none."""
    try:
        status = path.lstat()
    except FileNotFoundError:
        return ""
    return derive_id(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _read_lines(path: Path) -> Contents:
    contents = Contents()
    with path.open("rb") as file:
        entries = (msgspec.convert(line.record, ExportEntry) for line in read_lines(file))
        header = next(entries, None)
        if header is None or header.record["format"] != FORMAT or header.record["version"] > VERSION:
            raise InputError("It has no header that this release reads.")
        for entry in entries:
            contents.add(entry)
    return contents


def _read_page(path: Path) -> Contents:
    page, contents = path.read_bytes(), Contents()
    trailer = _TRAILER.search(page)
    if trailer is None or hashlib.sha256(page[: trailer.start()]).hexdigest() != trailer["digest"].decode():
        raise InputError("It is not our page, or was edited.")
    contents.lasting = {id: id for id in trailer["ids"].decode().split()}
    return contents
