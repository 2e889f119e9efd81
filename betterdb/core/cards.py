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
    symbols: tuple[str, ...] = ()
    """The functions, types and constants that it spoke of most, the most frequent first."""
    prompts: int = 0
    """How many the user gave."""
    edited_at_ms: int = 0
    """When it last changed a file."""
    written_by: str = ""
    """The chat model that wrote title, outcome and next. Empty if they are quoted from the conversation."""
    through: str = ""
    """A digest of how far the conversation had come. A model's wording stands until that changes."""


class Quote(msgspec.Struct, frozen=True, omit_defaults=True):
    """A sentence that a card may show, and where it was said."""

    text: str
    turn: str
    exchange: int
    said_at_ms: int
    score: float = 0
    place: int = 0
    """Orders the sentences of one exchange."""


class Material(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What a card is made from, gathered exchange by exchange. Every part is bounded."""

    started_at_ms: int = 0
    ended_at_ms: int = 0
    last_turn: str = ""
    chosen_title: str = ""
    client_title: str = ""
    first_prompt: str = ""
    request: str = ""
    """The first real request."""
    last_request: str = ""
    is_answered: bool = True
    conclusions: list[Quote] = []
    left: list[Quote] = []
    tasks: dict[str, Quote] = {}
    exchanges_since_tasks: int = 0
    commits: list[CardCommit] = []
    pull_titles: list[str] = []
    references: list[str] = []
    documents: list[str] = []
    edits: dict[str, int] = {}
    """How often each file was changed."""
    edited_at_ms: int = 0
    symbols: dict[str, int] = {}
    """How many replies name each."""
    prompts: int = 0
    rewound: list[tuple[int, int]] = []
    """The periods that were taken back."""


class Draft(msgspec.Struct, frozen=True, kw_only=True):
    """What is kept between two updates of a card, so that only the open exchange is read again."""

    settled: Material
    """From the turns before the open exchange."""
    open_position: int = 0
    """Where the open exchange begins."""
    open_digest: str = ""
    """Of the open exchange. If that is settled just as it is, `whole` has it already."""
    whole: Material
