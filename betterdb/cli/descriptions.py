"""Answers in words, for the commands of several modules."""

from betterdb.core.operations.hits import Hit
from betterdb.core.operations.ingest import IngestResult
from betterdb.core.strings import one_line
from betterdb.core.times import day_of


def describe_ingest(result: IngestResult) -> str:
    counts = {"unreadable lines skipped": result.skipped_lines, "long turns shortened": result.shortened}
    extras = "".join(f", {label}: {count}" for label, count in counts.items() if count)
    return f"Files read: {result.files}, new turns: {result.turns}{extras}."


def describe_row(hit: Hit) -> str:
    mark = "(replaced) " if hit.replaced_by else ""
    return f"{hit.id}  {day_of(hit.created_at)}  {hit.kind:8}  {mark}{one_line(hit.text, 80)}"
