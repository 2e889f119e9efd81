"""Turns a fact into one item to inject."""

from dataclasses import replace

from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.recall.injection import memory_item
from betterdb.store.store import Store


def fact_item(
    store: Store, visibility: Visibility, memory: Memory, why: str, *, section: str = "", chars: int = 0
) -> ContextItem:
    item = memory_item(memory, why, section=section, chars=chars)
    return replace(item, statement=memory.text, loaded_by=memory.loaded_by)
