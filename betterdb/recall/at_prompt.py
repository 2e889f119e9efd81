"""What is recalled at a prompt: its facts, and the earlier conversations that it continues or revisits."""

from collections.abc import Sequence
from dataclasses import replace

from betterdb.core.ids import derive_id
from betterdb.core.kinds import TRAITS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.recall import recent_work
from betterdb.recall.candidates import Words
from betterdb.recall.choosing import InHand, PromptMatch, Rated, on_the_same_issue, rate_conversations
from betterdb.recall.conversation_items import Choice, chosen_key, conversation_item
from betterdb.recall.floor import Floor
from betterdb.recall.injectable import may_inject
from betterdb.recall.prompt_facts import begin_facts_for_prompt
from betterdb.recall.search import Searcher
from betterdb.recall.succession import current_versions
from betterdb.store.keyword_schema import conversation_number
from betterdb.store.keywords import KeywordIndex
from betterdb.store.read_once import read_once
from betterdb.text.prompt_cues import OWN_SUBJECT_TERMS, cues_in

SPEAKS_FROM = 0.3
"""The chance that the likeliest conversation needs. Several weak ones do not add up to it."""
MOST_CONVERSATIONS = 3
RUNNER_UP = 0.6
"""A further conversation needs this share of the likeliest one's chance."""

_SENTENCES = (3, 2, 1)
"""How many the first, second and third conversation get."""
_ON_ONE_ISSUE = 2
_ANSWERS_READ = 8
_RELEVANCE_OF_PAST = 0.85
_SHARE_OF_PAST = 0.3
_SHARE_OF_QUESTION = 0.4
_NEARLY_WHOLE = 0.85
_TELLING_ANCHOR = 0.2
_SECOND_ANSWER = 0.7
_NEW_SUBJECT = 0.6
_LEAST_SHARE = 0.15
_LEAST_SHARE_IN_OTHER_SCRIPTS = 0.4
"""Their function words and common syllables are not known, and count as matches."""


def for_prompt(
    searcher: Searcher, keywords: KeywordIndex, prompt: str, visibility: Visibility, in_hand: InHand
) -> list[ContextItem]:
    """Return the facts and conversations to give. If the best were given already, the next best do not move up."""
    store = read_once(searcher.store)
    finish_facts = begin_facts_for_prompt(searcher, store, prompt, visibility, in_hand.session_id)
    cues = cues_in(prompt)
    answered = f"prompt:{derive_id(*sorted(set(cues.terms)))}"
    opens_work = in_hand.is_at_start and (cues.continues or cues.names_the_work)
    if answered in in_hand.shown or (cues.only_steers and not opens_work):
        return finish_facts()
    match = PromptMatch(store, keywords.reader(visibility), visibility, cues, in_hand)
    choices = _choose(match)  # while the embedder is at work
    facts = finish_facts()
    stated = " ".join(fact.statement for fact in facts)
    items = (conversation_item(match, choice, most, stated) for choice, most in zip(choices, _SENTENCES, strict=False))
    return [*facts, *(replace(item, parts=(*item.parts, answered)) for item in items if item)]


def likeliest(chances: Sequence[float]) -> int:
    """Return how many conversations to give, of those with these falling chances."""
    if not chances or chances[0] < SPEAKS_FROM:
        return 0
    return sum(chance >= RUNNER_UP * chances[0] for chance in chances[:MOST_CONVERSATIONS])


def _choose(match: PromptMatch) -> list[Choice]:
    cues, in_hand = match.cues, match.in_hand
    rated = rate_conversations(match)
    answers = _answers(match)
    likely = [
        Choice(each.card, f"the prompt revisits it, chance {each.chance:.2f}", is_continued=_is_continued(each))
        for each in rated[: likeliest([each.chance for each in rated])]
        if _is_continued(each) or _is_about(match, each)
    ]
    same_issue = on_the_same_issue(match, rated)[:_ON_ONE_ISSUE]
    likely = [*(Choice(each.card, "it names the same issue or pull request") for each in same_issue), *likely]
    if likely and chosen_key(likely[0].source) in in_hand.shown and not cues.recalls:
        likely = []
    likely = [each for each in likely if cues.recalls or chosen_key(each.source) not in in_hand.shown]
    if not (answers or likely) and cues.is_short and (cues.recalls or (cues.continues and in_hand.is_at_start)):
        likely = _asked_for(match, rated)
    likely = [each for each in likely if recent_work.injectable_card(match.store, each.source)]
    distinct: dict[str, Choice] = {}
    for choice in (*answers, *likely):
        distinct.setdefault(choice.source.session_id or choice.source.id, choice)
    return list(distinct.values())


def _is_about(match: PromptMatch, rated: Rated) -> bool:
    return rated.features["anchor"] >= _TELLING_ANCHOR or (_has_subject(match) and _shares_subject(match, rated.card))


def _has_subject(match: PromptMatch) -> bool:
    """Say whether the prompt's words tell what it is about. "Review this branch" is like every other such request."""
    leans = match.cues.points_at_hand and len(match.weights) < OWN_SUBJECT_TERMS and not match.in_hand.is_at_start
    return not (match.cues.only_steers or leans or match.weights.keys() <= match.cues.references)


def _is_continued(rated: Rated) -> bool:
    return rated.features["branch"] > 0


def _asked_for(match: PromptMatch, rated: Sequence[Rated]) -> list[Choice]:
    """Return the one that "continue" or "like last time" means: that on its subject, on the branch, or the latest."""
    on_subject = next((each for each in rated[:MOST_CONVERSATIONS] if _shares_subject(match, each.card)), None)
    if on_subject:
        return [Choice(on_subject.card, "the prompt asks for it")]
    if len(match.usages) > 3 and not match.cues.continues:  # it has a subject, which no conversation shares
        return []
    latest = sorted(rated, key=lambda each: (not each.features["branch"], -each.card.created_at_ms))
    return [Choice(each.card, "the prompt asks for it", is_continued=True) for each in latest[:1]]


def _shares_subject(match: PromptMatch, card: Memory) -> bool:
    """Say whether one of its passages holds enough of the prompt. Being the best of poor matches proves nothing."""
    ids = [id for id, each in match.matches.items() if each.conversation == conversation_number(card)]
    return any(match.share_held_by(each) >= _least_share(match) for each in match.read(ids[:2]))


def _least_share(match: PromptMatch) -> float:
    is_other_script = match.share_of({term for term in match.weights if not term.isascii()}) > 0.5
    return _LEAST_SHARE_IN_OTHER_SCRIPTS if is_other_script else _LEAST_SHARE


def _answers(match: PromptMatch) -> list[Choice]:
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
        if needed and match.share_held_by(memory) >= needed and floor.relevance(memory, None) >= least_relevance:
            for each in current_versions(memory, match.store.memories.get) if memory.replaced_by else [memory]:
                if _may_answer(match, each):
                    found.setdefault(conversation_number(each), each)
    best = list(found.values())[: 2 if cues.asks_about_past else 1]
    close = (each for each in best if match.share_held_by(each) >= _SECOND_ANSWER * match.share_held_by(best[0]))
    return [Choice(each, "it answers the prompt", is_answer=True) for each in close]


def _may_answer(match: PromptMatch, memory: Memory) -> bool:
    if TRAITS[memory.kind].is_note or not match.visibility.includes(memory.partition):
        return False
    return bool(
        recent_work.injectable_card(match.store, memory) if memory.card else may_inject(match.store.memories, memory)
    )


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
