"""Use and idleness. A memory is used when it is opened, or is the answer to a search. Being injected is no use."""

from msgspec.structs import replace

from betterdb.core.records import BY_REQUEST, Memory
from betterdb.core.times import DAY_MS
from betterdb.memories.tiers import unarchived
from betterdb.store.store import Store

ARCHIVE_DAYS = 90
UNINDEX_DAYS = 180


def note_use(store: Store, id: str) -> None:
    store.uses.note(id, store.clock())


def with_use_counted(memory: Memory, used_at_ms: int) -> Memory:
    """Count a use, at most one a day. It unarchives a memory that was idle, but overrules no request or merge."""
    is_new_day = used_at_ms // DAY_MS > memory.used_at_ms // DAY_MS or not memory.uses
    uses = memory.uses + 1 if is_new_day else memory.uses
    memory = replace(memory, uses=uses, used_at_ms=max(used_at_ms, memory.used_at_ms))
    return memory if memory.archived == BY_REQUEST or memory.merged_into else unarchived(memory)


def idle_since_ms(memory: Memory) -> int:
    """Return when it was last used, said or stored. Storing counts, so an import is not archived at once."""
    return max(memory.stored_at_ms, memory.created_at_ms, memory.used_at_ms)


def is_due_for_archive(memory: Memory, now_ms: int) -> bool:
    return not memory.archived and _is_idle(memory, now_ms, ARCHIVE_DAYS)


def is_due_for_unindexing(memory: Memory, now_ms: int) -> bool:
    return bool(memory.archived) and not memory.cold and _is_idle(memory, now_ms, UNINDEX_DAYS)


def _is_idle(memory: Memory, now_ms: int, days: int) -> bool:
    """Say whether it has gone unused for so long. What was saved on purpose or stands in a memory file never has."""
    can_idle = bool(memory.made_by) and not (memory.is_lasting or memory.loaded_by)
    return can_idle and now_ms - idle_since_ms(memory) >= days * DAY_MS
