"""Answers in words, for the commands of several modules."""

from betterdb.core.operations.failed import FailedItem
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.ingest import IngestResult
from betterdb.core.strings import one_line
from betterdb.core.times import day_of
from betterdb.text import card_lines


def describe_ingest(result: IngestResult) -> str:
    counts = {"unreadable lines skipped": result.skipped_lines, "long turns shortened": result.shortened}
    extras = "".join(f", {label}: {count}" for label, count in counts.items() if count)
    return f"Files read: {result.files}, new turns: {result.turns}{extras}."


def describe_learned(result: IngestResult) -> list[str]:
    """Return lines on an import's projects, conversations and latest cards."""
    if not result.projects:
        return []
    projects = card_lines.some_of([f"{name} ({count})" for name, count in result.projects.items()])
    lines = [f"Conversations: {sum(result.projects.values())}, in the projects: {projects}."]
    if result.latest:
        cards = (f"\n{card_lines.in_list(card)}" for card in result.latest)
        lines += [
            "The latest:",
            *cards,
            "\n`betterdb conversations --all` lists them, and `betterdb show ID` opens one.",
        ]
    return lines


def describe_failed(item: FailedItem) -> str:
    session = f", session {item.session_id}" if item.session_id else ""
    return f"{item.id} ({item.lane}{session}): {item.error}"


def describe_row(hit: Hit) -> str:
    mark = "(replaced) " if hit.replaced_by else ""
    return f"{hit.id}  {day_of(hit.created_at)}  {hit.kind:8}  {mark}{one_line(hit.text, 80)}"
