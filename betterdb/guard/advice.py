"""What the store has to say at a tool's use, or after a compaction. This is the store side of the guard rails."""

from betterdb.core.operations.hooks import AdviceRequest, ContextItem
from betterdb.core.records import Visibility
from betterdb.derive.storing_mistakes import earlier_fix
from betterdb.guard.checkpoint import checkpoint
from betterdb.guard.nearby import LINE_CHARS, near
from betterdb.recall.injection import memory_item
from betterdb.store.indexes import Indexes
from betterdb.store.store import Store

_PER_FILE = 3


def advise(store: Store, indexes: Indexes, visibility: Visibility, request: AdviceRequest) -> list[ContextItem]:
    items: list[ContextItem] = []
    if request.wants_checkpoint and (lines := checkpoint(store, visibility, request.session_id)):
        text = "\n".join(f"- {line}" for line in lines)
        items.append(
            ContextItem("checkpoint", text, "after compaction", "Checkpoint of this conversation, before compaction")
        )
    if request.signature and (fix := earlier_fix(store, visibility, request.signature)) and not fix.replaced_by:
        items.append(memory_item(fix, "the same error came back", section="This error was fixed before"))
    for path, components in request.files.items():
        found = near(store, indexes.keywords.reader(visibility), path, components)
        # What this conversation said itself is still in its context, or else in its checkpoint.
        earlier = [each for each in found if each[2].session_id != request.session_id and not each[2].replaced_by]
        best = sorted(earlier, key=lambda each: (-each[0], each[2].id))
        quoted = {id for _, _, memory in best for id in memory.passages}
        items += [
            memory_item(memory, f"before an edit: {why}", section=f"About {path}", chars=LINE_CHARS)
            for _, why, memory in best
            if memory.id not in quoted
        ][:_PER_FILE]
    return items
