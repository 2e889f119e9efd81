"""Picks from an agent's closing reply what it did or concluded, and what it left to do. The cues are English."""

import re
from typing import NamedTuple

from betterdb.text.sentences import Sentence, as_sentence, sentences_in
from betterdb.text.terms import terms

LONGEST = 260
_DONE = (
    r"added|fixed|removed|implemented|created|updated|changed|renamed|moved|replaced|refactored|extracted|merged|wrote"
    r"|rewrote|rewritten|built|deleted|dropped|switched|migrated|converted|consolidated|simplified|reverted|restored"
    r"|resolved|addressed|introduced|made|split|unified|wired|documented|configured|enabled|disabled|bumped|upgraded"
    r"|corrected|improved|reworked|ported|applied|rebased|squashed|opened|drafted|set up|cleaned up|reviewed"
)
_REPORT = re.compile(
    rf"(?i)^(?:(?:i|we)(?:['’]ve| have)? (?:\w+ly |also |now )?)?(?:{_DONE})\b(?! ?:)"
    rf"|\b(?:is|are|was|were|has been|have been) (?:now |all |fully )?(?:{_DONE})\b|\bi(?:['’]ve)? (?:{_DONE})\b"
)
_STATE = re.compile(
    r"(?i)(?<=[\w`)] )(?:now|no longer) (?!i\b|let\b|that\b|the\b)\w|\b(?:is|are) (?:complete|done|ready)\b"
)
_FINDING = re.compile(
    r"(?i)\b(?:root cause|the (?:\w+ )?(?:cause|issue|problem|bug|culprit|reason|fix|answer)(?: is| was|:)|caused by"
    r"|turn(?:s|ed) out|verdict|conclusion|bottom line|i recommend|my recommendation|not (?:a|an) (?:bug|issue))"
)
_CLOSING_HEADING = re.compile(r"(?i)summary|verdict|conclusion|result|cause|fix|change|answer|recommend|tl;?dr")
_NARRATION = re.compile(
    r"(?i)^(?:(?:ok(?:ay)?|now|next|first|so|then|good|great|perfect|and|but),? )*(?:let me|let's|i['’]ll|i will"
    r"|i need to"
    r"|i['’]m (?:going|now)|i (?:can )?(?:now )?(?:see|understand|have (?:a|the|all|every|enough))|looking at|here['’]s"
    r"|here (?:is|are|it)|below|you['’]re (?:\w+ )?(?:right|welcome|correct)|(?:good|great|excellent|nice) \w+\b|sorry"
    r"|i apologi|thanks|if you|feel free|you can|to (?:test|verify|use|try)|note\b|see\b|run\b|try\b|please)"
    r"|\blet me\b|\bhere['’]s (?:a|the|what|my|how)\b|\bas follows\b|\bthe following\b"
)
_OPENER = re.compile(
    r"(?i)^(?:(?:done|fixed|perfect|great|excellent|all (?:done|set|green)|ok(?:ay)?|sure|good (?:catch|call|point"
    r"|idea)"
    r"|you['’]re (?:\w+ )?right|all tests pass|found it|in short|summary|also|additionally)\s?[,:—–-]+\s+(?:and )?)+"
)
_LEANS = re.compile(
    r"(?i)^(?:it|its|this(?! (?:branch|pr|commit)\b)|that|these|those|they|both|so|but|and|however|then|same|the same"
    r"|which|otherwise)\b"
)
_ROUTINE = frozenset(
    terms(
        """all tests test pass passing passed lint linter linting clean build builds succeed successfully done complete
        completed fixed fix fixes issue issues problem bug change changes made summary implementation implemented now
        everything work works working verified ready updated update file files code check checks errors green committed
        commit pushed push branch found applied resolved addressed added new correctly expected good looks"""
    )
)
_LEFT_HEADING = re.compile(
    r"(?i)^(?:to-? ?do|next steps?|open (?:threads?|items?|questions?)|follow-?ups?|still (?:open|to do)"
    r"|remaining(?: work| tasks| items)?"
    r"|not (?:yet )?done|left to do|what['’]s (?:left|next))\b"
)
_LEFT = re.compile(
    r"(?i)\b(?:still (?:needs?|have to|has to|open|to be|pending|missing|fails?|failing)|not (?:yet )?(?:pushed"
    r"|committed|tested|implemented|done)"
    r"|(?:have|has|did)(?:n['’]t| not) (?:yet )?(?:been )?(?:push|commit|test|implement|run)\w*|remains? (?:open"
    r"|to be)|left (?:for|as) (?:later|a follow)"
    r"|(?:i|we)['’]ll need to|next step is|nothing (?:is |was )?(?:pushed|committed))"
)
_NOTED = re.compile(rf"{_LEFT_HEADING.pattern}: (\S.{{8,}})|((?:we|i) still (?:need|have) to .{{8,}})")
_NOTHING = re.compile(r"(?i)none\b|nothing\b|n/a")
_CHORE = re.compile(r"(?i)\b(?:commit|push|(?:open|create) (?:a|the) (?:pr|pull request))\b")
_CHORE_LEFT = re.compile(
    r"(?i)(?:\bnot|n['’]t|\bnothing)(?: \w+){0,2} (?:pushed|committed|push|commit)\b|\bun(?:committed|pushed)"
    r"|^(?:commit|push)\b.{0,25}$"
)
_ASKING = frozenset(terms("want like would shall let know say word proceed go ahead prefer approach option implement"))
_STILL_TO_DO = frozenset(terms("still need needs todo next step also yet"))
_UNDOING = re.compile(
    r"(?i)\b(?:revert|remov|delet|dropp?|undid|undo|roll(?:ed)? back|no longer|instead of|replac|renam)\w*"
)
_UNSURE = re.compile(
    r"(?i)n['’]t\b|\b(?:not|no|never|still|yet|will|would|should|could|if|todo|wip|partly|partial\w*|start\w*|began"
    r"|plan\w*"
    r"|draft\w*|prepar\w+|review\w*|fail\w*|except|but|later|tried|attempt\w*)\b"
)
_EMPTY_COMMIT = re.compile(r"(?i)(?:fixup|squash|amend)!|merge (?:branch|remote|pull)|wip\b|initial commit")
_OFFER = re.compile(
    r"(?i)^(?:(?:would|do) you (?:like|want)|want me|should (?:i|we)|shall (?:i|we)|which\b|say the word"
    r"|let me know (?:which|whether|if you (?:want|would like|['’]d like)))"
)
_EMPTY_OFFER = re.compile(
    r"(?i)\b(?:anything|something) else|any (?:other|further|questions|changes|adjustments)|\b(?:these|this|that|them"
    r"|it)\W*$"
)


class Conclusion(NamedTuple):
    text: str
    place: int
    score: float
    """About 1 for a clear report of what was done, and near 0 for a sentence that merely stands in the reply."""


def conclusions_in(reply: str, request: str, title: str) -> list[Conclusion]:
    """Return the sentences that could stand for the reply, the best first. `request` is what it answers."""
    asked = set(terms(request[:2_000])) - _ROUTINE
    subject = set(terms(title)) - _ROUTINE
    found: list[Conclusion] = []
    for place, sentence in enumerate(sentences_in(reply)):
        text = _OPENER.sub("", sentence.text)
        words = set(terms(text)) - _ROUTINE
        if len(words) < 3 or len(text) > LONGEST or text.endswith(("?", "？")) or _NARRATION.search(text):
            continue
        if _OFFER.match(text) or _LEFT_HEADING.match(sentence.heading):
            continue
        score = _worth(sentence, text) + 0.05 * min(len(words), 8) + 0.1 * min(len(words & asked), 3)
        score += 0.06 * min(len(words & subject), 3)
        score += 0.45 / (1 + len(found)) - 0.03 * min(len(found), 10)
        found.append(
            Conclusion(as_sentence(text[0].upper() + text[1:] if text != sentence.text else text), place, score / 1.5)
        )
    return sorted(found, key=lambda each: -each.score)


def undoes(later: str, earlier: str) -> bool:
    """Say whether a later sentence takes back what an earlier one reported."""
    if not _UNDOING.search(later) or _UNDOING.search(earlier):
        return False
    ours, theirs = (set(terms(_UNDOING.sub("", text))) - _ROUTINE for text in (later, earlier))
    return len(ours & theirs) >= max(2, 0.4 * min(len(ours), len(theirs)))


def finishes(report: str, thread: str) -> bool:
    """Say whether a commit's subject, or a report of work done, is plainly about all that a thread asks for."""
    wanted = set(terms(thread)) - _ASKING - _STILL_TO_DO
    if len(wanted) < 2 or _UNSURE.search(report) or bool(_UNDOING.search(report)) != bool(_UNDOING.search(thread)):
        return False
    said = set(terms(report))
    return wanted <= said and (len(wanted) > 2 or len(said) <= 4)


def reports_work(sentence: str) -> bool:
    return _REPORT.search(sentence) is not None


def commit_as_sentence(subject: str) -> str:
    """Return a commit's subject for a card's outcome, or nothing if it says nothing by itself."""
    return "" if _EMPTY_COMMIT.match(subject) or len(set(terms(subject))) < 2 else subject.rstrip(".")


def is_lasting(left: str) -> bool:
    """Say whether something that is left deserves an open thread. A commit or a push is soon made by hand."""
    if left.endswith(("?", "？")) or _OFFER.match(left):
        return not _CHORE.search(left) and len(set(terms(left)) - _ROUTINE - _ASKING) >= 3
    return not _CHORE_LEFT.search(left)


def noted_as_left(text: str) -> list[str]:
    """Return what a prompt or a reply expressly lists as left to do."""
    found = []
    for each in sentences_in(text):
        if each.is_item and _LEFT_HEADING.fullmatch(each.heading):
            found.append(each.text)
        elif (noted := _NOTED.match(each.text)) and not each.has_list:
            found.append(noted[1] or noted[2])
    return [each for each in found if not each.endswith(":") and not _NOTHING.match(each)]


def left_to_do(reply: str) -> list[str]:
    """Return what a reply says is unfinished, and the question or offer that it ends with."""
    sentences = sentences_in(reply)
    left = noted_as_left(reply)
    left += (each.text for each in sentences if _LEFT.search(each.text) and not _NOTED.match(each.text))
    left += (each.text for each in sentences[-2:] if _OFFER.match(each.text) and not _EMPTY_OFFER.search(each.text))
    return [text for text in dict.fromkeys(left) if len(text) <= LONGEST and not text.endswith(":")]


def _worth(sentence: Sentence, text: str) -> float:
    """Score what sort of sentence it is: a report, a finding, or one that needs its surroundings."""
    cue = max(0.55 * bool(_REPORT.search(text)), 0.5 * bool(_FINDING.search(text)), 0.45 * bool(_STATE.search(text)))
    if _CLOSING_HEADING.search(sentence.heading):
        cue += 0.15
    penalties = ((_LEANS.match(text), 0.35), (text.endswith(":"), 0.35), (sentence.is_item, 0.2))
    return cue - sum(penalty for applies, penalty in penalties if applies)
