"""Cuts a file into chunks: at its definitions, and by lines where it has none or one is long."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from betterdb.core.redaction import redact
from betterdb.scout.definitions import find_definitions

_MOST_CHARS = 1_200
"""Without indentation. That is about what the built-in embedder reads of a text."""
_LEAST_CHARS = 120
"""Less than this between definitions, such as a class's first line, joins what follows."""
_LINE_CHARS = 400
"""A longer line is data or minified code. Only its start is kept."""
_WORD = re.compile(r"\w")
_PART_OF_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")


@dataclass(frozen=True)
class Chunk:
    path: str
    line: int
    name: str
    """The definition that it is, or is part of."""
    text: str

    @property
    def own_name(self) -> str:
        """The name without those of the definitions around it."""
        return re.split(r"\.|::", self.name)[-1]

    @property
    def embedded_text(self) -> str:
        return f"{redact(self.path)} {self.name}\n{self.text}"


def cut(path: str, lines: Sequence[str]) -> list[Chunk]:
    """Cut a file's redacted lines. Every line that has a word is in exactly one chunk."""
    owners = [(-1, "")] * len(lines)
    for number, definition in enumerate(find_definitions(path, lines, _MOST_CHARS)):
        owners[definition.start : definition.end] = [(number, definition.name)] * (definition.end - definition.start)
    lines = [line if len(line) <= _LINE_CHARS else f"{line[:_LINE_CHARS]}…" for line in lines]
    sizes = [0, *itertools.accumulate(len(line.strip()) for line in lines)]
    """The characters before each line."""
    chunks: list[Chunk] = []
    for start, end, name in _stretches(owners, sizes):
        for first, after in _pieces(lines, sizes, start, end):
            written = [at for at in range(first, after) if lines[at].strip()]
            if written and _WORD.search(text := "\n".join(lines[written[0] : written[-1] + 1])):
                chunks.append(Chunk(path, written[0] + 1, name, text))
    return chunks


def outline(chunks: Sequence[Chunk]) -> str:
    """Describe a file in plain words, by its path and the names that it defines. It is embedded beside the chunks."""
    parts = (redact(posixpath.splitext(chunks[0].path)[0]), *dict.fromkeys(chunk.own_name for chunk in chunks))
    path, *names = (" ".join(_PART_OF_NAME.findall(part)).lower() for part in parts)
    return f"{path}: {', '.join(filter(None, names))}"[:_MOST_CHARS]


def _stretches(owners: Sequence[tuple[int, str]], sizes: Sequence[int]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and name of each run of lines that belong to one definition, or to none."""
    last_lines = {owner: at for at, owner in enumerate(owners)}
    start = end = 0
    for owner, run in itertools.groupby(owners):
        end += len(list(run))
        ends_a_definition = owner[0] >= 0 and last_lines[owner] < end
        if ends_a_definition or sizes[end] - sizes[start] >= _LEAST_CHARS or end == len(owners):
            yield start, end, owner[1]
            start = end


def _pieces(lines: Sequence[str], sizes: Sequence[int], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Divide a stretch into pieces of like size, each ending at an empty line if one is near."""
    while (left := sizes[end] - sizes[start]) > _MOST_CHARS:
        aim = left / (left // _MOST_CHARS + 1)
        fitting = itertools.takewhile(lambda at: sizes[at] - sizes[start] <= _MOST_CHARS, range(start + 1, end))  # noqa: B023
        _, stop = min((abs(sizes[at] - sizes[start] - aim) + bool(lines[at].strip()) * aim / 3, at) for at in fitting)
        yield start, stop
        start = stop
    yield start, end
