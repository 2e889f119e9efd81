"""One hop through the graph: from the best hits, by the entities that they name, to the other memories that do."""

import math
from collections.abc import Sequence
from dataclasses import replace

from betterdb.recall.ranking import Ranked, best_first
from betterdb.recall.succession import Read
from betterdb.store.graph import Graph
from betterdb.text.entities import names_of

_SEEDS = 3
_COMMON = 20
"""A name that this many memories hold says little about any of them."""
_REACHED = 30
_WEIGHT = 0.3


def hop(graph: Graph, ranked: Sequence[Ranked], read: Read) -> list[Ranked]:
    """Add the memories that share a name with a top hit. Each gains a share of its score: more for a rarer name."""
    seeds = ranked[:_SEEDS]
    edges = [(seed, name) for seed in seeds for name in sorted(names_of(seed.memory))]
    holders = graph.holders([(seed.memory.partition, name) for seed, name in edges], _COMMON)
    gains: dict[str, tuple[float, str]] = {}
    for (seed, name), ids in zip(edges, holders, strict=True):
        for id in ids:
            if id != seed.memory.id and 1 < len(ids) < _COMMON:
                gains[id] = max(gains.get(id, (0, "")), (_WEIGHT * seed.score / math.log2(len(ids)), name))
    found = {each.memory.id: each for each in ranked}
    new = sorted(gains.keys() - found.keys(), key=lambda id: (gains[id], id), reverse=True)[:_REACHED]
    found |= {id: Ranked(memory, {}, {}) for id, memory in read(new).items()}
    for id in gains.keys() & found.keys():
        gain, name = gains[id]
        found[id] = replace(found[id], adds=found[id].adds | {f"names {name}": gain})
    return best_first(list(found.values()))
