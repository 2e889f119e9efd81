"""The facts that a chat model writes: which known facts it is shown, and which of its own are stored.

A turn gives its facts once. So reading a stretch again rewords nothing, and brings back nothing that was dismissed.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.kinds import FACT_KINDS
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import Memory, Turn, Visibility
from betterdb.derive.from_turns import MOST_FILES, memory_from_turn
from betterdb.derive.items import MODEL, overlap
from betterdb.derive.linking import link_pair, said_order
from betterdb.derive.links import Links
from betterdb.derive.stretches import Stretch
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.fact_wording import says_everywhere
from betterdb.text.terms import terms

MOST_FACTS = 6
_KNOWN_READ = 2_000
_KNOWN_SHOWN = 12
_SAME_AS_SAVED = 0.25
"""A fact this like one that the agent saved in the same exchange is the same fact."""
_SHARED_TERMS = 2


class CitedFact(msgspec.Struct, frozen=True):
    """A fact as the model gives it."""

    turn: int
    quote: Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 120})]
    text: Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 300})]
    kind: Literal["decision", "pattern", "warning"] = "decision"
    replaces: Annotated[tuple[int, ...], msgspec.Meta(extra_json_schema={"maxItems": 4})] = ()


def related_facts(store: Store, conversation: Conversation, stretch: Stretch) -> list[Memory]:
    """Return the owner's current facts that came from the stretch, or else share its rarest words."""
    if not stretch.citable:
        return []
    turns = {turn.id for turn in stretch.citable.values()}
    suggestions = {fact_ids(turn)[0] for turn in turns}
    places = (Visibility(project=project, owner=conversation.owner) for project in (conversation.project, PROFILE_ID))
    facts = [
        each
        for visibility in places
        for each in store.memories.newest(visibility, FACT_KINDS, _KNOWN_READ)
        if each.is_current and each.owner == conversation.owner and not (each.id in suggestions and _may_yield(each))
    ]
    said = set(terms(stretch.text))
    words = {each.id: set(terms(each.text)) for each in facts}
    holders = Counter(word for held in words.values() for word in held)

    def closeness(fact: Memory) -> float:
        shared = math.fsum(1 / math.log(1 + holders[word]) for word in words[fact.id] & said)
        return math.inf if fact.turn in turns else shared / math.sqrt(1 + len(words[fact.id]))

    return sorted(filter(closeness, facts), key=closeness, reverse=True)[:_KNOWN_SHOWN]


def store_facts(
    store: Store,
    transaction: Transaction,
    conversation: Conversation,
    stretch: Stretch,
    known: Sequence[Memory],
    facts: Sequence[CitedFact],
    model: str,
) -> list[Memory]:
    """Store and return the facts that are supported and new, and link them to the known facts that they change."""
    turns = store.turns.get([turn.id for turn in stretch.citable.values()], transaction)
    by_turn: defaultdict[str, dict[str, CitedFact]] = defaultdict(dict)
    for fact in facts:
        turn = stretch.citable.get(fact.turn)
        if turn is None or turns.get(turn.id) != turn:
            continue
        if _is_supported(fact, turn, stretch) and not _is_known(store, fact, turn, known):
            by_turn[turn.id].setdefault(_plain(fact.text), fact)
    links = Links(store, transaction)
    stored: list[Memory] = []
    for turn_id, cited in by_turn.items():
        ids = fact_ids(turn_id)
        if store.memories.markers(ids, transaction) or not all(map(_may_yield, links.get(ids))):
            continue
        for id, fact in zip(ids, cited.values(), strict=False):
            memory = _memory(store, conversation, turns[turn_id], id, fact, model)
            if suggestion := links.find(id):
                memory = replace(memory, links=suggestion.links, uses=suggestion.uses, used_at_ms=suggestion.used_at_ms)
            links.put(memory)
            stored.append(memory)
            for other in links.get(known[number - 1].id for number in fact.replaces if 1 <= number <= len(known)):
                # History is not read in order, so the known fact may be the later one. A pin is the user's to lift.
                earlier, later = sorted((other, memory), key=said_order)
                link_pair(links, earlier, "contradicts" if earlier.pinned else "updates", later)
    links.save()
    return stored


def fact_ids(turn: str) -> list[str]:
    """The first is also the id of the patterns' suggestion from that turn, so a model's fact takes its place."""
    return [derive_id(turn, "decision"), *(derive_id(turn, "fact", str(number)) for number in range(1, MOST_FACTS))]


def _may_yield(memory: Memory) -> bool:
    """Say whether it is what patterns caught, and the user has not pinned, shared or dismissed it.

    A rule for all projects stays too, as its own words put it in the profile.
    """
    is_caught = bool(memory.made_by) and not memory.made_by.startswith(MODEL) and not says_everywhere(memory.text)
    return is_caught and not (memory.pinned or memory.archived or memory.closed or memory.scope == "shared")


def _is_supported(fact: CitedFact, turn: Turn, stretch: Stretch) -> bool:
    """The quote must be the turn's own words, and the fact must be about something that the stretch names."""
    quote, words = _plain(fact.quote), set(terms(fact.text))
    is_on_subject = len(words.intersection(terms(stretch.text))) >= min(_SHARED_TERMS, len(words)) > 0
    return bool(quote) and quote in _plain(turn.text) and is_on_subject


def _is_known(store: Store, fact: CitedFact, turn: Turn, known: Sequence[Memory]) -> bool:
    saved = [each for each in known if each.turn and not each.made_by]
    sources = store.turns.get([each.turn for each in saved]).values()
    near = {each.id for each in sources if (each.conversation, each.exchange) == (turn.conversation, turn.exchange)}
    if any(each.turn in near and overlap(each.text, fact.text) >= _SAME_AS_SAVED for each in saved):
        return True
    return any(_plain(each.text) == _plain(fact.text) and not each.is_suggested for each in known)


def _memory(store: Store, conversation: Conversation, turn: Turn, id: str, fact: CitedFact, model: str) -> Memory:
    memory = memory_from_turn(
        store,
        conversation,
        turn,
        id=id,
        kind=fact.kind,
        text=fact.text,
        tags=(fact.kind,),
        made_by=MODEL + model,
        position=turn.position,
    )
    passages = store.memories.get(store.memories.passage_ids(conversation.pk, turn.exchange, turn.exchange)).values()
    holding = [each for each in passages if any(span.turn == turn.id for span in each.spans)]
    source = [each for each in holding if _plain(fact.quote) in _plain(each.text)][:1] or holding
    files = tuple(dict.fromkeys(path for each in source for path in each.files))[:MOST_FILES]
    return replace(memory, turn=turn.id, passages=tuple(each.id for each in source), files=files)


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
