"""Picks from an agent's closing reply what it did or concluded."""

import re
from typing import NamedTuple

from betterdb.text.reply_cues import (
    FINDING,
    LEFT,
    LEFT_HEADING,
    NOTED,
    OFFER,
    PAST,
    REPORT,
    ROUTINE,
    STATE,
    UNDOING,
    VERDICT,
)
from betterdb.text.sentences import Sentence, as_sentence, sentences_in
from betterdb.text.terms import terms

LONGEST = 280
_OPENING = 2
"""So many sentences at the start of a reply count with no cue, as all do in another language."""
_WHOLE_WORDS = 12
_CLEAR = 0.45
_TELLING_TERMS = 3
_CLOSING_HEADING = re.compile(
    r"(?i)(?:summary|verdict|conclusions?|cause|answer|assessment|recommendation|tl;?dr|bottom line|^(?:the )?(?:bug"
    r"|fix|problem|solution))$"
)
_NARRATION = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|now|next|first|so|then|good|great|perfect|and|but),? )*(?:let me|let's|i['’]ll|i will"
    r"|i need to|i['’]m (?:going|now)|i (?:can )?(?:now )?(?:see|understand|have (?:a|the|all|every|enough))"
    r"|looking at|here['’]s|here (?:is|are|it)|below|you['’]re (?:\w+ )?(?:right|welcome|correct)|(?:good|great"
    r"|excellent|nice) \w+\b|sorry|i apologi|thanks|if you|feel free|you can|to (?:test|verify|use|try)|note\b|see\b"
    r"|run\b|try\b|please)|\blet me\b|\bhere['’]s (?:a|the|what|my|how)\b|\bas follows\b|\bthe following\b"
    r"|\b(?:so|and|now|then|next) i['’]ll\b|^(?:delegating|dispatching|launching|spawning)\b"
)
_OPENER = re.compile(
    r"(?i)^(?:(?:done|perfect|great|excellent|all (?:done|set|green)|ok(?:ay)?|sure|good (?:catch|call|point|idea)"
    r"|you['’]re (?:\w+ )?right|all tests pass|found it|(?:looking at|based on) [^,.]{1,50}|after|in short|summary"
    r"|also|additionally)\s?[,:—–-]+\s+(?:and )?)+"
)
_LEANS = re.compile(
    r"(?i)^(?:it|its|this(?! (?:branch|pr|commit)\b)|that|these|those|they|both|so|but|and|however|then|same|the same"
    r"|which|otherwise|meanwhile|at that point|there['’]s also|the (?:other|remaining|rest)|all (?:\d+|three|four))\b"
    r"|\b(?:them|above|option \w)\b|^(?:i )?\w+ it\b|^fixed by\b|^fixed (?:in|—)"
    r"|\b(?:these|two|the following) (?:changes|files|fixes)\b"
)
_PASSING = re.compile(
    r"(?i)\b(?:currently|right now|at the moment|for now|so far|still (?:out|running)|waiting (?:on|for)"
    r"|started(?=\.)|in the background|no (?:code|changes?|files?) (?:\w+ )?(?:written|made|changed))\b|^(?:based on"
    r"|(?:i|we) can\b|the user\b|you (?:may|might|should)|before:|usage:|example)"
)
_POINTS_AHEAD = re.compile(
    r"(?i)\b(?:because|with|to|is|are|was|were|by|that|either|includes?|including|shows?|describes?|explains?"
    r"|documents?"
    r"|tracks?|creates?|see|has|have|now|like|as|these \w+|reads?|be)\W*$"
)
_LABELLED = re.compile(r"(?i)(?:`[^`]+`|[\w./-]+\.\w{1,4})(?: ?\(.*?\))?(?::| [-—–→] )|(?:new files?|finding|note):")
_IDENTIFIER = re.compile(r"\S*(?:[a-z][A-Z]|\w[_/.]\w)\S*")
_SUPPOSES = re.compile(r"(?i)\b(?:if|we can|could|would|should|might|will)\b|^(?:scenario|spec|out of scope):")
_CODE = re.compile(r"`[^`]*`")
_FOLDERS = re.compile(r"(?<=[`\s(])(?:[\w-]+/){2,}(?=[\w-]+\.\w{1,4}\b)")
_PLACE_IN_FILE = re.compile(
    r" \((?:at )?lines? [\d, –-]+\)|(?<=\.[a-z]{2}):\d+(?:-\d+)?(?=`)| \(`[\w./-]+(?::[\d-]+)?\.\w+(?::[\d-]+)?`\)"
)
_CLAUSE_END = re.compile(r"(?<=.{50})(?: [—–] |; |: |, (?=which |so |with |plus ))")
_HOUSEKEEPING = frozenset(
    terms("test assertion mock lint linter comment import formatting gofmt typo redundant unused")
)
_EMPTY_COMMIT = re.compile(r"(?i)(?:fixup|squash|amend)!|merge (?:branch|remote|pull)|wip\b|initial commit")


class Conclusion(NamedTuple):
    text: str
    place: int
    score: float
    """About 1 for a clear report of what was done, and near 0 for a sentence that merely stands in the reply."""


def conclusions_in(reply: str, request: str, title: str) -> list[Conclusion]:
    """Return the sentences that could stand for the reply, the best first. `request` is what it answers."""
    asked, subject = (set(terms(text[:2_000])) for text in (request, title))
    found: list[Conclusion] = []
    routine: list[Conclusion] = []
    has_headline, heading = False, ""
    for place, sentence in enumerate(sentences_in(reply, headings=True)):
        text = _standalone(sentence)
        if not text or (sentence.is_item and LEFT_HEADING.match(sentence.heading)):
            continue
        opens_section, heading = sentence.heading != heading, sentence.heading
        cue = _cue(text, sentence.heading if opens_section else "")
        if (not cue and len(found) >= _OPENING) or (sentence.is_heading and not REPORT.match(text)):
            continue
        all_words = set(terms(text))
        words = all_words - ROUTINE
        worth = cue - _penalty(sentence, text)
        # The parts of a long identifier would pass for a sentence rich in words.
        score = worth + 0.05 * min(len(set(terms(_IDENTIFIER.sub("", text))) - ROUTINE), 8)
        score += 0.07 * min(len(words & asked), 3) + 0.08 * min(len(words & subject), 3)
        score += 0.4 / (1 + len(found)) - 0.03 * min(len(found), 8)
        if (all_words & _HOUSEKEEPING) - subject:
            score -= 0.15 if all_words & _HOUSEKEEPING & asked else 0.3
        elif worth >= _CLEAR and len(words) >= _TELLING_TERMS and not has_headline:
            score, has_headline = score + 0.25, True  # a reply says the main thing first, and then the details
        if len(words) >= _TELLING_TERMS or (words and VERDICT.search(text)):
            found.append(Conclusion(as_sentence(text), place, score / 1.5))
        elif (
            len(all_words) >= _TELLING_TERMS and not routine
        ):  # such as "All tests pass", which serves if nothing else does
            routine.append(Conclusion(as_sentence(text), place, 0.05))
    return sorted(found, key=lambda each: -each.score) or routine


def undoes(later: str, earlier: str) -> bool:
    """Say whether a later sentence takes back what an earlier one reported."""
    if not UNDOING.search(later) or UNDOING.search(earlier):
        return False
    ours, theirs = (set(terms(UNDOING.sub("", text))) - ROUTINE for text in (later.partition(": ")[0], earlier))
    return len(ours & theirs) >= max(2, 0.5 * min(len(ours), len(theirs)))


def outlasts_changes(sentence: str) -> bool:
    """Say whether it tells of the past. One that says how things stand may be untrue once files have changed."""
    return any(cue.search(sentence) for cue in (REPORT, STATE, FINDING, VERDICT, PAST)) or not sentence[:1].isascii()


def reports_work(sentence: str) -> bool:
    return REPORT.search(sentence) is not None


def commit_as_sentence(subject: str) -> str:
    """Return a commit's subject for a card's outcome, or nothing if it says nothing by itself."""
    return "" if _EMPTY_COMMIT.match(subject) or len(set(terms(subject))) < 2 else subject.rstrip(".")


def _standalone(sentence: Sentence) -> str:
    """Return a sentence as it can stand on a card, or nothing if it is a question, narration or a fragment."""
    text = _OPENER.sub("", sentence.text)
    if text != sentence.text and text.partition(" ")[0].isalpha():
        text = text[:1].upper() + text[1:]
    text = _PLACE_IN_FILE.sub("", _FOLDERS.sub("", text))
    if text.endswith((":", "：")):
        is_whole = len(set(terms(text)) - ROUTINE) >= _TELLING_TERMS and not _POINTS_AHEAD.search(text)
        if not (is_whole and (REPORT.search(text) or (outlasts_changes(text) and len(text.split()) >= _WHOLE_WORDS))):
            text = (
                f"{text} {_PLACE_IN_FILE.sub('', _FOLDERS.sub('', sentence.list_start))}" if sentence.list_start else ""
            )
    if len(text) > LONGEST:  # its first clause may do
        text = _CLAUSE_END.split(text)[0]
    is_unfit = (
        len(text) > LONGEST or text.endswith(("?", "？")) or text.count("(") != text.count(")") or text.count("`") % 2
    )
    return "" if is_unfit or any(cue.search(text) for cue in (_NARRATION, _PASSING, OFFER, NOTED)) else text


def _cue(text: str, heading: str) -> float:
    """Score the signs that a sentence is a report or a finding. `heading` is that of a section which it opens."""
    cues = ((REPORT, 0.55), (FINDING, 0.5), (VERDICT, 0.55), (STATE, 0.55))
    worth = max((worth for cue, worth in cues if cue.search(text)), default=0.0)
    return max(worth + 0.1, 0.45) if _CLOSING_HEADING.search(heading) else worth


def _penalty(sentence: Sentence, text: str) -> float:
    """Score the signs that a sentence is a detail, or needs its surroundings."""
    prose = _CODE.sub("", text)
    penalties = (
        (_LEANS.search(text), 0.35),
        (_LABELLED.match(text), 0.3),
        (_SUPPOSES.search(text), 0.3),
        (LEFT.search(text), 0.3),
        (sentence.is_item, 0.25),
        (sentence.is_heading, 0.1),
        (len(prose) < 0.55 * len(text), 0.2),
        (len(prose.split()) < 4 and prose.isascii(), 0.25),
    )
    return sum(penalty for applies, penalty in penalties if applies)
