"""Writes what a prompt is told of one conversation: its card, and the few sentences that bear on the prompt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory
from betterdb.core.times import to_day
from betterdb.recall import recent_work
from betterdb.recall.answering import answering_quotes
from betterdb.recall.cards import card_id
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.fact_items import with_later
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item, session_label
from betterdb.recall.later_statements import LaterStatement, later_statements
from betterdb.recall.outlines import outline_of
from betterdb.recall.quotable import Quote
from betterdb.recall.quoting import best_quotes
from betterdb.recall.recent_work import given_key
from betterdb.recall.retired_facts import retired_facts, states
from betterdb.store.keyword_schema import conversation_number
from betterdb.text.symbols import symbols_in
from betterdb.text.terms import terms

_ANSWER_CHARS = 600
"""For a question, each sentence that a conversation may have gives way to so much of the answer."""
_ANSWER_PASSAGES = 4
_PASSAGES_READ = 6
_LEAST_BEARING = 0.12
_BEARING_TERMS = 2
"""Of a long prompt, a sentence need hold only about so many terms."""
_SHARE_ON_CARD = 0.3
_SYMBOLS = 4


@dataclass(frozen=True)
class Choice:
    """A conversation or document to speak of."""

    source: Memory
    """Its card, or a passage of it."""
    why: str
    is_continued: bool = False
    """The prompt carries its work on, so its conclusions bear on it whatever their words."""
    is_answer: bool = False


def conversation_item(match: PromptMatch, choice: Choice, most: int, stated: str) -> ContextItem | None:
    """Write a conversation's card and its best sentences, without what was given before. None if nothing is new."""
    source, shown = choice.source, match.in_hand.shown
    is_own = bool(source.session_id) and source.session_id == match.in_hand.session_id
    cards = match.read([card_id(source.conversation)]) if source.conversation and not is_own else []
    retired = retired_facts(match, source.conversation)
    current = (each for each in cards if each.card and not any(states(each.text, fact) for fact in retired))
    memory = next((recent_work.injectable_card(match.store, each) for each in current), None)
    outcome = recent_work.shown_outcome(memory) if memory else ""
    passages = _passages_of(match, choice)
    least = (
        0
        if choice.is_continued or _is_error(source)
        else min(_LEAST_BEARING, _BEARING_TERMS / max(1, len(match.weights)))
    )
    is_answer = choice.is_answer and match.cues.is_question and bool(source.spans)
    if is_answer:
        quotes = answering_quotes(match, passages[:_ANSWER_PASSAGES], retired, most * _ANSWER_CHARS)
        quotes = [each for each in quotes if not (given_key(outcome) in shown and each.text in outcome)]
        outcome = "" if quotes else outcome
    else:
        edited_at_ms = max((each.card.edited_at_ms for each in cards if each.card), default=0)
        quotes = best_quotes(
            match, passages, retired, f"{outcome} {stated}", most, least=least, edited_at_ms=edited_at_ms
        )
    quotes = [quote for quote in quotes if quote.key not in shown]
    if given_key(outcome) in shown:
        outcome = ""
    if not (quotes or (outcome and _tells_enough(match, choice))):
        return None
    parts: tuple[str, ...] = (chosen_key(source), given_key(outcome), *(quote.key for quote in quotes))
    if not source.conversation:
        text = " ".join(quote.text for quote in quotes)
        item = memory_item(source, choice.why, text=text)
        outline = " ".join(quote.outline for quote in quotes) if text in item.text else item.outline
        return replace(item, parts=parts, outline=outline)
    latest_ms = max(match.latest_ms, (memory or source).created_at_ms)  # the index may lag behind the store
    next_step = recent_work.shown_next_step(match.store, memory) if memory and outcome and choice.is_continued else ""
    if memory:
        heading = recent_work.card_line(memory, outcome, next_step, latest_ms)
    else:
        where = "earlier in this conversation" if is_own else to_day(source.created_at_ms)
        heading = f"- [{session_label(source) or f'shared by {source.shared_by}'}, {where}]"
    section = f"Earlier conversations (age as of {to_day(latest_ms)})" if memory else ""
    text = _with_quotes(heading, [quote.text for quote in quotes])
    outline = _with_quotes(recent_work.card_outline(outcome, next_step), [quote.outline for quote in quotes])
    if memory and not is_answer:
        symbols = _symbols_about(match, memory, passages, text)
        text, parts = text + recent_work.code_line(symbols), (*parts, *map(given_key, symbols))
        outline += recent_work.code_line(map(outline_of, symbols))
    sources = tuple(each.id for each in passages)
    item = ContextItem((memory or source).id, text, choice.why, section, parts=parts, outline=outline, sources=sources)
    return with_later(item, _changes_of_mind(match, quotes))


def _symbols_about(match: PromptMatch, card: Memory, passages: Sequence[Memory], said: str) -> list[str]:
    """Return the code that the conversation dwelt on and that is named like the prompt's subject, if it is new."""
    counts = Counter(card.card.symbols * 2 if card.card else ())
    counts.update(name for each in passages if may_inject(match.store.memories, each) for name in symbols_in(each.text))
    known = f"{said} {match.cues.text}"
    new = (name for name in counts if name not in known and given_key(name) not in match.in_hand.shown)
    worth = {name: counts[name] * match.share_of(terms(name)) for name in new if counts[name] > 1}
    return sorted(filter(worth.get, worth), key=worth.__getitem__, reverse=True)[:_SYMBOLS]


def _changes_of_mind(match: PromptMatch, quotes: Sequence[Quote]) -> list[LaterStatement]:
    """Return what the user said later that may replace their quoted words."""
    passages = {quote.stated_in.id: quote.stated_in for quote in quotes if quote.stated_in}
    later: list[LaterStatement] = []
    for passage in passages.values():
        quoted = " ".join(quote.sentence for quote in quotes if quote.stated_in is passage)
        later += later_statements(match.store, match.visibility, passage, quoted)
    return list({each.memory.id: each for each in later}.values())


def _tells_enough(match: PromptMatch, choice: Choice) -> bool:
    """Say whether a card is worth giving with no sentence under it. One found by a passage must match by itself."""
    return choice.source.card is not None or any(
        match.share_held_by(card) >= _SHARE_ON_CARD for card in match.read([card_id(choice.source.conversation)])
    )


def _passages_of(match: PromptMatch, choice: Choice) -> list[Memory]:
    """Return a conversation's passages that match best, and for work that goes on, those with its outcome."""
    source, in_hand = choice.source, match.in_hand
    if not source.conversation:
        return [source]
    best = match.read(match.reader.best_in(conversation_number(source), match.usages, 2 * _PASSAGES_READ))
    concluding = match.read(source.passages[-4 * _PASSAGES_READ :]) if choice.is_continued else []
    if _is_error(source):  # what was said of an error seldom repeats its words
        concluding = match.read(match.store.memories.passage_ids(source.conversation, source.exchange, source.exchange))
    passages = (*_with_talk(best)[:_PASSAGES_READ], *_with_talk(concluding)[-_PASSAGES_READ:])
    if source.session_id == in_hand.session_id:
        return [each for each in passages if each.created_at_ms < in_hand.compacted_at_ms]
    return list({each.id: each for each in passages}.values())


def _is_error(memory: Memory) -> bool:
    return "error" in memory.roles


def _with_talk(passages: Sequence[Memory]) -> list[Memory]:
    return [each for each in passages if each.spans and not {"action", "error"}.intersection(each.roles)]


def _with_quotes(heading: str, quotes: Sequence[str]) -> str:
    return "\n  > ".join((heading, *quotes))


def chosen_key(memory: Memory) -> str:
    """Return what shows in the record that a conversation was given at a prompt, and not only named in the brief."""
    return f"chosen:{memory.conversation or memory.id}"
