"""The keyword index: BM25 on tantivy, in a folder. It holds terms and ids; the text stays in Valkey."""

import json
import mmap
import shutil
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import tantivy

from betterdb.core.records import Visibility
from betterdb.host.files import write_atomically
from betterdb.store.changes import Change
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.keyword_schema import SCHEMA, document
from betterdb.store.memories import Memories

_VERSION = 6
"""Part of the position file's name. Raise it when the schema or the terms change, and the index is rebuilt."""
_WRITER_BYTES = 20_000_000
_SEGMENT_FILES = ("term", "idx", "pos", "fast", "fieldnorm", "store")


class KeywordIndex:
    def __init__(self, folder: Path, memories: Memories) -> None:
        self._folder = folder
        self._position_file = folder / f"position.{_VERSION}"
        self._memories = memories
        self._conversation_counts: dict[Visibility, tuple[int, int]] = {}
        self._writer: tantivy.IndexWriter | None = None
        try:
            self.position = self._position_file.read_text()
            _check_segments(folder)
            self._index = tantivy.Index.open(str(folder))
            self._index.config_reader("manual")
        except (OSError, ValueError, LookupError, TypeError):
            self.clear()
        self._reload()

    def clear(self) -> None:
        """Empty the index. Searches go on in the old state until the next commit."""
        self.position, self._writer = "", None
        shutil.rmtree(self._folder, ignore_errors=True)
        self._folder.mkdir(mode=0o700, parents=True)
        self._index = tantivy.Index(SCHEMA, str(self._folder))
        self._index.config_reader("manual")

    def apply(self, changes: Sequence[Change]) -> None:
        ids = list(dict.fromkeys(change.id for change in changes if not change.vector_only))
        if not ids:
            return
        memories = self._memories.get(ids)
        writer = self._writer = self._writer or self._index.writer(_WRITER_BYTES, 1)
        for id in ids:
            writer.delete_documents_by_term("mark", f"id:{id}")
            if id in memories:
                writer.add_document(document(memories[id]))

    def commit(self, position: str) -> None:
        if writer := self._writer:
            self._writer = None
            writer.commit()
            writer.wait_merging_threads()
        if writer or not self.position:
            self._reload()
        write_atomically(self._position_file, position.encode(), durable=False)
        self.position = position

    def reader(self, visibility: Visibility) -> KeywordReader:
        """Return a reader of what is visible right now."""
        searcher, readers = self._state
        if visibility not in readers:
            readers[visibility] = KeywordReader(searcher, visibility, self._conversation_counts)
        return readers[visibility]

    def unlink_deleted(self) -> None:
        """Take the terms of deleted documents off the disk now, however large the index is.

        A segment's files keep those terms, and tantivy offers no way to force a merge. So such a segment's files are
        unlinked, and it lives on through its memory maps until its other memories are indexed again. If the process
        ends before that, the index does not open and is rebuilt.
        """
        self._writer = self._writer or self._index.writer(_WRITER_BYTES, 1)
        self._writer.garbage_collect_files()  # what a crash left
        self.commit(self.position)
        for file in [file for files, has_deleted in self._segments() if has_deleted for file in files]:
            file.unlink(missing_ok=True)

    def in_unlinked_segments(self, most: int) -> list[str]:
        """Return some of the memories whose segment has no files. Tantivy drops it once it is empty or merged."""
        unlinked = {number for number, (files, _) in enumerate(self._segments()) if not files[0].exists()}
        searcher = self._index.searcher()
        hits = searcher.search(tantivy.Query.all_query(), searcher.num_docs + 1, count=False).hits if unlinked else []
        addresses = [address for _, address in hits if address.segment_ord in unlinked][:most]
        return [f"{number:016x}" for number in searcher.fast_field_values("number", addresses)]

    def _segments(self) -> Iterator[tuple[list[Path], bool]]:
        """Yield, in the searcher's order, each segment's files of words, and whether it has deleted documents."""
        for segment in json.loads((self._folder / "meta.json").read_bytes())["segments"]:
            name = segment["segment_id"].replace("-", "")
            yield [self._folder / f"{name}.{kind}" for kind in ("term", "idx", "pos")], bool(segment["deletes"])

    def _reload(self) -> None:
        """Search the last commit from now on. Old readers are dropped, since they would hold its deleted files open."""
        self._index.reload()
        self._state: tuple[tantivy.Searcher, dict[Visibility, KeywordReader]] = self._index.searcher(), {}


def _check_segments(folder: Path) -> None:
    """Raise ValueError if a file's checksum is wrong. Tantivy's Python API never checks, and would answer wrongly."""
    for segment in json.loads((folder / "meta.json").read_bytes())["segments"]:
        name = segment["segment_id"].replace("-", "")
        deletes = [f"{segment['deletes']['opstamp']}.del"] if segment["deletes"] else []
        for ending in (*_SEGMENT_FILES, *deletes):
            path = folder / f"{name}.{ending}"
            with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                end = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
                if zlib.crc32(memoryview(content)[:end]) != json.loads(content[end:-8])["crc"]:
                    raise ValueError(f"{path} is damaged.")
