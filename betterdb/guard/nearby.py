"""Chooses the memories that bear on a file which is about to be edited."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from betterdb.core.kinds import NOTE_KINDS, Kind
from betterdb.core.records import Filters, Memory
from betterdb.core.times import DAY_MS
from betterdb.recall.injectable import may_inject
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.store import Store

LINE_CHARS = 600
"""How much of a memory is shown."""

_NOTES: tuple[Kind, ...] = (*NOTE_KINDS, "doc")
_READ = 40
_HALF_LIFE_MS = 30 * DAY_MS
# Names that many parts of a repository share, and so say nothing of which part is meant.
_COMMON = {
    *("src", "lib", "app", "apps", "pkg", "cmd", "internal", "packages", "test", "tests", "docs", "index", "main"),
    *("mod", "utils", "util", "types", "readme", "__init__", "decision", "pattern", "problem", "warning"),
}


def about_file(store: Store, reader: KeywordReader, path: str, components: Sequence[str]) -> list[tuple[Memory, str]]:
    """Return the current memories that bear on `path`, the best first, each with the reason."""
    file = PurePosixPath(path)
    labels = {name.casefold() for name in (*components, *file.parent.parts, file.stem, path)} - _COMMON
    searches = [
        reader.latest(Filters(kinds=_NOTES, file=path), _READ),
        reader.latest(Filters(kinds=_NOTES), _READ, file.name),
        reader.latest(Filters(kinds=_NOTES, labels=tuple(labels)), _READ) if labels else [],
        reader.latest(Filters(kinds=("passage",), file=path), _READ // 4, file.name),
    ]
    found = []
    for memory in store.memories.get(list({id for ids in searches for id in ids})).values():
        match, why = _match(memory, file, labels)
        if match and may_inject(store.memories, memory):
            age_ms = 0 if memory.pinned else max(0, store.clock() - memory.created_at_ms)
            found.append((match + 0.4 * memory.importance + 0.2 * 0.5 ** (age_ms / _HALF_LIFE_MS), why, memory))
    return [(memory, why) for _, why, memory in sorted(found, key=lambda each: (-each[0], each[2].id))]


def _match(memory: Memory, file: PurePosixPath, labels: set[str]) -> tuple[float, str]:
    has_file = str(file) in (*memory.files, *dict(memory.renamed).values())
    is_named = _names(memory, file)
    has_tag = not labels.isdisjoint(tag.casefold() for tag in memory.tags)
    if memory.kind == "passage":  # it lists every file of its exchange, so it has to speak of this one too
        is_talk = not {"user", "assistant"}.isdisjoint(memory.roles)
        speaks_of_it = has_file and is_named and is_talk and file.name in memory.text[:LINE_CHARS]
        return 0.3 if speaks_of_it else 0, "speaks of the file"
    if memory.kind == "mistake" and "Merge conflict in" in memory.text:  # it was about that merge, not the file
        return 0, ""
    if memory.kind == "doc" and memory.files:  # its file is the one that it quotes
        return 0.5 if is_named and not has_file else 0, "names the file"
    if has_file or is_named:
        return 0.9 if has_tag else 0.8, "is about the file"
    return 0.5 if has_tag and not memory.files else 0, "is tagged for this part of the code"


def _names(memory: Memory, file: PurePosixPath) -> bool:
    """Say whether the text names the file: by the end of its path, or by a name that is rare and means no other."""
    has_namesake = any(other.rpartition("/")[2] == file.name and other != str(file) for other in memory.files)
    is_telling = file.stem.casefold() not in _COMMON and bool(file.suffix) and not has_namesake
    words = (word for word in re.findall(r"[\w./@+\[\]-]+", memory.text) if file.name in word)
    given = (word.rstrip(".").removeprefix("@").removeprefix("./") for word in words)
    return any(path == str(file) or (f"/{file}".endswith(f"/{path}") and ("/" in path or is_telling)) for path in given)
