"""Lists conversations: the latest, or the best for a query."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.records import Filters, Memory, Visibility
from betterdb.core.times import LAST_MS
from betterdb.recall.cards import card_id, cards_of
from betterdb.recall.ranking import Ranked
from betterdb.recall.search import Query, Searcher
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.store import Store

_PASSAGES_READ = 5_000
_HITS_PER_CARD = 2
_FEWEST_HITS = 20
_DECAY = 0.25
"""A conversation scores its best hit, plus this share of the second best, and so on."""


def latest_cards(
    store: Store, reader: KeywordReader, visibility: Visibility, filters: Filters, most: int
) -> list[Memory]:
    """Return the cards of the reader's own conversations that were active in the filters' period, the latest first."""
    wanted = most
    while True:
        ids = reader.latest(replace(filters, kinds=("summary",)), wanted)
        cards = [each for each in store.memories.get(ids).values() if _is_listed(each, visibility, filters)]
        if len(cards) >= most or len(ids) < wanted:
            break
        wanted *= 4  # digests and teammates' shared summaries took some of the places
    active_at = {card.id: card.created_at_ms for card in cards}
    if filters.until_ms < LAST_MS:
        # A card is dated by its end, so one that went on after the period is found by its passages.
        since_ms = cards[most - 1].created_at_ms if len(cards) >= most else filters.since_ms
        later = _last_said(reader, Filters(kinds=("passage",), since_ms=since_ms, until_ms=filters.until_ms))
        others = store.memories.get([id for id in later if id not in active_at]).values()
        cards += (each for each in others if _is_listed(each, visibility, filters))
        active_at = later | active_at
    return sorted(cards, key=lambda card: (-active_at[card.id], card.id))[:most]


def _last_said(reader: KeywordReader, filters: Filters) -> dict[str, int]:
    """Return the time of each conversation's last matching passage, by the id of its card."""
    ids = reader.latest(filters, _PASSAGES_READ)
    matches = reader.matches_of(ids, Filters()).values()
    times = {match.conversation: match.said_at_ms for match in sorted(matches, key=lambda match: match.said_at_ms)}
    return {card_id(f"{number:016x}"): at_ms for number, at_ms in times.items()}


def best_cards(
    store: Store, searcher: Searcher, text: str, visibility: Visibility, filters: Filters, most: int
) -> tuple[list[tuple[Memory, float]], list[str]]:
    """Rank conversations by their passages and cards. Return each card with its relevance, and the search's notices."""
    limit = max(_FEWEST_HITS, most * _HITS_PER_CARD)
    found = searcher.search(Query(text, visibility, limit, filters, archived=True))
    scores: defaultdict[str, list[float]] = defaultdict(list)
    relevance: defaultdict[str, float] = defaultdict(float)
    cards = {card.conversation: card for card in cards_of(store, _conversations_of(found.ranked))}
    parents = {id: _parent(store, id) for id in _conversations_of(found.ranked) if id not in cards}
    cards |= {card.conversation: card for card in cards_of(store, list(parents.values()))}
    for hit in found.ranked:
        if (conversation := parents.get(hit.memory.conversation, hit.memory.conversation)) in cards:
            scores[conversation].append(hit.score)
            relevance[conversation] = max(relevance[conversation], hit.relevance)
    totals = {
        conversation: sum(score * _DECAY**at for at, score in enumerate(sorted(each, reverse=True)))
        for conversation, each in scores.items()
    }
    best = (cards[each] for each in sorted(totals, key=totals.__getitem__, reverse=True))
    listed = [card for card in best if _is_listed(card, visibility, filters)]
    return [(card, relevance[card.conversation]) for card in listed[:most]], found.notices


def _conversations_of(hits: Sequence[Ranked]) -> list[str]:
    return list({hit.memory.conversation for hit in hits} - {""})


def _parent(store: Store, id: str) -> str:
    """Return the conversation whose card stands for a subagent's. Any other stands for itself."""
    conversation = store.catalog.conversation(id)
    if conversation is None or not conversation.is_subagent:
        return id
    mains = store.transact(lambda transaction: store.drafts.of_session(transaction, conversation, subagents=False))
    return mains[0][0].pk if mains else id


def _is_listed(memory: Memory, visibility: Visibility, filters: Filters) -> bool:
    is_own = memory.owner == visibility.owner and visibility.includes(memory.partition)
    return memory.card is not None and is_own and filters.branch in (None, memory.branch)
