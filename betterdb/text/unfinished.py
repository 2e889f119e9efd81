"""Finds what a reply leaves to do, and tells when later work has done it."""

import re

from betterdb.text.conclusions import LONGEST
from betterdb.text.reply_cues import (
    LEFT,
    LEFT_HEADING,
    NOTED,
    OFFER,
    ROUTINE,
    UNDOING,
)
from betterdb.text.sentences import sentences_in
from betterdb.text.terms import terms

_BRIEF_CHARS = 400
_ABOUT_TO = re.compile(r"(?i)(?:(?:now|first|next),? )?let me (?!know)|(?:now|first),? i(?:['’]ll| will) ")
_ASIDE = re.compile(r"\(([^()]+)\)")
_NOTHING = re.compile(r"(?i)none\b|nothing\b|n/a")
_CHORE = re.compile(r"(?i)\b(?:commit|push|(?:open|create) (?:a|the) (?:pr|pull request))\b")
_CHORE_LEFT = re.compile(
    r"(?i)(?:\bnot|n['’]t|\bnothing)(?: \w+){0,2} (?:pushed|committed|push|commit)\b|\bun(?:committed|pushed)"
    r"|^(?:commit|push)\b.{0,25}$"
)
_ASKING = frozenset(terms("want like would shall let know say word proceed go ahead prefer approach option implement"))
_STILL_TO_DO = frozenset(terms("still need needs todo next step also yet"))
_UNSURE = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|still|yet|will|would|should|could|if|todo|wip|partly|partial\w*|start\w*|began"
    r"|plan\w*|draft\w*|prepar\w+|review\w*|fail\w*|except|but|later|tried|attempt\w*)\b"
)
_EMPTY_OFFER = re.compile(
    r"(?i)\b(?:anything|something) else|any (?:other|further|questions|changes|adjustments)|\b(?:these|this|that|them"
    r"|it)\W*$"
)


def left_to_do(reply: str) -> list[str]:
    """Return what a reply says is unfinished, and the question or offer that it ends with."""
    sentences = sentences_in(reply)
    left = noted_as_left(reply)
    left += (_part_left(each.text) for each in sentences if LEFT.search(each.text) and not NOTED.match(each.text))
    asking = [each.text for each in sentences[-2:] if OFFER.match(each.text)]
    asking += (each.text for each in sentences[-1:] if each.text.endswith(("?", "？", "؟")) and not each.is_item)
    left += (text for text in asking if not _EMPTY_OFFER.search(text) and len(set(terms(text))) >= 3)
    return [text for text in dict.fromkeys(left) if len(text) <= LONGEST and not text.endswith(":")]


def breaks_off(reply: str) -> bool:
    """Say whether a reply ends by announcing what the agent is about to do."""
    return len(reply) < _BRIEF_CHARS and any(_ABOUT_TO.match(each.text) for each in sentences_in(reply)[-1:])


def noted_as_left(text: str) -> list[str]:
    """Return what a prompt or a reply expressly lists as left to do."""
    found = []
    for each in sentences_in(text):
        if each.is_item and LEFT_HEADING.fullmatch(each.heading):
            found.append(each.text)
        elif noted := NOTED.match(each.text):
            found.append(noted[1] or noted[2])
    return [each for each in found if not each.endswith(":") and not _NOTHING.match(each)]


def is_lasting(left: str) -> bool:
    """Say whether something that is left deserves an open thread. A commit or a push is soon made by hand."""
    if left.endswith(("?", "？")) or OFFER.match(left):
        return not _CHORE.search(left) and len(set(terms(left)) - ROUTINE - _ASKING) >= 3
    return not _CHORE_LEFT.search(left)


def finishes(report: str, thread: str) -> bool:
    """Say whether a commit's subject, or a report of work done, is plainly about all that a thread asks for."""
    wanted = set(terms(thread)) - _ASKING - _STILL_TO_DO
    if len(wanted) < 2 or _UNSURE.search(report) or bool(UNDOING.search(report)) != bool(UNDOING.search(thread)):
        return False
    said = set(terms(report))
    return wanted <= said and (len(wanted) > 2 or len(said) <= 4)


def _part_left(sentence: str) -> str:
    """Return the aside that says what is left, if a report has one, as in "Committed it (not pushed)"."""
    asides = (each[1] for each in _ASIDE.finditer(sentence) if LEFT.match(each[1]))
    return next((each[0].upper() + each[1:] for each in asides), sentence)
