"""Leaves out what a client loads by itself."""

from collections.abc import Sequence

from betterdb.core.operations.hooks import ContextItem


def without_loaded(items: Sequence[ContextItem], client: str, folder: str) -> list[ContextItem]:
    return [item for item in items if item.loaded_by != client]
