"""What is queued and stored. A field may be added with a default; any other change needs a new store format."""

from collections.abc import Iterable
from typing import Annotated, Literal

import msgspec

from betterdb.core.cards import Card
from betterdb.core.ids import derive_id, team_of
from betterdb.core.kinds import TRAITS, Kind
from betterdb.core.times import LAST_MS

LOCAL_OWNER = "local"

ERASED = "\0"
"""Stands in a turn's text for each forgotten character, so that the offsets of the rest stay valid."""

BY_REQUEST = "by request"
"""The reason for archiving a memory, and for pinning it, if its owner asked and gave no other."""

_TERSE_CHARS = 100

Id = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{16}\Z")]
Ms = Annotated[int, msgspec.Meta(ge=0, le=LAST_MS)]
Scope = Literal["personal", "shared"]
Relation = Literal["updates", "extends", "derives", "contradicts"]
"""How a later memory bears on an earlier one."""
EntityType = Literal["file", "symbol", "package", "service", "person", "error"]
Role = Literal["user", "assistant", "delegator", "action", "error", "todo", "annotation"]
"""A delegator is an agent that briefs a subagent. An action is a tool call. A todo lists the unfinished tasks.
`core/annotations.py` lists the annotations."""


class Record(msgspec.Struct, frozen=True, omit_defaults=True):
    """Frozen data that is stored as JSON."""


class ProjectLocation(Record, frozen=True, kw_only=True):
    """What the local side knows of a project, for the store side to find it by."""

    name: str
    path: str = ""
    """The main checkout, or the folder."""
    worktree: str = ""
    """The checkout that file paths are relative to."""
    remote: str = ""
    clone: str = ""
    """Identifies this clone, wherever it is moved and whatever its remote is called."""
    is_repository: bool = False
    is_gone: bool = False
    known_as: str = ""
    """The project's name, where `name` is its id."""


class Circumstances(Record, frozen=True, kw_only=True):
    """Where a turn was first said, for the off switches to judge. It never leaves the local side."""

    folders: tuple[str, ...] = ()
    session_ids: tuple[str, ...] = ()
    earliest_ms: int | None = None
    """For a copy whose original is unknown: it was said between this time and its own."""


class Turn(Record, frozen=True, kw_only=True):
    """One redacted message, tool call or tool error. Turns are the truth; all else is derived from them."""

    id: Id
    conversation: Id
    position: int
    exchange: int
    """The position of the prompt that this turn follows."""
    role: Role
    text: str
    said_at_ms: Ms
    branch: str = ""
    commit: str = ""
    tool: str = ""
    call: str = ""
    """Joins an error to its action."""
    files: tuple[str, ...] = ()
    changes_files: bool = False
    tags: tuple[str, ...] = ()
    """Those of the item that it was pushed in."""
    fingerprint: str = ""
    """A digest of the turn as it was, once some of it is forgotten."""
    other_ids: tuple[Id, ...] = ()
    """For a repeat on its way to the store: the ids that a copy of it may be stored under already."""
    circumstances: Circumstances | None = None
    step: Annotated[int, msgspec.Meta(ge=0)] = 0
    """Orders the turns that share a position with the one before them: 1 for the first."""
    recorded_at_ms: Ms = 0
    """The time that its source gave, if that was later than its arrival, or is a pushed message's own."""
    is_taken_back: bool = False
    """The user rewound the conversation to before it, or it is a plan that they refused."""
    is_headless: bool = False
    """From a run that a script started."""
    parent: str = ""
    """For an annotation: the id that the reader gave to the turn which it is forgotten and withheld with."""

    @property
    def order(self) -> tuple[int, int, int, str]:
        return self.exchange, self.position, self.step, self.id

    @property
    def source_time_ms(self) -> int:
        """The time that its source gave, which is the same whenever it is read."""
        return self.recorded_at_ms or self.said_at_ms

    @property
    def is_users_standing_word(self) -> bool:
        """A person said it, and has not taken it back. Only such a turn may set a fact."""
        return self.role == "user" and not (self.is_taken_back or self.is_headless)


class Origin(Record, frozen=True, kw_only=True):
    """Where a conversation comes from."""

    conversation: Id
    session_id: str
    client: str
    source: str
    location: ProjectLocation = msgspec.field(name="place")
    is_subagent: bool = False
    owner: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-z]{1,32}\Z")] = LOCAL_OWNER


class Batch(Record, frozen=True, kw_only=True):
    """An item of the ingest queue: some turns of one conversation."""

    format: Literal[1]
    origin: Origin
    turns: tuple[Turn, ...]
    ended: bool = False
    """Nothing more is expected for now, so the conversation can be summarized."""
    live: bool = False
    """Just said, so it goes ahead of a backfill."""
    receipt: str = ""
    """Where to count this batch once it is stored, for a caller that waits."""
    is_for_annotations: bool = False
    """Its transcript was read before. Only the annotations of stored turns are taken from it."""
    removed: tuple[str, ...] = ()
    """The ids of earlier turns that were taken back, and that the transcript no longer holds."""


class Span(Record, frozen=True, array_like=True):
    """A stretch of a turn's text."""

    turn: str
    start: int
    end: int


class Link(Record, frozen=True, array_like=True):
    """Joins two memories of one partition. Both hold it."""

    relation: Relation
    id: str
    is_later: bool
    """The other memory is the later of the two."""


class Entity(Record, frozen=True, array_like=True):
    type: EntityType
    name: str


class Partition(Record, frozen=True, array_like=True):
    """The memories of one owner and scope in one project: what both indexes filter by."""

    project: str
    owner: str
    scope: Scope


class Visibility(Record, frozen=True, kw_only=True):
    """What one reader may see of one project, or of all."""

    project: str | None
    owner: str = LOCAL_OWNER

    def includes(self, partition: Partition) -> bool:
        is_teams = partition.scope == "shared" and team_of(partition.owner) == team_of(self.owner)
        return self.project in (None, partition.project) and (partition.owner == self.owner or is_teams)


class Filters(Record, frozen=True, kw_only=True):
    """What a hit must be. Of several kinds or labels, one is enough."""

    kinds: tuple[Kind, ...] = ()
    labels: tuple[str, ...] = ()
    """Tags or kinds."""
    since_ms: int = 0
    until_ms: int = LAST_MS
    branch: str | None = None
    file: str | None = None
    client: str | None = None

    @property
    def is_timed(self) -> bool:
        return (self.since_ms, self.until_ms) != (0, LAST_MS)

    def until(self, ms: int) -> "Filters":
        return msgspec.structs.replace(self, until_ms=min(self.until_ms, ms))


class Memory(Record, frozen=True, kw_only=True):
    """Anything that can be recalled."""

    id: str
    kind: Kind
    text: str
    project: str
    created_at_ms: int
    """When it was said."""
    stored_at_ms: int
    owner: str = LOCAL_OWNER
    scope: Scope = "personal"
    author: str = ""
    """The owner's name, from when they first chose its scope."""
    tags: tuple[str, ...] = ()
    importance: float = 0.5
    closed: bool = False
    """A thread that needs no more attention."""

    pinned: str = ""
    """Why it is pinned. A pinned memory neither ages nor is archived."""
    archived: str = ""
    """Why it is in the archive. Empty if it is not archived."""
    merged_into: str = ""
    """The memory that stands for this archived near-duplicate."""
    cold: bool = False
    """Archived for so long that its vector is kept outside the vector index."""
    uses: int = 0
    """On how many days it was opened, or was the answer to a search."""
    used_at_ms: int = 0

    links: tuple[Link, ...] = ()
    entities: tuple[Entity, ...] = ()
    """Those that a chat model found. Patterns find the others anew."""
    stale: tuple[str, ...] = ()
    """Why git says that it may no longer hold."""
    renamed: tuple[tuple[str, str], ...] = ()
    """Its files that have another path by now, each with that path."""

    conversation: str = ""
    session_id: str = ""
    client: str = ""
    source: str = ""
    branch: str = ""
    commit: str = ""
    files: tuple[str, ...] = ()
    uncommitted: tuple[str, ...] = ()
    """Those of a saved memory's files that were ahead of its commit."""

    made_by: str = ""
    """The cutter or model that derived it. Empty for what was saved on purpose."""
    exchange: int = 0
    position: int = 0
    spans: tuple[Span, ...] = ()
    """What a passage quotes."""
    roles: tuple[Role, ...] = ()
    """Who speaks in a passage."""
    is_taken_back: bool = False
    """A passage of turns that were taken back."""
    is_headless: bool = False
    """A passage or summary of a run that a script started."""
    context: str = ""
    """Words that help to find a passage, and are not shown."""
    passages: tuple[str, ...] = ()
    """What a summary, or an item of one, rests on."""
    turn: str = ""
    """The turn that a fact came from."""
    is_saved_by_agent: bool = False
    is_suggested: bool = False
    """A fact that patterns caught and nothing confirms yet. It stays out of the brief."""
    loaded_by: str = ""
    """For a fact from a client's own memory files: that client, which needs no second copy."""
    card: Card | None = None
    """Of a conversation's summary."""
    basis: str = ""
    """Marks a digest, which upkeep made from the memories in `passages`: a hash of what those said."""

    @property
    def partition(self) -> Partition:
        return Partition(self.project, self.owner, self.scope)

    @property
    def replaced_by(self) -> tuple[str, ...]:
        return tuple(link.id for link in self.links if link.relation == "updates" and link.is_later)

    @property
    def is_current(self) -> bool:
        return not (self.archived or self.closed or self.replaced_by or self.is_taken_back)

    @property
    def awaits_confirmation(self) -> bool:
        return self.is_suggested and not self.pinned

    @property
    def conflicts_with(self) -> tuple[str, ...]:
        return tuple(link.id for link in self.links if link.relation == "contradicts")

    @property
    def marks(self) -> tuple[str, ...]:
        """What a reader must know before trusting it, in plain words."""
        return (
            *(["taken back by the user"] if self.is_taken_back else []),
            *(f"replaced by {id}" for id in self.replaced_by[-1:]),
            *(f"in conflict with {id}" for id in self.conflicts_with[-3:]),
            *self.stale,
            *(f"{old} is now {new}" for old, new in self.renamed[:3]),
        )

    def is_linked_to(self, id: str) -> bool:
        return any(link.id == id for link in self.links)

    @property
    def is_pinned_by_user(self) -> bool:
        """Pinned, and no document: those are pinned only to last, and would crowd out what the user chose."""
        return bool(self.pinned) and self.kind != "doc"

    @property
    def shared_by(self) -> str:
        return self.author if self.scope == "shared" else ""

    @property
    def is_lasting(self) -> bool:
        """It neither ages nor is archived by upkeep."""
        return bool(self.pinned) or TRAITS[self.kind].is_lasting

    @property
    def embedded_text(self) -> str:
        """Its text, after its context if it is terse. Context would blur the vector of any longer text."""
        return f"{self.context}\n{self.text}" if self.context and len(self.text) < _TERSE_CHARS else self.text


def basis_of(sources: Iterable[Memory]) -> str:
    """Hash a digest's sources, so that a change to any of them shows."""
    return derive_id(*(part for each in sources for part in (each.id, each.owner, each.scope, each.text)))


class Generation(Record, frozen=True, kw_only=True):
    """One embedder, and so one family of comparable vectors."""

    number: int
    provider: str
    model: str
    digest: str
    dim: int
    query_prefix: str = ""
    document_prefix: str = ""

    def __str__(self) -> str:
        return f"{self.model} ({self.provider}, {self.dim} dimensions)"

    def is_like(self, other: "Generation") -> bool:
        """Say whether both are the same embedder, whatever their numbers and the spelling of their names."""
        renamed = msgspec.structs.replace(other, number=self.number, model=self.model)
        return renamed == self and _bare(other.model) == _bare(self.model)


class EmbedderChoice(Record, frozen=True, kw_only=True):
    """What someone's settings ask of the embedder. None leaves it open."""

    provider: str | None = None
    model: str | None = None
    dim: int | None = None

    def fits(self, generation: Generation) -> bool:
        has_one_model = self.provider == "builtin"
        return (
            self.provider in (None, generation.provider)
            and (self.model is None or has_one_model or _bare(self.model) == _bare(generation.model))
            and self.dim in (None, generation.dim)
        )


def _bare(model: str) -> str:
    return model.lower().removesuffix(":latest")


class Generations(Record, frozen=True, kw_only=True):
    """The one pointer that says which vectors are searched."""

    live: Generation | None = None
    next: Generation | None = None
    """Being filled by a migration."""
    listed: int = 0
    """How many memories the migration has found to embed."""
    issued: int = 0
    """The highest number that a migration has given out."""
    retired: tuple[int, ...] = ()
    """Generations whose vectors are yet to be dropped."""
    logged: int = 0
    """The number of the generation whose migration has its start in the log, and not yet its end."""
    previous: Generation | None = None
    overruled: tuple[EmbedderChoice, ...] = ()
    """The settings in force when the last migration was asked for, where they differed from its target."""

    @property
    def in_use(self) -> list[Generation]:
        return [generation for generation in (self.live, self.next) if generation]

    def accepts(self, choice: EmbedderChoice) -> bool:
        """Say whether these settings are acceptable. Those that a migration left behind are, as shells keep them."""
        known = [*self.in_use, *([self.previous] if self.previous else [])]
        return self.live is None or choice in self.overruled or any(map(choice.fits, known))
