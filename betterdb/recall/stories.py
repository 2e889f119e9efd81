"""One entity's story: the memories that name it, in the order they were said."""

import re
from collections import Counter
from collections.abc import Sequence

from betterdb.core.records import Entity, Filters, Memory, Visibility
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.store import Store
from betterdb.text.entities import entities_of, normalize_name
from betterdb.text.terms import terms

_MATCHES_READ = 1_000
_RELATED = 10


def story(store: Store, keywords: KeywordReader, name: str, visibility: Visibility, most: int) -> list[Memory]:
    """Return the latest `most` memories that name it. The keyword index adds those where no pattern saw a name."""
    nodes = [(partition, normalize_name(name)) for partition in store.memories.partitions(visibility)]
    named = {id for ids in store.graph.holders(nodes, most) for id in ids}
    asked = terms(name)
    matches = keywords.search(asked, keywords.usages(asked), Filters(), _MATCHES_READ)
    whole = re.compile(rf"(?<!\w){re.escape(normalize_name(name))}(?!\w)")
    found = [
        memory
        for id, memory in store.memories.get(list(named | matches.keys())).items()
        if visibility.includes(memory.partition) and (id in named or whole.search(memory.text.casefold()))
    ]
    return sorted(found, key=lambda memory: (memory.created_at_ms, memory.position, memory.id))[-most:]


def related_entities(memories: Sequence[Memory], name: str) -> tuple[Entity | None, list[Entity]]:
    """Return the entity itself, if it is known as one, and those most often named with it."""
    entities = [entity for entity, _ in Counter(each for m in memories for each in entities_of(m)).most_common()]
    itself = [entity for entity in entities if f"/{normalize_name(entity.name)}".endswith(f"/{normalize_name(name)}")]
    return next(iter(itself), None), [entity for entity in entities if entity not in itself][:_RELATED]
