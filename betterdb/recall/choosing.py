"""Rates how likely it is that a prompt continues or revisits each earlier conversation. It uses no embedding."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from msgspec.structs import replace

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Filters, Memory, Visibility
from betterdb.recall.cards import card_id
from betterdb.recall.choice_weights import WEIGHTS
from betterdb.recall.recent_work import LASTING_BRANCHES
from betterdb.store.keyword_reader import KeywordReader, Match, rarity
from betterdb.store.keyword_schema import conversation_number
from betterdb.store.store import Store
from betterdb.store.turns import main_conversation
from betterdb.text.prompt_cues import Cues, telling_terms
from betterdb.text.terms import terms

_CARDS = Filters(kinds=("summary",))
_RECORDS = Filters(kinds=("passage", "summary", "doc"))
_LATEST = 30
_BY_WORDS = 15
_MATCHES = 100
_FACTS_READ = 20
_ON_BRANCH_MEMORIES = 500
_ON_BRANCH = 12
_PRIOR_CONVERSATIONS = 5
"""Added to their number: a word that both of two conversations use is not proved common."""
_PRIOR_MEMORIES = 20
_UNMISTAKABLE_DIGITS = 4
_FEW_CONVERSATIONS = 3
"""A number of so many digits that only so few conversations use means the issue, with or without its sign."""


@dataclass(frozen=True)
class InHand:
    """The conversation that a prompt is part of."""

    session_id: str
    branch: str = ""
    prompts: int = 1
    """How many it has had, this one included."""
    shown: Collection[str] = ()
    """What it was given, in its brief and at its prompts."""
    compacted_at_ms: int = 0
    """What it said before then may have left its context."""
    client: str = ""

    @property
    def is_at_start(self) -> bool:
        return self.prompts <= 1


@dataclass(frozen=True)
class Rated:
    """An earlier conversation, with the signs that the prompt belongs to it."""

    card: Memory
    features: dict[str, float]

    @cached_property
    def chance(self) -> float:
        return 1 / (1 + math.exp(-sum(weight * self.features[name] for name, weight in WEIGHTS.items())))


class PromptMatch:
    """What the store and the keyword index say of one prompt."""

    def __init__(
        self, store: Store, reader: KeywordReader, visibility: Visibility, cues: Cues, in_hand: InHand
    ) -> None:
        self.store, self.reader, self.visibility, self.cues, self.in_hand = store, reader, visibility, cues, in_hand
        self.usages = reader.usages(cues.terms)
        self.weights = {term: rarity(use.holders, reader.size + _PRIOR_MEMORIES) for term, use in self.usages.items()}
        self._whole_weight = sum(self.weights.values()) or 1
        self._shares: dict[str, float] = {}
        self.matches: dict[str, Match] = reader.search(cues.terms, self.usages, _RECORDS, _MATCHES)
        own_cards = reader.locate([[f"session:{in_hand.session_id}"]], _CARDS, 5)
        self.own = {int(each.conversation, 16) for each in own_cards}
        """The numbers of the conversation in hand, and of those that it was forked from, which it holds whole."""
        if not in_hand.compacted_at_ms:
            main = main_conversation(in_hand.client, in_hand.session_id, visibility.owner)
            self.own |= {int(each, 16) for each in store.turns.sources(main)}
        self.new_terms = {
            term
            for term, use in self.usages.items()
            if not self.own or (use.by_conversation is not None and self.own.isdisjoint(use.by_conversation))
        }
        """Those that the conversation in hand has not used."""

    def read(self, ids: Collection[str]) -> list[Memory]:
        """Read memories from the store, where a forgotten one is gone before the index hears of it."""
        memories = self.store.memories.get(list(ids)).values()
        return [self._without_origin(memory) for memory in memories if self.visibility.includes(memory.partition)]

    def _without_origin(self, memory: Memory) -> Memory:
        """Drop the session id and the transcript's path from what a teammate shared. They stay its owner's."""
        return memory if memory.owner == self.visibility.owner else replace(memory, session_id="", source="")

    def is_in_hand(self, memory: Memory) -> bool:
        is_same_session = bool(memory.session_id) and memory.session_id == self.in_hand.session_id
        return is_same_session or conversation_number(memory) in self.own

    def share_of(self, held: Collection[str]) -> float:
        """Return how much of the prompt these terms are, with rare terms weighing more."""
        return sum([weight for term, weight in self.weights.items() if term in held]) / self._whole_weight

    def share_held_by(self, memory: Memory) -> float:
        if memory.id not in self._shares:
            self._shares[memory.id] = self.share_of(set(terms(f"{memory.text} {memory.context}")))
        return self._shares[memory.id]

    @cached_property
    def latest_cards(self) -> list[Memory]:
        return [card for card in self.read(self.reader.latest(_CARDS, _LATEST)) if card.card and not card.is_headless]

    @cached_property
    def facts(self) -> list[Memory]:
        """The facts that match best, current or not."""
        return self.read(self.reader.search(self.cues.terms, self.usages, Filters(kinds=FACT_KINDS), _FACTS_READ))

    @cached_property
    def latest_ms(self) -> int:
        """The project's latest activity, which ages count from."""
        return max((card.created_at_ms for card in self.latest_cards), default=0)

    @cached_property
    def on_branch(self) -> list[int]:
        """The other conversations on this feature branch, the latest first. They count at the first prompt only."""
        if not self.in_hand.is_at_start or self.in_hand.branch in LASTING_BRANCHES:
            return []
        found = self.reader.locate([[f"branch:{self.in_hand.branch}"]], _RECORDS, _ON_BRANCH_MEMORIES)
        numbers = dict.fromkeys(int(each.conversation, 16) for each in found)
        return [number for number in numbers if number not in self.own][:_ON_BRANCH]


def rate_conversations(match: PromptMatch) -> list[Rated]:
    """Rate the latest conversations, those on the branch, and those that share most words. The likeliest is first."""
    cues, in_hand = match.cues, match.in_hand
    rarities = {
        term: rarity(len(use.by_conversation.keys() - match.own), match.reader.conversations + _PRIOR_CONVERSATIONS)
        for term, use in match.usages.items()
        if use.by_conversation is not None
    }
    by_new_words = _conversation_scores(match, {term: rarities[term] for term in rarities.keys() & match.new_terms})
    by_passage: dict[int, float] = {}
    for each in match.matches.values():
        if each.conversation not in match.own:
            by_passage.setdefault(each.conversation, each.bm25)
    cards = _candidates(match, by_new_words, by_passage)
    by_card = {
        card.id: sum(rarities[term] for term in _terms_of_card(card.text).intersection(rarities)) for card in cards
    }
    names = {card.id: _file_names(card) & cues.files if cues.files else set() for card in cards}
    name_counts = Counter(name for each in names.values() for name in each)
    best_passage, best_card = max(by_passage.values(), default=0), max(by_card.values(), default=0)
    rated = []
    for rank, card in enumerate(cards):
        number = conversation_number(card)
        branch = float(number in match.on_branch)
        features = {
            "constant": 1.0,
            "prompt number": math.log(max(1, in_hand.prompts)),
            "length": math.log1p(len(match.usages)),
            "conversations ago": math.log1p(min(rank, _LATEST)),
            "branch": branch,
            "branch named": branch * float(cues.names_the_work),
            "new words": math.log1p(by_new_words.get(number, 0)),
            "best passage": by_passage.get(number, 0) / (best_passage + 1),
            "card": by_card[card.id] / (best_card + 3),
            "anchor": max([_rarest_anchor(match, number), *(0.5 / name_counts[each] for each in names[card.id])]),
            "size": math.log1p(card.card.prompts if card.card else 0),
        }
        rated.append(Rated(card, features))
    return sorted(rated, key=lambda each: -each.chance)


@lru_cache(4 * _LATEST)
def _terms_of_card(text: str) -> frozenset[str]:
    """Cached, as every prompt rates the latest cards."""
    return frozenset(terms(text))


def _candidates(match: PromptMatch, *scores: Mapping[int, float]) -> list[Memory]:
    """Return the cards of the other conversations that are worth rating, the latest first."""
    best = {number for each in scores for number in sorted(each, key=each.__getitem__, reverse=True)[:_BY_WORDS]}
    unread = best.union(match.on_branch) - set(map(conversation_number, match.latest_cards))
    cards = (*match.latest_cards, *match.read([card_id(f"{number:016x}") for number in sorted(unread)]))
    others = (card for card in cards if card.card and not match.is_in_hand(card))
    worth_rating = (card for card in others if not (card.is_headless or _is_false_start(card, match.cues)))
    return sorted(worth_rating, key=lambda card: -card.created_at_ms)


def _is_false_start(memory: Memory, cues: Cues) -> bool:
    """Say whether it began with this very prompt and came to nothing."""
    assert memory.card
    return not (memory.card.outcome or memory.files) and set(telling_terms(memory.card.title)) <= set(cues.terms)


def _conversation_scores(match: PromptMatch, rarities: Mapping[str, float]) -> dict[int, float]:
    """Return BM25 with whole conversations as the documents, so that a long one does not match everything."""
    scores: dict[int, float] = {}
    damping: dict[int, float] = {}
    for term, weight in rarities.items():
        for number, frequency in (match.usages[term].by_conversation or {}).items():
            if number not in match.own:
                if number not in damping:
                    damping[number] = 0.75 + 2.25 * _relative_size(match.reader, number)
                scores[number] = scores.get(number, 0) + weight * frequency / (frequency + damping[number])
    return scores


def _relative_size(reader: KeywordReader, number: int) -> float:
    return reader.conversation_size(number) * reader.conversations / max(1, reader.size)


def _rarest_anchor(match: PromptMatch, number: int) -> float:
    """Rate the best of the prompt's new anchors that a conversation holds: near 1 if it alone does, and often.

    A sum would let a long paste match whatever conversation has most code.
    """
    uses = (match.usages[term].by_conversation or {} for term in match.cues.anchors & match.new_terms)
    return max((each[number] / (each[number] + 2) / len(each) for each in uses if number in each), default=0)


def _file_names(memory: Memory) -> set[str]:
    assert memory.card
    return {PurePosixPath(path).name for path in (*memory.files, *memory.card.documents)}


def on_the_same_issue(match: PromptMatch, rated: Sequence[Rated]) -> list[Rated]:
    """Return those that name an issue or pull request which the prompt is the first in its conversation to name."""
    numbers = match.cues.references & match.new_terms
    long = (match.usages[each].by_conversation or {} for each in numbers if len(each) >= _UNMISTAKABLE_DIGITS)
    mentioning = {number for holders in long if len(holders) <= _FEW_CONVERSATIONS for number in holders}
    return [
        each
        for each in rated
        if conversation_number(each.card) in mentioning
        or (each.card.card and numbers.intersection(name.partition("#")[2] for name in each.card.card.references))
    ]
