"""What is recalled at a prompt: its facts, and the earlier conversations that it continues or revisits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from betterdb.core.ids import derive_id
from betterdb.core.kinds import TRAITS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.core.strings import one_line
from betterdb.core.times import to_day
from betterdb.recall import recent_work
from betterdb.recall.candidates import Words
from betterdb.recall.cards import card_id
from betterdb.recall.choosing import InHand, PromptMatch, Rated, rate_conversations
from betterdb.recall.fact_items import with_later
from betterdb.recall.floor import Floor
from betterdb.recall.injectable import may_inject
from betterdb.recall.injection import memory_item
from betterdb.recall.later_statements import LaterStatement, later_statements
from betterdb.recall.prompt_facts import facts_for_prompt
from betterdb.recall.quoting import Quote, answering_quotes, best_quotes, retired_facts, states
from betterdb.recall.recent_work import given_key
from betterdb.recall.search import Searcher
from betterdb.recall.succession import current_versions
from betterdb.store.keyword_schema import conversation_number
from betterdb.store.keywords import KeywordIndex
from betterdb.text.prompt_cues import OWN_SUBJECT_TERMS, Cues, cues_in, telling_terms
from betterdb.text.terms import terms

SPEAKS_FROM = 0.4
"""The chance, that one of the chosen conversations helps, from which they are given."""
MOST_CONVERSATIONS = 3
RUNNER_UP = 0.3
"""A further conversation needs this share of the likeliest one's chance."""

_SENTENCES = (3, 2, 1)
"""How many the first, second and third conversation get."""
_ANSWER_CHARS = 600
"""For a question, each of those sentences gives way to so much of the answer."""
_ANSWER_PASSAGES = 4
_PASSAGES_READ = 6
_ANSWERS_READ = 8
_LEAST_BEARING = 0.12
_BEARING_TERMS = 2
"""Of a long prompt, a sentence need hold only about so many terms."""
_RELEVANCE_OF_PAST = 0.85
_SHARE_OF_PAST = 0.3
_SHARE_OF_QUESTION = 0.4
_NEARLY_WHOLE = 0.85
_ERROR_QUOTED = 0.6
_NEW_SUBJECT = 0.6
_LEAST_SHARE = 0.15
_LEAST_SHARE_IN_OTHER_SCRIPTS = 0.4
"""Their function words and common syllables are not known, and count as matches."""


@dataclass(frozen=True)
class _Choice:
    """A conversation or document to speak of."""

    source: Memory
    """Its card, or a passage of it."""
    why: str
    is_continued: bool = False
    """The prompt carries its work on, so its conclusions bear on it whatever their words."""
    is_answer: bool = False


def for_prompt(
    searcher: Searcher, keywords: KeywordIndex, prompt: str, visibility: Visibility, in_hand: InHand
) -> list[ContextItem]:
    """Return the facts and conversations to give. If the best were given already, the next best do not move up."""
    cues = cues_in(prompt)
    facts = facts_for_prompt(searcher, prompt, visibility, in_hand.session_id)
    notes = searcher.store.memories.get([fact.id for fact in facts])
    facts = [fact for fact in facts if not (fact.id in notes and _is_other_failure(notes[fact.id], cues))]
    answered = f"prompt:{derive_id(*sorted(set(cues.terms)))}"
    opens_work = in_hand.is_at_start and (cues.continues or cues.names_the_work)
    if answered in in_hand.shown or (cues.only_steers and not opens_work):
        return facts
    match = PromptMatch(searcher.store, keywords.reader(visibility), visibility, cues, in_hand)
    stated = " ".join(fact.statement for fact in facts)
    items = (_item(match, choice, most, stated) for choice, most in zip(_choose(match), _SENTENCES, strict=False))
    return [*facts, *(replace(item, parts=(*item.parts, answered)) for item in items if item)]


def _is_other_failure(note: Memory, cues: Cues) -> bool:
    """Say whether it is a captured failure whose error the prompt neither quotes nor asks about."""
    if note.kind != "mistake" or not note.made_by or note.pinned or cues.asks_about_past:
        return False
    error = set(telling_terms(note.text.partition("\n")[0].rpartition(" failed: ")[2]))
    return len(error.intersection(cues.terms)) < _ERROR_QUOTED * len(error)


def likeliest(chances: Sequence[float]) -> int:
    """Return how many conversations to give, of those with these falling chances."""
    close = [chance for chance in chances[:MOST_CONVERSATIONS] if chance >= RUNNER_UP * chances[0]]
    none_helps = 1.0
    for chance in close:
        none_helps *= 1 - chance
    return len(close) if 1 - none_helps >= SPEAKS_FROM else 0


def _choose(match: PromptMatch) -> list[_Choice]:
    cues, in_hand = match.cues, match.in_hand
    rated = rate_conversations(match)
    answers = _answers(match)
    likely = [
        _Choice(each.card, f"the prompt revisits it, chance {each.chance:.2f}", is_continued=_is_continued(each))
        for each in rated[: likeliest([each.chance for each in rated])]
        if _is_continued(each) or _is_about(match, each)
    ]
    if likely and _chosen_key(likely[0].source) in in_hand.shown and not cues.recalls:
        likely = []
    likely = [each for each in likely if cues.recalls or _chosen_key(each.source) not in in_hand.shown]
    if not (answers or likely) and cues.is_short and (cues.recalls or (cues.continues and in_hand.is_at_start)):
        likely = _asked_for(match, rated)
    likely = [each for each in likely if recent_work.may_inject_card(match.store, each.source)]
    distinct: dict[str, _Choice] = {}
    for choice in (*answers, *likely):
        distinct.setdefault(choice.source.session_id or choice.source.id, choice)
    return list(distinct.values())


def _is_about(match: PromptMatch, rated: Rated) -> bool:
    return rated.features["anchors"] > 0 or (_has_subject(match) and _shares_subject(match, rated.card))


def _has_subject(match: PromptMatch) -> bool:
    """Say whether the prompt's words tell what it is about. "Review this branch" is like every other such request."""
    leans = match.cues.points_at_hand and len(match.weights) < OWN_SUBJECT_TERMS and not match.in_hand.is_at_start
    return not (match.cues.only_steers or leans)


def _is_continued(rated: Rated) -> bool:
    return rated.features["branch"] > 0


def _asked_for(match: PromptMatch, rated: Sequence[Rated]) -> list[_Choice]:
    """Return the one that "continue" or "like last time" means: that on its subject, on the branch, or the latest."""
    on_subject = next((each for each in rated[:MOST_CONVERSATIONS] if _shares_subject(match, each.card)), None)
    if on_subject:
        return [_Choice(on_subject.card, "the prompt asks for it")]
    if len(match.usages) > 3 and not match.cues.continues:  # it has a subject, which no conversation shares
        return []
    latest = sorted(rated, key=lambda each: (not each.features["branch"], -each.card.created_at_ms))
    return [_Choice(each.card, "the prompt asks for it", is_continued=True) for each in latest[:1]]


def _shares_subject(match: PromptMatch, card: Memory) -> bool:
    """Say whether one of its passages holds enough of the prompt. Being the best of poor matches proves nothing."""
    ids = [id for id, each in match.matches.items() if each.conversation == conversation_number(card)]
    return any(_share_held(match, each) >= _least_share(match) for each in match.read(ids[:2]))


def _least_share(match: PromptMatch) -> float:
    is_other_script = match.share_of({term for term in match.weights if not term.isascii()}) > 0.5
    return _LEAST_SHARE_IN_OTHER_SCRIPTS if is_other_script else _LEAST_SHARE


def _share_held(match: PromptMatch, memory: Memory) -> float:
    return match.share_of(set(terms(f"{memory.text} {memory.context}")))


def _answers(match: PromptMatch) -> list[_Choice]:
    """Return where a short prompt is answered or said nearly whole. This needs no other conversation to compare."""
    cues, in_hand = match.cues, match.in_hand
    if not cues.is_short or cues.only_steers:
        return []
    floor = Floor(cues.text, Words(match.reader, cues.terms, match.usages), None, trusts_vectors=False)
    least_relevance = _RELEVANCE_OF_PAST if cues.asks_about_past else 1
    ids = [
        id
        for id, each in match.matches.items()
        if each.conversation not in match.own or each.said_at_ms < in_hand.compacted_at_ms
    ]
    found: dict[int, Memory] = {}
    for memory in match.read(ids[:_ANSWERS_READ]):
        needed = _share_to_answer(match, memory)
        if needed and _share_held(match, memory) >= needed and floor.relevance(memory, None) >= least_relevance:
            for each in current_versions(memory, match.store.memories.get) if memory.replaced_by else [memory]:
                if _may_answer(match, each):
                    found.setdefault(conversation_number(each), each)
    most = 2 if cues.asks_about_past else 1
    return [_Choice(each, "it answers the prompt", is_answer=True) for each in found.values()][:most]


def _may_answer(match: PromptMatch, memory: Memory) -> bool:
    if TRAITS[memory.kind].is_note or not match.visibility.includes(memory.partition):
        return False
    return recent_work.may_inject_card(match.store, memory) if memory.card else may_inject(match.store.memories, memory)


def _share_to_answer(match: PromptMatch, memory: Memory) -> float | None:
    """Return how much of the prompt a memory must hold to count as its answer, or None if it cannot be one."""
    cues, in_hand = match.cues, match.in_hand
    is_own = bool(memory.session_id) and memory.session_id == in_hand.session_id
    if memory.is_headless or (is_own and memory.created_at_ms >= in_hand.compacted_at_ms):
        return None
    if cues.asks_about_past:
        return max(_SHARE_OF_PAST, _least_share(match))
    # Most questions in the middle of a conversation are about the work in hand.
    is_fresh = in_hand.is_at_start or is_own or memory.kind == "doc"
    if not is_fresh and (cues.points_at_hand or match.share_of(match.new_terms) < _NEW_SUBJECT):
        return None
    if cues.is_question and (len(match.weights) >= OWN_SUBJECT_TERMS or not cues.points_at_hand):
        return _SHARE_OF_QUESTION if is_fresh else _NEARLY_WHOLE
    return _NEARLY_WHOLE if is_fresh and (cues.anchors or len(match.weights) > 1) else None


def _item(match: PromptMatch, choice: _Choice, most: int, stated: str) -> ContextItem | None:
    """Write a conversation's card and its best sentences, without what was given before. None if nothing is new."""
    source, shown = choice.source, match.in_hand.shown
    is_own = bool(source.session_id) and source.session_id == match.in_hand.session_id
    cards = match.read([card_id(source.conversation)]) if source.conversation and not is_own else []
    retired = retired_facts(match, source.conversation)
    current = (each for each in cards if each.card and not any(states(each.text, fact) for fact in retired))
    memory = next((each for each in current if recent_work.may_inject_card(match.store, each)), None)
    outcome = recent_work.shown_outcome(memory) if memory else ""
    passages = _passages_of(match, choice)
    least = (
        0
        if choice.is_continued or _is_error(source)
        else min(_LEAST_BEARING, _BEARING_TERMS / max(1, len(match.weights)))
    )
    if choice.is_answer and match.cues.is_question and source.spans:
        quotes = answering_quotes(match, passages[:_ANSWER_PASSAGES], retired, most * _ANSWER_CHARS)
        quotes = [each for each in quotes if not (given_key(outcome) in shown and each.text in outcome)]
        outcome = "" if quotes else outcome
    else:
        quotes = best_quotes(match, passages, retired, f"{outcome} {stated}", most, least=least)
    quotes = [quote for quote in quotes if quote.key not in shown]
    if given_key(outcome) in shown:
        outcome = ""
    if not (quotes or (outcome and _tells_enough(match, choice))):
        return None
    parts = (_chosen_key(source), given_key(outcome), *(quote.key for quote in quotes))
    if not source.conversation:
        text = " ".join(quote.text for quote in quotes)
        return replace(memory_item(source, choice.why, text=text), parts=parts)
    if memory:
        next_step = recent_work.shown_next_step(match.store, memory) if outcome and choice.is_continued else ""
        heading = recent_work.card_line(memory, outcome, next_step, match.latest_ms)
    else:
        where = "earlier in this conversation" if is_own else to_day(source.created_at_ms)
        heading = f"- [{one_line(source.session_id, 40)[:8] or f'shared by {source.shared_by}'}, {where}]"
    section = f"Earlier conversations (age as of {to_day(match.latest_ms)})" if memory else ""
    item = ContextItem((memory or source).id, _with_quotes(heading, quotes), choice.why, section, parts=parts)
    item = replace(item, sources=tuple(each.id for each in passages if quotes))
    return with_later(item, _changes_of_mind(match, quotes))


def _changes_of_mind(match: PromptMatch, quotes: Sequence[Quote]) -> list[LaterStatement]:
    """Return what the user said later that may replace their quoted words."""
    later = (
        each
        for quote in quotes
        if quote.stated_in
        for each in later_statements(match.store, match.visibility, quote.stated_in, quote.text.removeprefix("User: "))
    )
    return list({each.memory.id: each for each in later}.values())


def _tells_enough(match: PromptMatch, choice: _Choice) -> bool:
    """Say whether a card is worth giving with no sentence under it. One found by a passage must match by itself."""
    return choice.source.card is not None or any(
        _share_held(match, card) >= _SHARE_OF_PAST for card in match.read([card_id(choice.source.conversation)])
    )


def _passages_of(match: PromptMatch, choice: _Choice) -> list[Memory]:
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


def _with_quotes(heading: str, quotes: Sequence[Quote]) -> str:
    return "\n  > ".join((heading, *(quote.text for quote in quotes)))


def _chosen_key(memory: Memory) -> str:
    """Return what shows in the record that a conversation was given at a prompt, and not only named in the brief."""
    return f"chosen:{memory.conversation or memory.id}"
