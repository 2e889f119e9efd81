"""Forgets in a `Pipeline`, as the service does."""

from betterdb.memories.forget import pending
from betterdb.memories.forget.erasing import erase
from betterdb.memories.forget.selecting import Selection, targets_in
from betterdb.memories.forget.words import words_pattern


def forget_where(pipeline, matching=None, owner="local", **conditions):
    store = pipeline.store
    selection = Selection(owner=owner, words=matching and words_pattern(matching), **conditions)
    pending_filter = pending.filter_for_selection(store, selection)
    for each in pending.find_pending(store, pipeline.folder / "spool", pending_filter):
        pending.store_or_strip(store, each, pending_filter)
    for target in targets_in(store, selection):
        erase(store, target)
    pipeline.extract()


def holds(pipeline, word):
    return word.encode() in pipeline.dump().lower()
