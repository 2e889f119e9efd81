"""Writes a card for a person or an agent to read."""

from collections.abc import Sequence

from betterdb.core.operations.conversations import ConversationCard
from betterdb.core.strings import one_line
from betterdb.core.times import day_of

_LISTED = 12


def heading(card: ConversationCard) -> str:
    days = " to ".join(dict.fromkeys((day_of(card.started_at), day_of(card.ended_at))))
    return "  ".join(
        one_line(each, 100) for each in (card.session_id, days, card.project, card.branch, card.client) if each
    )


def gist(card: ConversationCard) -> list[str]:
    """Return the title, the outcome and the next step, as far as the card has them."""
    return list(filter(None, (card.title, card.outcome, card.next and f"Next: {card.next}")))


def facts(card: ConversationCard) -> list[str]:
    commits = [f"{commit.hash[:9]} {one_line(commit.subject, 100)}".strip() for commit in card.commits]
    rows = {
        "Commits": some_of(commits, "; "),
        "Issues and pull requests": some_of(card.references),
        "Files": some_of(card.files),
        "Code": some_of(card.symbols),
        "Documents": some_of(card.documents),
        "Resume": card.resume,
        "Written by": card.written_by,
    }
    return [f"{label}: {value}" for label, value in rows.items() if value]


def some_of(values: Sequence[str], separator: str = ", ") -> str:
    more = f" and {len(values) - _LISTED} more" if len(values) > _LISTED else ""
    return separator.join(values[:_LISTED]) + more


def in_list(card: ConversationCard) -> str:
    return "\n  ".join((heading(card), *gist(card)))


def in_full(card: ConversationCard) -> str:
    return "\n  ".join((in_list(card), *facts(card)))
