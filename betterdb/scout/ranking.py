"""Ranks chunks by a sum of standardized scores: the keywords and the meaning of the chunk, and of its file."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from betterdb.providers.models import Floats
from betterdb.scout.index import OUTLINE, Place, name_digest

_CHUNK_KEYWORDS = 0.2
_FILE_KEYWORDS = 0.15
_FILE_MEANING = 0.5
_OUTLINE_MEANING = 0.4
"""The weights, beside 1 for the chunk's meaning. Standardized keyword scores reach far higher."""
_DEFINES = 10.0
"""What is added for the definition of a name in the query."""
_NAME = re.compile(r"^\w+$|\b\w*(?:_|[a-z][A-Z])\w*")
"""A query of one word, or a word that only code has."""
_ASIDE_SHARE = 0.5
_ASIDES = [
    (
        re.compile(r"(?:^|[/_.-])(?:tests?|testdata|specs?|fixtures|e2e)[/_.-]|[a-z]Tests?\.\w+$"),
        re.compile(r"\b(?:test|specs?\b|fixture)", re.IGNORECASE),
    ),
    (
        re.compile(r"(?:^|/)(?:docs?/|LICEN[CS]E|CHANGE)|\.(?:mdx?|rst|txt|adoc|\d)$"),
        re.compile(r"\b(?:docs?\b|document|readme|manual\b|guide|changelog|licen[cs]e)", re.IGNORECASE),
    ),
    (re.compile(r"(?:^|/)(?:vendor|third_party)/"), re.compile(r"\b(?:vendor|third.party)", re.IGNORECASE)),
]
"""Paths of tests, documents and others' code, each with the words by which a question asks for them."""


def rank(
    query: str,
    places: Sequence[Place],
    by_chunk: Mapping[int, float],
    by_file: Mapping[int, float],
    cosines: Mapping[int, float],
) -> list[Place]:
    """Return the chunks, the best first. With no cosines, only those that share a word with the query."""
    outlines = {place.file: place.id for place in places if place.line == OUTLINE}
    if not (places := [place for place in places if place.line != OUTLINE]):
        return []
    usual = float(np.mean(list(cosines.values()))) if cosines else 0.0
    meaning = _standardized([cosines.get(place.id, usual) for place in places])
    _, files = np.unique([place.file for place in places], return_inverse=True)
    names = set(map(name_digest, _NAME.findall(query)))
    scores = (
        meaning
        + _FILE_MEANING * (np.bincount(files, meaning) / np.bincount(files))[files]
        + _OUTLINE_MEANING * _standardized([cosines.get(outlines.get(place.file, -1), usual) for place in places])
        + _CHUNK_KEYWORDS * _standardized([by_chunk.get(place.id, 0) for place in places])
        + _FILE_KEYWORDS * _standardized([by_file.get(place.file, 0) for place in places])
        + _DEFINES * np.array([place.defines in names for place in places])
    )
    # Tests and documents speak of the code in a question's own words, and would crowd it out.
    unasked = [paths for paths, words in _ASIDES if not words.search(query)]
    asides = {path for path in {place.path for place in places} if any(each.search(path) for each in unasked)}
    scores = np.where([place.path in asides for place in places], np.minimum(scores, _ASIDE_SHARE * scores), scores)
    ordered = (places[at] for at in np.argsort(-scores, kind="stable"))
    return [place for place in ordered if cosines or place.id in by_chunk]


def files_first(ranked: Sequence[Place], limit: int) -> list[Place]:
    """Return the best chunk of each file, and further chunks only if there are too few files."""
    best: dict[int, Place] = {}
    for place in ranked:
        best.setdefault(place.file, place)
    return [*best.values(), *(place for place in ranked if best[place.file] != place)][:limit]


def _standardized(values: Sequence[float]) -> Floats:
    scores = np.array(values, np.float32)
    return np.asarray((scores - scores.mean()) / (scores.std() or 1), np.float32)
