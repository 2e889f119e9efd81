"""Turns chunks into hits."""

from betterdb.core.operations.scout import CodeHit
from betterdb.scout.chunks import Chunk
from betterdb.text.terms import terms


def hit_of(chunk: Chunk, query: str) -> CodeHit:
    """Mark the line with most of the query's words. Of lines alike, it is the one that names the definition."""
    asked, name = set(terms(query)), chunk.own_name
    lines = chunk.text.split("\n")
    best = max(range(len(lines)), key=lambda at: (len(asked.intersection(terms(lines[at]))), name in lines[at], -at))
    return CodeHit(path=chunk.path, line=chunk.line, name=chunk.name, text=chunk.text, matched_line=chunk.line + best)
