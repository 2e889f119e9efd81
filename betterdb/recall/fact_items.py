"""Turns a fact into one item to inject, together with any later statement that may replace it."""

from collections.abc import Sequence
from dataclasses import replace

from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.core.times import to_day
from betterdb.recall.injection import memory_item, source_of
from betterdb.recall.later_statements import LaterStatement, later_statements
from betterdb.recall.outlines import outline_of
from betterdb.store.store import Store

_EARLIER = "Earlier, and may no longer hold:"


def fact_item(
    store: Store, visibility: Visibility, memory: Memory, why: str, *, section: str = "", chars: int = 0
) -> ContextItem:
    item = memory_item(memory, why, section=section, chars=chars)
    if later := later_statements(store, visibility, memory):
        return with_later(item, later)
    return replace(item, statement=memory.text, loaded_by=memory.loaded_by)


def with_later(item: ContextItem, later: Sequence[LaterStatement]) -> ContextItem:
    """Put later statements ahead of an item's text. They stay one item, so that no budget parts them.

    Its id names them all, so that it is shown again in a conversation that saw the earlier statement alone.
    """
    if not later:
        return item
    lines = [f'Later {_label(each.memory)} "{each.quote}"' for each in later]
    outlines = [f'Later, on {to_day(each.memory.created_at_ms)}: "{outline_of(each.quote)}"' for each in later]
    ids = tuple(each.memory.id for each in later)
    return replace(
        item,
        id="+".join((item.id, *ids)),
        text="- " + "\n  ".join((*lines, f"{_EARLIER} {item.text.removeprefix('- ')}")),
        why=f"{item.why}, with a later statement",
        outline="\n".join((*outlines, f"{_EARLIER} {item.outline}")),
        sources=(*item.sources, *ids),
    )


def _label(memory: Memory) -> str:
    return f"[{to_day(memory.created_at_ms)}, {source_of(memory)}, id {memory.id}]"
