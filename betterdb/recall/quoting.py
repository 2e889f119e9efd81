"""Finds the few whole sentences of a conversation that bear on a prompt."""

import re
from collections.abc import Collection, Sequence

from betterdb.core.records import Memory
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.injectable import may_inject
from betterdb.recall.quotable import (
    FRAGMENT,
    PASSING_CHARS,
    Quote,
    RatedSentence,
    as_answer,
    as_conclusion,
    is_request_or_log,
    may_answer,
    sentences_of,
    with_list,
)
from betterdb.recall.retired_facts import is_source_of
from betterdb.text.conclusions import outlasts_changes
from betterdb.text.prompt_cues import telling_terms

_WEIGHED = 40
_SAME = 0.6
_OVERTAKEN = 0.6
_STANDS_ALONE = 0.3
_REPORT = 0.8
"""What `conclusions_in` gives at least to a sentence that reports a result or a finding."""
_ANSWERS = 0.5
_NAME = re.compile(r"`[^`]+`|\w*[a-z][A-Z]\w+|\w+_\w+|\d{2,}")
_ASKS_WHY = re.compile(r"(?i)\b(?:why|caused?|reason|wrong|missing)\b")
_REASON = re.compile(r"(?i)\b(?:because|since|so|causes?d?|reason|due to|the (?:issue|problem|bug))\b")
_NEXT_STEP = re.compile(r"(?:Now|Next|[A-Z][a-z]+ing)\b")
_GOING_ON = re.compile(r"(?:Now|Next),? [a-z]+ing\b|I['’]ve (?:launched|started)\b")
_NO_SUBJECT = re.compile(r"(?:(?!This|Thus|Tests|Its)[A-Z][a-z]+[^su]s|Used|Called|Can|Must|Should|Just) (?!are|were)")
_ITEM_WORDS = 7
_PROPOSAL = re.compile(r"(?:Add|Create|Store|Use|Update|Remove|Replace|Move|Make|Look|Check|Detect|Show|Keep|Pass) ")
"""In a list, an order is an option or a step of a plan, and may never have been carried out."""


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
    said = sorted(sentences_of(match, passages), key=lambda each: -each.bearing)
    top = said[0].bearing if said else 0
    weighed = (_quote(match, each, top, edited_at_ms) for each in said[:_WEIGHED] if each.bearing >= least)
    sources = dict(each for each in weighed if each)
    chosen: list[Quote] = []
    covered = [frozenset(telling_terms(known))]
    for quote in sorted(sources, key=lambda each: (-each.score, each.order)):
        if len(chosen) == most or (chosen and quote.score < chosen[0].score / 2):
            break
        only_echoes = quote.terms <= set(match.cues.terms)
        if only_echoes or _adds_nothing(quote, covered):
            continue
        if any(is_source_of(sources[quote], fact) for fact in retired):
            continue
        if may_inject(match.store.memories, sources[quote].passage):
            chosen.append(quote)
            covered.append(quote.terms)
    return sorted(chosen, key=lambda each: each.order)


def _quote(
    match: PromptMatch, said: RatedSentence, top: float, edited_at_ms: int
) -> tuple[Quote, RatedSentence] | None:
    """Return a sentence as it can stand alone, unless it is narration, a question or a fragment."""
    sentence, cues = said.sentence, match.cues
    whole = with_list(sentence)
    # The user's words are mostly requests and pasted logs. They count where the prompt asks what was said.
    is_asked = cues.is_question or cues.recalls
    if FRAGMENT.search(whole) or (said.is_users and (not is_asked or is_request_or_log(whole))):
        return None
    is_step = said.turn is not None and len(said.turn.text) <= PASSING_CHARS and _NEXT_STEP.match(whole)
    if _GOING_ON.match(whole) or (not is_asked and (is_step or (sentence.is_item and _PROPOSAL.match(whole)))):
        return None
    found = as_conclusion(sentence)
    if found and found.score >= (_REPORT if said.is_in_passing else _STANDS_ALONE) and _is_clause(said):
        text, worth = found.text, found.score
    elif is_asked and _is_plain_answer(said):
        text, worth = as_answer(sentence), 0.0
    else:
        return None
    score = said.bearing / (top or 1) + (0.3 if is_asked else 0.8) * worth + 0.1 * min(2, len(_NAME.findall(text)))
    score += 0.3 if _ASKS_WHY.search(cues.text) and cues.is_question and _REASON.search(text) else 0
    score -= 0.2 if said.is_users or sentence.list_start or sentence.is_item else 0
    if said.turn and said.turn.said_at_ms < edited_at_ms and not outlasts_changes(text):
        return said.quoted(text, score * _OVERTAKEN, "{} (Before later edits.)"), said
    return said.quoted(text, score), said


def _is_clause(said: RatedSentence) -> bool:
    """Say whether it makes sense outside its list. "Used by the parser" needs the line above it."""
    text = said.sentence.text
    return not said.sentence.is_item or not (
        _NO_SUBJECT.match(text) or len(text.split()) < _ITEM_WORDS * text.isascii()
    )


def _is_plain_answer(said: RatedSentence) -> bool:
    """Say whether it answers the question, though it is too terse for a conclusion or is an instruction."""
    return may_answer(said) and not said.is_in_passing and (said.is_reply or said.bearing >= _ANSWERS)


def _adds_nothing(quote: Quote, covered: Collection[frozenset[str]]) -> bool:
    return any(len(quote.terms & each) > _SAME * len(quote.terms) for each in covered)
