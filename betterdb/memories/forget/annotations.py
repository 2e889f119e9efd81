"""Adds to a forget the annotations that go with it."""

from collections.abc import Iterable
from dataclasses import replace

from betterdb.core.annotations import is_recap, stored_parent
from betterdb.core.erased import is_erased, whole_span
from betterdb.core.records import Turn
from betterdb.memories.forget.selecting import Target
from betterdb.store.store import Store


def with_annotations(store: Store, targets: Iterable[Target]) -> list[Target]:
    """Add the annotations of each turn that loses words, and all titles and summaries that could repeat those."""
    found = {id(target): target for target in targets}
    keys = {target.conversation: key for key, target in found.items()}
    extra: dict[str, Target] = {}
    for key, target in list(found.items()):
        conversation = store.catalog.conversation(target.conversation) if target.conversation else None
        if conversation is None or not (target.spans or (target.memories and target.is_named)):
            continue
        erasing = {span.turn for span in target.spans}
        own = store.turns.annotations(conversation.pk)
        going = (each for each in own if is_recap(each) or stored_parent(each, conversation.owner) in erasing)
        found[key] = _taking(found[key], going)
        for other in sorted(store.turns.repeaters(conversation.pk)) if target.spans else ():
            recaps = filter(is_recap, store.turns.annotations(other))
            if other in keys:
                found[keys[other]] = _taking(found[keys[other]], recaps)
            else:
                extra[other] = _taking(Target(other, []), recaps)
    return [*found.values(), *(target for target in extra.values() if target.spans)]


def _taking(target: Target, turns: Iterable[Turn]) -> Target:
    spans = [*target.spans, *(whole_span(turn) for turn in turns if not is_erased(turn))]
    return replace(target, spans=list(dict.fromkeys(spans)))
