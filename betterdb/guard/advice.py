"""Chooses what to inject at a tool's use or after a compaction: a hand-off, an earlier fix, memories of a file."""

from betterdb.core.operations.hooks import AdviceRequest, ContextItem
from betterdb.core.records import Visibility
from betterdb.derive.storing_mistakes import earlier_fix
from betterdb.guard.handoff import handoff_sections, written
from betterdb.guard.nearby import LINE_CHARS, about_file
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item
from betterdb.recall.outlines import outline_of
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store

HANDOFF_ITEM = "checkpoint"
HANDOFF_HEADING = "Hand-off of this conversation, from before compaction"

_PER_FILE = 3
_CONVERSATIONS_READ = 50
_HANDOFF_TOKENS = 900
"""With the rules and the brief, it must stay under the clients' caps."""


def advise(store: Store, indexes: Indexes, visibility: Visibility, request: AdviceRequest) -> list[ContextItem]:
    items = _own_handoff(store, visibility, request.session_id) if request.wants_checkpoint else []
    fix = earlier_fix(store, visibility, request.signature) if request.signature else None
    if fix and may_inject(store.memories, fix):
        items.append(memory_item(fix, "the same error came back", section="This error was fixed before"))
    for path, components in request.files.items():
        found = about_file(store, indexes.keywords.reader(visibility), path, components)
        # What this conversation said itself is still in its context, or else in its hand-off.
        earlier = [(memory, why) for memory, why in found if memory.session_id != request.session_id]
        earlier = [(memory, why) for memory, why in earlier if not memory.is_suggested]
        quoted = {id for memory, _ in earlier for id in memory.passages}
        for memory, why in [(memory, why) for memory, why in earlier if memory.id not in quoted][:_PER_FILE]:
            items.append(memory_item(memory, f"before an edit: {why}", section=f"About {path}", chars=LINE_CHARS))
    return items


def _own_handoff(store: Store, visibility: Visibility, session_id: str) -> list[ContextItem]:
    latest = store.catalog.conversations(visibility.project or "", _CONVERSATIONS_READ)
    ours = [each for each in latest if (each.session_id, each.owner) == (session_id, visibility.owner)]
    sections = handoff_sections(store, ours, _HANDOFF_TOKENS)
    text = written(sections)
    item = ContextItem(HANDOFF_ITEM, text, "after compaction", HANDOFF_HEADING, outline=written(sections, outline_of))
    return [item] if text else []
