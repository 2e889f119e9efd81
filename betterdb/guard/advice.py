"""Chooses what to inject at a tool's use or after a compaction: a checkpoint, an earlier fix, memories of a file."""

from betterdb.core.operations.hooks import AdviceRequest, ContextItem
from betterdb.core.records import Visibility
from betterdb.derive.storing_mistakes import earlier_fix
from betterdb.guard.checkpoint import checkpoint
from betterdb.guard.nearby import LINE_CHARS, about_file
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store

_PER_FILE = 3


def advise(store: Store, indexes: Indexes, visibility: Visibility, request: AdviceRequest) -> list[ContextItem]:
    items: list[ContextItem] = []
    if request.wants_checkpoint and (lines := checkpoint(store, visibility, request.session_id)):
        text = "\n".join(f"- {line}" for line in lines)
        section = "Checkpoint of this conversation, before compaction"
        items.append(ContextItem("checkpoint", text, "after compaction", section))
    fix = earlier_fix(store, visibility, request.signature) if request.signature else None
    if fix and may_inject(store.memories, fix):
        items.append(memory_item(fix, "the same error came back", section="This error was fixed before"))
    for path, components in request.files.items():
        found = about_file(store, indexes.keywords.reader(visibility), path, components)
        # What this conversation said itself is still in its context, or else in its checkpoint.
        earlier = [(memory, why) for memory, why in found if memory.session_id != request.session_id]
        quoted = {id for memory, _ in earlier for id in memory.passages}
        for memory, why in [(memory, why) for memory, why in earlier if memory.id not in quoted][:_PER_FILE]:
            items.append(memory_item(memory, f"before an edit: {why}", section=f"About {path}", chars=LINE_CHARS))
    return items
