"""Every Valkey key. Apart from the inbox, none is one that the TypeScript version uses."""

from betterdb.core.records import Partition

INBOX = "betterdb:ingest_queue"
"""List of JSON items. Any producer may push to it."""
RQ_PREFIX = "betterdb:rq"
TYPESCRIPT_MARKS = ("betterdb:meta:embedDim", "betterdb:meta:lastAgingRun")
"""Keys that give away a TypeScript version at work in the same database."""

PREFIX = "betterdb:store"
FORMAT = f"{PREFIX}:format"
NEVER_SET = f"{PREFIX}:never-set"
ITEMS = f"{PREFIX}:items"
"""Hash: id to inbox item, from when it is claimed until its result is stored."""
ADMITTED = f"{PREFIX}:admitted"
"""Hash: how many items have been taken from the inbox, and when the last was."""
IGNORED = f"{PREFIX}:ignored"
"""What was of no use in the latest pushed item that had such a thing. Expires."""
CHANGES = f"{PREFIX}:changes"
"""Stream of the ids of changed memories, which local indexes follow."""
GENERATIONS = f"{PREFIX}:generations"
PROJECTS = f"{PREFIX}:projects"
ALIASES = f"{PREFIX}:aliases"
"""Hash: a remote, clone, path or name to a project's id."""
PARTITIONS = f"{PREFIX}:shelves"
FORGOTTEN = f"{PREFIX}:forgotten"
"""Hash: the id of a forgotten memory or project to when that was, so that it is not derived or imported again."""
IMPORTING = f"{PREFIX}:importing"
"""Set of the ids of conversations that an import has begun and not finished."""
FINGERPRINTS = f"{PREFIX}:fingerprints"
"""Hash: the fingerprint of a turn with erased text to its id."""
SHIFTS = f"{PREFIX}:shifts"
"""Hash: the id of a conversation whose transcript was cut short and grew again, to its `Shift`."""
TIMES_CHECKED = f"{PREFIX}:times-checked"
"""Set once every passage's time has been compared with its arrival."""
CARDS_SCHEDULED = f"{PREFIX}:cards-scheduled"
"""Set once every conversation that was stored without a card is in the backlog for one."""
FACTS_SCHEDULED = f"{PREFIX}:facts-scheduled"
"""Set once every conversation from before suggested facts is in the backlogs for decisions and mistakes."""
PURGES = f"{PREFIX}:purges"
"""Hash of the counts in a `PurgeMark`."""
TOKENS = f"{PREFIX}:tokens"
"""Hash: a token's SHA-256 to whom it belongs."""
LOCAL_PERSON = f"{PREFIX}:local-person"
"""A digest of the name by which pushed items call the user of a store that has no team."""
SWITCHES = f"{PREFIX}:switches"
"""The off switches as JSON, copied from the data folder for the workers."""
EDGES = f"{PREFIX}:edges"
"""Hash: a memory's id to the digests of the graph's nodes that lead to it."""
USES = f"{PREFIX}:uses"
"""Hash: a memory's id to when it was last used, until upkeep counts that."""
UPKEEP_TIMES = f"{PREFIX}:upkeep"
"""Hash: a job of upkeep to when it last came due."""
STALLS = f"{PREFIX}:stalls"
"""Hash: lane to the outage that holds it up."""
SUCCESSES = f"{PREFIX}:successes"
"""Hash: lane to the time when it last finished an item."""


def turn(id: str) -> str:
    return f"{PREFIX}:turn:{id}"


def memory(id: str) -> str:
    return f"{PREFIX}:memory:{id}"


def vector(generation: int, id: str) -> str:
    """Hash: vector, project, owner, scope. A vector that no index is to hold is in the field `cold` instead."""
    return f"{PREFIX}:vector:{generation}:{id}"


def vector_index(generation: int) -> str:
    return f"{PREFIX}:vectors:{generation}"


def partition(partition: Partition, kind: str) -> str:
    """Sorted set of memory ids, by when they were said."""
    return f"{PREFIX}:shelf:{partition.project}:{partition.owner}:{partition.scope}:{kind}"


def pinned(partition: Partition) -> str:
    """Set of the ids of a partition's pinned memories."""
    return f"{PREFIX}:core:{partition.project}:{partition.owner}:{partition.scope}"


def digests_of(memory: str) -> str:
    """Set of the ids of the digests that draw on a memory."""
    return f"{PREFIX}:digests:{memory}"


def runs(owner: str) -> str:
    """List of the runs of upkeep, the latest first."""
    return f"{PREFIX}:runs:{owner}"


def conversations_of(project: str) -> str:
    """Sorted set of conversation ids, by their last turn's time."""
    return f"{PREFIX}:conversations:{project}"


def turns_of(conversation: str) -> str:
    """Sorted set of turn ids, by position."""
    return f"{PREFIX}:turns:{conversation}"


def passages_of(conversation: str) -> str:
    """Sorted set of passage ids, by exchange."""
    return f"{PREFIX}:passages:{conversation}"


def derived_from(conversation: str) -> str:
    """Sorted set of the ids of a conversation's other memories: those that patterns found at 1, the rest at 0."""
    return f"{PREFIX}:derived:{conversation}"


def replaced_in(conversation: str) -> str:
    """Set of the ids of a conversation's memories that were replaced."""
    return f"{PREFIX}:replaced:{conversation}"


def node(digest: str) -> str:
    """Sorted set of the ids of one partition's memories that hold a name or a word, by when they were said."""
    return f"{PREFIX}:node:{digest}"


def sightings(signature: str) -> str:
    """Hash: the id of a conversation that met this error, to how often and when."""
    return f"{PREFIX}:sightings:{signature}"


def signatures_of(conversation: str) -> str:
    """Set of the signatures of the errors that a conversation met."""
    return f"{PREFIX}:signatures:{conversation}"


def sections_of(conversation: str) -> str:
    """Hash: a section's digest to a model's notes on it."""
    return f"{PREFIX}:sections:{conversation}"


def draft(conversation: str) -> str:
    """The `Draft` of a conversation's card."""
    return f"{PREFIX}:draft:{conversation}"


def bookmarks(conversation: str) -> str:
    """Sorted set of those who derive from a conversation, by the position from which they read on."""
    return f"{PREFIX}:bookmarks:{conversation}"


def bookmark_notes(conversation: str, reader: str) -> str:
    """Hash of what a reader remembers of the turns before its bookmark."""
    return f"{bookmarks(conversation)}:{reader}"


def session_members(session: str, *, subagents: bool) -> str:
    """Set of the ids of a session's main conversations, or of its subagents that changed something."""
    return f"{PREFIX}:session:{session}:{'subagents' if subagents else 'main'}"


def private_words(session: str) -> str:
    """A salt, and the hashes of what a pushed session has said in private."""
    return f"{PREFIX}:private-words:{session}"


def receipt(id: str) -> str:
    """Hash: item id to its number of new turns, or -1 if it was set aside. Expires."""
    return f"{PREFIX}:receipt:{id}"


def signal(name: str) -> str:
    """Stream whose one entry is replaced whenever a lane, or the purge, has new work."""
    return f"{PREFIX}:signal:{name}"


def backlog(lane: str) -> tuple[str, str, str, str]:
    """A sorted set of ids by when they are due, and hashes of their leases, strikes and final errors."""
    start = f"{PREFIX}:owed:{lane}"
    return start, f"{start}:leases", f"{start}:strikes", f"{start}:failed"
