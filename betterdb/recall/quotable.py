"""Cuts passages into the sentences that may be quoted, each with how much it bears on a prompt."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from betterdb.core import annotations
from betterdb.core.records import Memory, Turn
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.outlines import outline_of
from betterdb.recall.recent_work import given_key
from betterdb.store.store import Store
from betterdb.text.conclusions import LONGEST, Conclusion, conclusions_in
from betterdb.text.prompt_cues import telling_terms
from betterdb.text.reply_cues import ROUTINE
from betterdb.text.sentences import Sentence, as_sentence, sentences_in

_PER_RANK = 0.15
PASSING_CHARS = 300
_CODE_SPAN = re.compile(r"`[^`]*`")
_MACHINE_WORD = re.compile(r"(?<!\S)(?!https?:)(?=\S*(?:\w[/@=]\w|\d\.\d+\.\d))\S+")
_FENCE = re.compile(r"^[ \t]*(?:```|~~~)", re.MULTILINE)
_NOT_AN_ANSWER = re.compile(r"(?i)[:?：？]$|\b(?:let me|let['’]s|i['’]ll|i will|i need to|here['’]s)\b")
FRAGMENT = re.compile(r"^\(|^(?:`[^`]*`\W*)+$| -;|:$")
_SMALL_TALK = re.compile(
    r"(?i)(?:you(?:['’]re| are| raise)|good|great|excellent|perfect|i see|thanks)\b[^,:—–-]{0,30}$"
)
_LOG_LABEL = re.compile(r"(?i)(?:error|warn(?:ing)?|fatal|panic):")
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
class RatedSentence:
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


def sentences_of(match: PromptMatch, passages: Sequence[Memory]) -> Iterator[RatedSentence]:
    turns = match.store.turns.get([span.turn for passage in passages for span in passage.spans])
    place, heading_terms = 0, functools.cache(telling_terms)
    for rank, passage in enumerate(passages):
        asked = 0.0
        prose = list(_prose(passage, turns))
        for number, (turn, text) in enumerate(prose):
            is_in_passing = _is_in_passing(turn, [each for each, _ in prose[number + 1 :]])
            is_user = turn is not None and turn.role == "user"
            before: frozenset[str] = frozenset()
            for at, sentence in enumerate(sentences_in(text)):
                held = frozenset(telling_terms(with_list(sentence)))
                own = match.share_of(held)
                with_heading = match.share_of(held.union(heading_terms(sentence.heading)))
                replied = 0 if is_user else asked * 0.7 / (1 + at)
                # An answer often follows the sentence that names its subject, and has few of the question's words.
                around = match.share_of(held | before) if match.cues.is_question else own
                bearing = max((own + with_heading + around) / 3, replied + own / 2) / (1 + _PER_RANK * rank)
                before = held
                place += 1
                yield RatedSentence(
                    sentence, held, passage, turn, bearing, at == 0 and replied > 0, is_in_passing, place
                )
            if is_user:
                asked = match.share_of(set(telling_terms(text[:400])))


def quotable_sentences(store: Store, passages: Sequence[Memory]) -> Iterator[str]:
    """Yield each wording in which a sentence of these passages or documents may be quoted."""
    turns = store.turns.get([span.turn for passage in passages for span in passage.spans])
    for sentence in (each for passage in passages for _, text in _prose(passage, turns) for each in sentences_in(text)):
        yield as_answer(sentence)
        if found := as_conclusion(sentence):
            yield found.text


def with_list(sentence: Sentence) -> str:
    return f"{sentence.text} {sentence.list_start}".strip()


def as_answer(sentence: Sentence) -> str:
    return as_sentence(with_list(sentence))


def as_conclusion(sentence: Sentence) -> Conclusion | None:
    return next(iter(conclusions_in(with_list(sentence), "", "")), None)


def may_answer(said: RatedSentence) -> bool:
    """Say whether a sentence can be part of an answer: it is no request, narration, small talk or fragment."""
    text = with_list(said.sentence)
    if FRAGMENT.search(text) or _NOT_AN_ANSWER.search(text) or len(text) > LONGEST or _SMALL_TALK.match(text):
        return False
    has_substance = any(not term.isdigit() or said.is_reply for term in said.terms - ROUTINE)
    return has_substance and not (said.is_users and is_request_or_log(text))


def is_request_or_log(text: str) -> bool:
    """Say whether a user's sentence asks for something, or is more like a pasted line than a typed one."""
    bare = _CODE_SPAN.sub("", text)
    is_pasted = _LOG_LABEL.match(text) or 3 * sum(map(len, _MACHINE_WORD.findall(bare))) > len(bare)
    return bool(is_pasted or _ASKS.search(text))


def _is_in_passing(turn: Turn | None, later: Sequence[Turn | None]) -> bool:
    if turn is None or turn.role != "assistant" or len(turn.text) > PASSING_CHARS:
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
