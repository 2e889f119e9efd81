"""Finds what was said after a statement and may replace it, so that the two can be shown together.

Nothing is linked or hidden, so a wrong guess costs one line. It is worked out on reading, from the graph and stored
vectors: it needs no embedder, follows what the reader may see, and leaves nothing behind to forget.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory, Partition, Visibility
from betterdb.core.strings import one_line
from betterdb.recall.injectable import may_inject
from betterdb.recall.succession import current_versions
from betterdb.store.said import claim_node, said_node, stated_in
from betterdb.store.store import Store
from betterdb.text.change_signs import Worded, change_odds
from betterdb.text.typed_sentences import subject_words

_MOST_WORDS = 32
_HOLDERS_READ = 200
_MEMORIES_READ = 60
_COMPARED = 8
_QUOTED = 2
_QUOTE_CHARS = 300
_SECOND_WITHIN = 2.0
"""A second statement is quoted only if its log-odds are this close to the first's."""
_BACKGROUND = 16
_LEAST_BACKGROUND = 8
_BUILTIN_UNRELATED = 0.15


@dataclass(frozen=True)
class LaterStatement:
    memory: Memory
    """The fact or passage that holds it."""
    quote: str
    odds: float
    """From 0 on, it may replace the earlier statement."""


def later_statements(store: Store, visibility: Visibility, memory: Memory, text: str = "") -> list[LaterStatement]:
    """Return at most two statements that may replace a fact or a user's words in a passage, the latest first.

    `text` narrows a passage to the part of it that is shown.
    """
    stated = stated_in(store.turns, [memory])[memory.id]
    earlier = [each for each in stated if not text or each in text]
    words = list(dict.fromkeys(word for each in earlier for word in sorted(subject_words(each))))[:_MOST_WORDS]
    if not words:
        return []
    partitions = _partitions(store, visibility, memory)
    holders = _holders(store, partitions, words)
    weights = {word: math.log(1 + _HOLDERS_READ / max(2, len(ids))) for word, ids in holders.items()}
    candidates = _candidates(store, memory, partitions, holders, weights)
    found = sorted(_judged(store, visibility, memory, earlier, candidates, weights), key=lambda each: -each.odds)
    kept: list[LaterStatement] = []
    for each in found:
        if len(kept) == _QUOTED or (kept and each.odds < kept[0].odds - _SECOND_WITHIN):
            break
        if (current := _current(store, each, partitions)) and not any(_is_same(current, other) for other in kept):
            kept.append(current)
    return sorted(kept, key=lambda each: _order(each.memory), reverse=True)


def _partitions(store: Store, visibility: Visibility, memory: Memory) -> list[Partition]:
    """Return what the reader may see of the memory's project, and of the one that they work in."""
    visible = store.memories.partitions(Visibility(project=None, owner=visibility.owner))
    return [each for each in visible if each.project in (memory.project, visibility.project)]


def _holders(store: Store, partitions: Sequence[Partition], words: Sequence[str]) -> dict[str, set[str]]:
    asked = [(word, (each, node(word))) for word in words for each in partitions for node in (claim_node, said_node)]
    holders: dict[str, set[str]] = {word: set() for word in words}
    for (word, _), ids in zip(asked, store.graph.holders([node for _, node in asked], _HOLDERS_READ), strict=True):
        holders[word].update(ids)
    return holders


def _candidates(
    store: Store,
    memory: Memory,
    partitions: Sequence[Partition],
    holders: Mapping[str, set[str]],
    weights: Mapping[str, float],
) -> list[Memory]:
    """Return the later memories that share the rarest words. Among equals, the latest wins."""
    shared: Counter[str] = Counter()
    for word, ids in holders.items():
        shared.update(dict.fromkeys(ids, round(100 * weights[word])))
    closest = sorted(shared, key=lambda id: (-shared[id], id))[:_MEMORIES_READ]
    read = store.memories.get([*memory.conflicts_with, *closest]).values()
    later = [each for each in read if each.partition in partitions and _is_later(each, memory)]
    later.sort(key=lambda each: (each.id not in memory.conflicts_with, -shared[each.id], -each.created_at_ms))
    return later


def _order(memory: Memory) -> tuple[int, int]:
    return memory.created_at_ms, memory.position


def _is_later(other: Memory, memory: Memory) -> bool:
    return _order(other) > _order(memory) and not _share_a_source(other, memory)


def _share_a_source(one: Memory, other: Memory) -> bool:
    """Say whether both come from the same words, as a fact and its passage do."""
    ours, theirs = ({each.id, each.turn, *each.passages, *(s.turn for s in each.spans[:1])} for each in (one, other))
    return bool(ours & theirs - {""})


def _judged(
    store: Store,
    visibility: Visibility,
    memory: Memory,
    earlier: Sequence[str],
    candidates: Sequence[Memory],
    weights: Mapping[str, float],
) -> Iterator[LaterStatement]:
    """Yield the likeliest quote of each candidate that may be a change."""
    stated = stated_in(store.turns, candidates[:_COMPARED])
    closeness = _closeness(store, visibility, memory, [id for id in stated if stated[id]])
    olds = [Worded.of(each) for each in earlier]
    for other in candidates[:_COMPARED]:
        sentences, cosine = stated[other.id], closeness.get(other.id)
        odds = {new.text: max(change_odds(old, new, weights, cosine) for old in olds) for new in _quotes(sentences)}
        if not odds:
            continue
        best = max(odds, key=odds.__getitem__)
        if odds[best] >= 0 or other.id in memory.conflicts_with:
            yield LaterStatement(other, one_line(_with_sequel(best, sentences), _QUOTE_CHARS), max(0, odds[best]))


def quotable_statements(store: Store, memory: Memory) -> list[str]:
    """Return each wording in which a memory may be quoted as a later statement, before it is cut."""
    sentences = stated_in(store.turns, [memory])[memory.id]
    return [*sentences, *map(" ".join, pairwise(sentences))]


def _quotes(sentences: Sequence[str]) -> list[Worded]:
    """Return each sentence, and each two that are short together, as a change is often told in two."""
    single = [Worded.of(each) for each in sentences]
    pairs = (Worded(f"{one.text} {other.text}", one.words | other.words) for one, other in pairwise(single))
    return [*single, *(pair for pair in pairs if len(pair.text) <= _QUOTE_CHARS // 2)]


def _with_sequel(quote: str, sentences: Sequence[str]) -> str:
    """Add the next sentence if there is room, since it often names what holds now."""
    if quote not in sentences:
        return quote
    longer = " ".join(sentences[sentences.index(quote) :][:2])
    return longer if len(longer) <= _QUOTE_CHARS else quote


def _closeness(store: Store, visibility: Visibility, memory: Memory, ids: Sequence[str]) -> dict[str, float]:
    """Return cosines on a scale from 0, a memory on another subject, to 1, the same text. Embedders differ in the 0."""
    generation = store.vectors.generations().live if ids else None
    if generation is None:
        return {}
    is_builtin = generation.provider == "builtin"
    latest = [] if is_builtin else store.memories.newest(visibility, ["passage", *FACT_KINDS], _BACKGROUND)
    usual = [each.id for each in latest]
    vectors = {id: vector for id, (_, vector) in store.vectors.get(generation, [memory.id, *ids, *usual]).items()}
    if (own := vectors.pop(memory.id, None)) is None:
        return {}
    cosines = {id: float(vector @ own) for id, vector in vectors.items()}
    if is_builtin:
        unrelated = _BUILTIN_UNRELATED
    elif len(others := [cosines[id] for id in usual if id in cosines]) >= _LEAST_BACKGROUND:
        unrelated = min(median(others), 0.9)
    else:
        return {}
    return {id: (cosines[id] - unrelated) / (1 - unrelated) for id in ids if id in cosines}


def _current(store: Store, statement: LaterStatement, partitions: Sequence[Partition]) -> LaterStatement | None:
    """Return the statement, or what has replaced it in turn, unless that may not be shown unasked."""
    if statement.memory.replaced_by:
        successors = current_versions(statement.memory, store.memories.get)
        if not (visible := [each for each in successors if each.partition in partitions]):
            return None
        latest = max(visible, key=_order)
        quote = " ".join(stated_in(store.turns, [latest])[latest.id][:2])
        statement = replace(statement, memory=latest, quote=one_line(quote, _QUOTE_CHARS))
    return statement if statement.quote and may_inject(store.memories, statement.memory) else None


def _is_same(one: LaterStatement, other: LaterStatement) -> bool:
    return _share_a_source(one.memory, other.memory) or one.quote in other.quote or other.quote in one.quote
