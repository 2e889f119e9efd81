"""A conversation's card, as it is stored in its summary memory."""

import msgspec


class CardCommit(msgspec.Struct, frozen=True):
    hash: str
    """Empty if the transcript does not show it."""
    subject: str


class Card(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a conversation was about, what came of it and what is left. Branch, client and files are the memory's."""

    title: str
    outcome: str = ""
    next: str = ""
    started_at_ms: int
    ended_at_ms: int
    commits: tuple[CardCommit, ...] = ()
    references: tuple[str, ...] = ()
    """Issues and pull requests, as `#123`, or as `owner/name#123` if the repository is another."""
    documents: tuple[str, ...] = ()
    """The paths of the plans and notes that it wrote."""
    written_by: str = ""
    """The chat model that wrote title, outcome and next. Empty if they are quoted from the conversation."""
