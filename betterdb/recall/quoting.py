"""Finds the few whole sentences of a conversation that bear on a prompt."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from betterdb.core import annotations
from betterdb.core.kinds import FACT_KINDS, TRAITS
from betterdb.core.records import BY_REQUEST, Filters, Memory, Turn
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.injectable import may_inject
from betterdb.recall.outlines import outline_of
from betterdb.recall.recent_work import given_key
from betterdb.store.store import Store
from betterdb.text.conclusions import LONGEST, Conclusion, conclusions_in, outlasts_changes
from betterdb.text.prompt_cues import telling_terms
from betterdb.text.reply_cues import ROUTINE
from betterdb.text.sentences import Sentence, as_sentence, sentences_in

_WEIGHED = 40
_FACTS_READ = 20
_FACT_CHARS = 150
_STATED = 0.7
_PER_RANK = 0.15
_SAME = 0.6
_OVERTAKEN = 0.6
_CARRIED = 0.8
_ANSWER_FLOOR = 0.25
_STANDS_ALONE = 0.3
_REPORT = 0.8
"""What `conclusions_in` gives at least to a sentence that reports a result or a finding."""
_PASSING_CHARS = 300
_ANSWERS = 0.5
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_NAME = re.compile(r"`[^`]+`|\w*[a-z][A-Z]\w+|\w+_\w+|\d{2,}")
_NOT_AN_ANSWER = re.compile(r"(?i)[:?：？]$|\b(?:let me|let['’]s|i['’]ll|i will|i need to|here['’]s)\b")
_FRAGMENT = re.compile(r"^\(|^(?:`[^`]*`\W*)+$| -;|:$")
_ASKS_WHY = re.compile(r"(?i)\b(?:why|caused?|reason|wrong|missing)\b")
_REASON = re.compile(r"(?i)\b(?:because|since|so|causes?d?|reason|due to|the (?:issue|problem|bug))\b")
_NEXT_STEP = re.compile(r"(?:Now|Next|[A-Z][a-z]+ing)\b")
_GOING_ON = re.compile(r"(?:Now|Next),? [a-z]+ing\b|I['’]ve (?:launched|started)\b")
_NO_SUBJECT = re.compile(r"(?:(?!This|Thus|Tests|Its)[A-Z][a-z]+[^su]s|Used|Called|Can|Must|Should|Just) (?!are|were)")
_ITEM_WORDS = 7
_PROPOSAL = re.compile(r"(?:Add|Create|Store|Use|Update|Remove|Replace|Move|Make|Look|Check|Detect|Show|Keep|Pass) ")
"""In a list, an order is an option or a step of a plan, and may never have been carried out."""
_SMALL_TALK = re.compile(
    r"(?i)(?:you(?:['’]re| are| raise)|good|great|excellent|perfect|i see|thanks)\b[^,:—–-]{0,30}$"
)
_ASKS = re.compile(r"(?i)\b(?:can|could|would) (?:you|we)\b|^(?:please|let['’]?s|what|why|how)\b")


@dataclass(frozen=True)
class Quote:
    sentence: str
    frame: str
    """Our words around it, with `{}` in its place."""
    terms: frozenset[str]
    score: float
    order: tuple[int, int]
    stated_in: Memory | None = field(compare=False)
    """For the user's own words: their passage."""

    @property
    def text(self) -> str:
        return self.frame.format(self.sentence)

    @property
    def outline(self) -> str:
        return self.frame.format(outline_of(self.sentence))

    @property
    def key(self) -> str:
        return given_key(self.text)


@dataclass(frozen=True)
class _Said:
    """A sentence, and where it stands."""

    sentence: Sentence
    terms: frozenset[str]
    passage: Memory
    turn: Turn | None
    bearing: float
    """How much of the prompt it holds or answers."""
    is_reply: bool
    """It opens the reply to words like the prompt's."""
    is_in_passing: bool
    """The agent said it briefly between two steps of its work."""
    place: int

    @property
    def is_users(self) -> bool:
        return self.turn is not None and self.turn.role == "user"

    def quoted(self, text: str, score: float, frame: str = "{}") -> Quote:
        order = self.turn.said_at_ms if self.turn else 0, self.place
        if self.is_users:
            return Quote(text, f"User: {frame}", self.terms, score, order, self.passage)
        return Quote(text, frame, self.terms, score, order, None)


def best_quotes(
    match: PromptMatch,
    passages: Sequence[Memory],
    retired: Sequence[Memory],
    known: str,
    most: int,
    *,
    least: float,
    edited_at_ms: int,
) -> list[Quote]:
    """Return the best sentences of one conversation's passages, in the order in which they were said.

    They add to what `known` says, hold at least the share `least` of the prompt, and state no `retired` fact.
    One on how things stood before the last edit, at `edited_at_ms`, says so and counts for less.
    """
    said = sorted(_sentences(match, passages), key=lambda each: -each.bearing)
    top = said[0].bearing if said else 0
    weighed = (_quote(match, each, top, edited_at_ms) for each in said[:_WEIGHED] if each.bearing >= least)
    sources = dict(each for each in weighed if each)
    allowed: dict[str, bool] = {}
    chosen: list[Quote] = []
    covered = [frozenset(telling_terms(known))]
    for quote in sorted(sources, key=lambda each: (-each.score, each.order)):
        passage = sources[quote].passage
        if len(chosen) == most or (chosen and quote.score < chosen[0].score / 2):
            break
        only_echoes = quote.terms <= set(match.cues.terms)
        if only_echoes or _adds_nothing(quote, covered):
            continue
        if any(_is_source_of(sources[quote], fact) for fact in retired):
            continue
        if passage.id not in allowed:
            allowed[passage.id] = may_inject(match.store.memories, passage)
        if allowed[passage.id]:
            chosen.append(quote)
            covered.append(quote.terms)
    return sorted(chosen, key=lambda each: each.order)


def answering_quotes(
    match: PromptMatch, passages: Sequence[Memory], retired: Sequence[Memory], chars: int
) -> list[Quote]:
    """Return the sentences that answer a question, in the order in which they were said, within `chars`.

    An answer seldom repeats the question's words, so a sentence also counts for standing close after one that does.
    """
    allowed = [each for each in passages if may_inject(match.store.memories, each)]
    scored: list[tuple[float, _Said]] = []
    for said in _sentences(match, allowed):
        before, earlier = scored[-1] if scored else (0.0, said)
        carried = _CARRIED * before if earlier.passage is said.passage else 0
        scored.append((max(said.bearing, carried), said))
    least = _ANSWER_FLOOR * max((score for score, _ in scored), default=0)
    chosen: list[Quote] = []
    for score, said in sorted(scored, key=lambda each: -each[0]):
        text = _as_answer(said.sentence)
        if score <= least or not _may_answer(said) or any(_is_source_of(said, each) for each in retired):
            continue
        # The line that introduces a list holds its first items.
        if len(text) <= chars and not any(text[:-1] in each.text for each in chosen):
            held = [each for each in chosen if each.text[:-1] in text]
            chars += sum(len(each.text) for each in held) - len(text)
            chosen = [*(each for each in chosen if each not in held), said.quoted(text, score)]
    return sorted(chosen, key=lambda each: each.order)


def quotable_sentences(store: Store, passages: Sequence[Memory]) -> Iterator[str]:
    """Yield each wording in which a sentence of these passages or documents may be quoted."""
    turns = store.turns.get([span.turn for passage in passages for span in passage.spans])
    for sentence in (each for passage in passages for _, text in _prose(passage, turns) for each in sentences_in(text)):
        yield _as_answer(sentence)
        if found := _as_conclusion(sentence):
            yield found.text


def _whole(sentence: Sentence) -> str:
    return f"{sentence.text} {sentence.list_start}".strip()


def _as_answer(sentence: Sentence) -> str:
    return as_sentence(_whole(sentence))


def _as_conclusion(sentence: Sentence) -> Conclusion | None:
    return next(iter(conclusions_in(_whole(sentence), "", "")), None)


def _may_answer(said: _Said) -> bool:
    """Say whether a sentence can be part of an answer: it is no request, narration, small talk or fragment."""
    text = _whole(said.sentence)
    if _FRAGMENT.search(text) or _NOT_AN_ANSWER.search(text) or len(text) > LONGEST or _SMALL_TALK.match(text):
        return False
    has_substance = any(not term.isdigit() or said.is_reply for term in said.terms - ROUTINE)
    return has_substance and not (said.is_users and _ASKS.search(text))


def _sentences(match: PromptMatch, passages: Sequence[Memory]) -> Iterator[_Said]:
    turns = match.store.turns.get([span.turn for passage in passages for span in passage.spans])
    place = 0
    for rank, passage in enumerate(passages):
        asked = 0.0
        prose = list(_prose(passage, turns))
        for number, (turn, text) in enumerate(prose):
            is_in_passing = _is_in_passing(turn, [each for each, _ in prose[number + 1 :]])
            is_user = turn is not None and turn.role == "user"
            before: frozenset[str] = frozenset()
            for at, sentence in enumerate(sentences_in(text)):
                held = frozenset(telling_terms(_whole(sentence)))
                own = match.share_of(held)
                with_heading = match.share_of(held.union(telling_terms(sentence.heading)))
                replied = 0 if is_user else asked * 0.7 / (1 + at)
                # An answer often follows the sentence that names its subject, and has few of the question's words.
                around = match.share_of(held | before) if match.cues.is_question else own
                bearing = max((own + with_heading + around) / 3, replied + own / 2) / (1 + _PER_RANK * rank)
                before = held
                place += 1
                yield _Said(sentence, held, passage, turn, bearing, at == 0 and replied > 0, is_in_passing, place)
            if is_user:
                asked = match.share_of(set(telling_terms(text[:400])))


def _is_in_passing(turn: Turn | None, later: Sequence[Turn | None]) -> bool:
    if turn is None or turn.role != "assistant" or len(turn.text) > _PASSING_CHARS:
        return False
    return turn.text.rstrip().endswith((":", "now.")) or any(each and each.role == "assistant" for each in later)


def _prose(passage: Memory, turns: dict[str, Turn]) -> Iterator[tuple[Turn | None, str]]:
    """Yield what people and agents wrote in a passage or document, without commands and their output."""
    if passage.kind == "doc":
        yield None, passage.text
    for span in passage.spans:
        turn = turns.get(span.turn)
        if turn and (turn.role in ("user", "assistant") or turn.tool == annotations.DOCUMENT):
            starts_in_code = len(_FENCE.findall(turn.text, 0, span.start)) % 2
            text = turn.text[span.start : span.end]
            yield turn, f"```\n{text}" if starts_in_code else text


def _quote(match: PromptMatch, said: _Said, top: float, edited_at_ms: int) -> tuple[Quote, _Said] | None:
    """Return a sentence as it can stand alone, unless it is narration, a question or a fragment."""
    sentence, cues = said.sentence, match.cues
    whole = _whole(sentence)
    # The user's words are mostly requests and pasted logs. They count where the prompt asks what was said.
    is_asked = cues.is_question or cues.recalls
    if _FRAGMENT.search(whole) or (said.is_users and (not is_asked or _ASKS.search(whole))):
        return None
    is_step = said.turn is not None and len(said.turn.text) <= _PASSING_CHARS and _NEXT_STEP.match(whole)
    if _GOING_ON.match(whole) or (not is_asked and (is_step or (sentence.is_item and _PROPOSAL.match(whole)))):
        return None
    found = _as_conclusion(sentence)
    if found and found.score >= (_REPORT if said.is_in_passing else _STANDS_ALONE) and _is_clause(said):
        text, worth = found.text, found.score
    elif is_asked and _is_plain_answer(said):
        text, worth = _as_answer(sentence), 0.0
    else:
        return None
    score = said.bearing / (top or 1) + (0.3 if is_asked else 0.8) * worth + 0.1 * min(2, len(_NAME.findall(text)))
    score += 0.3 if _ASKS_WHY.search(cues.text) and cues.is_question and _REASON.search(text) else 0
    score -= 0.2 if said.is_users or sentence.list_start or sentence.is_item else 0
    if said.turn and said.turn.said_at_ms < edited_at_ms and not outlasts_changes(text):
        return said.quoted(text, score * _OVERTAKEN, "{} (Before later edits.)"), said
    return said.quoted(text, score), said


def _is_clause(said: _Said) -> bool:
    """Say whether it makes sense outside its list. "Used by the parser" needs the line above it."""
    text = said.sentence.text
    return not said.sentence.is_item or not (
        _NO_SUBJECT.match(text) or len(text.split()) < _ITEM_WORDS * text.isascii()
    )


def _is_plain_answer(said: _Said) -> bool:
    """Say whether it answers the question, though it is too terse for a conclusion or is an instruction."""
    return _may_answer(said) and not said.is_in_passing and (said.is_reply or said.bearing >= _ANSWERS)


def _adds_nothing(quote: Quote, covered: Collection[frozenset[str]]) -> bool:
    return any(len(quote.terms & each) > _SAME * len(quote.terms) for each in covered)


def retired_facts(match: PromptMatch, conversation: str) -> list[Memory]:
    """Return the replaced and archived facts that came from this conversation or are about the prompt."""
    alike = match.reader.search(match.cues.terms, match.usages, Filters(kinds=FACT_KINDS), _FACTS_READ)
    derived = match.store.memories.derived(conversation) if conversation else []
    facts = (each for each in (*derived, *match.read(alike)) if TRAITS[each.kind].is_fact)
    return [each for each in facts if each.replaced_by or each.archived == BY_REQUEST]


def states(text: str, fact: Memory) -> bool:
    """Say whether a text holds most of a fact's telling words."""
    said = set(telling_terms(fact.text[:_FACT_CHARS]))
    return bool(said) and len(said.intersection(telling_terms(text))) >= _STATED * len(said)


def _is_source_of(said: _Said, fact: Memory) -> bool:
    """Say whether a sentence states a fact, or stands where the fact came from and shares words with it."""
    is_there = said.passage.id in fact.passages or (said.turn is not None and said.turn.id == fact.turn)
    return states(said.sentence.text, fact) or (is_there and not said.terms.isdisjoint(telling_terms(fact.text)))
