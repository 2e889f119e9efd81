"""Picks from an agent's closing reply what it did or concluded, and what it left to do. The cues are English."""

import re
from typing import NamedTuple

from betterdb.text.sentences import Sentence, as_sentence, sentences_in
from betterdb.text.terms import terms

LONGEST = 280
_WHOLE_WORDS = 12
_CLEAR = 0.45
_TELLING_TERMS = 3
_DONE = (
    r"added|fixed|removed|implemented|created|updated|changed|renamed|moved|replaced|refactored|extracted|merged|wrote"
    r"|rewrote|rewritten|built|deleted|dropped|switched|migrated|converted|consolidated|simplified|reverted|restored"
    r"|resolved|addressed|introduced|made|split|unified|wired|documented|configured|enabled|disabled|bumped|upgraded"
    r"|corrected|improved|reworked|ported|applied|rebased|squashed|opened|drafted|set up|cleaned up|reviewed|posted"
    r"|written|filed|committed|amended|published"
)
_REPORT = re.compile(
    rf"(?i)^(?:(?:i|we)(?:['’]ve| have)? (?:\w+ly |also |now )?)?(?:{_DONE})\b(?! ?:)"
    rf"|\b(?:is|are|was|were|has been|have been) (?:now |all |\w+ly )?(?:{_DONE})\b|\bi(?:['’]ve)? (?:{_DONE})\b"
)
_STATE = re.compile(
    r"(?i)(?<=[\w`)] )(?:now|no longer) (?!i\b|let\b|that\b|the\b)\w|\b(?:is|are) (?:now )?(?:complete|done|ready"
    r"|live)\b"
)
_FINDING = re.compile(
    r"(?i)\b(?:root cause|the (?:\w+ )?(?:cause|issue|problem|bug|culprit|reason|fix|answer)(?: is| was|:)|caused by"
    r"|(?:review|i|agents?|reviewers?) (?:\w+ )?(?:found|recommends?)|ready to merge|no (?:\w+ )?(?:issues|bugs"
    r"|blockers)|traces? to|what was wrong|turn(?:s|ed) out|verdict|conclusion|bottom line|i recommend"
    r"|my recommendation|not (?:a|an) (?:bug|issue))"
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
    r"(?i)^(?:(?:done|perfect|great|excellent|all (?:done|set|green)|ok(?:ay)?|sure|good (?:catch|call|point"
    r"|idea)"
    r"|you['’]re (?:\w+ )?right|all tests pass|found it|in short|summary|also|additionally)\s?[,:—–-]+\s+(?:and )?)+"
)
_LEANS = re.compile(
    r"(?i)^(?:it|its|this(?! (?:branch|pr|commit)\b)|that|these|those|they|both|so|but|and|however|then|same|the same"
    r"|which|otherwise|now|there['’]s also|the (?:other|remaining|rest)|all (?:\d+|three|four))\b|\b(?:them|above"
    r"|option \w)\b|^(?:i )?\w+ (?:it|by)\b|^fixed (?:in|—)|\b(?:these|two|the following) (?:changes|files|fixes)\b"
)
_PASSING = re.compile(
    r"(?i)\b(?:currently|right now|at the moment|for now|so far|still (?:out|running)|waiting (?:on|for)|started\."
    r"|in the background|no (?:code|changes?|files?) (?:\w+ )?(?:written|made|changed))\b|^(?:based on|i can\b"
    r"|you (?:may|might|should)|before:|usage:|example)"
)
_PAST = re.compile(r"(?i)\b(?:was|were|had|did)(?:n['’]t)?\b")
_POINTS_AHEAD = re.compile(
    r"(?i)\b(?:with|to|is|are|was|were|by|that|either|includes?|including|shows?|describes?|explains?|documents?"
    r"|tracks?|creates?|see|has|have|now|like|as|these \w+|(?:two|three|four|\d+) (?:\w+ )?\w+s)\W*$"
)
_LABELLED = re.compile(
    r"(?i)(?:`[^`]+`|[\w./-]+\.\w{1,4})(?: ?\(.*?\))?(?::| [-—–→] )|(?:after|problem|new files?|finding|note):"
)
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
    r"(?i)\b(?:revert|remov|delet|dropp?|undid|undo|roll(?:ed)? back|no longer|instead of|replac|renam|moved"
    r"|switched)\w*"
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
    asked, subject = (set(terms(text[:2_000])) for text in (request, title))
    found: list[Conclusion] = []
    has_headline = False
    for place, sentence in enumerate(sentences_in(reply)):
        text = _standalone(sentence)
        if not text or _LEFT_HEADING.match(sentence.heading):
            continue
        all_words = set(terms(text))
        words = all_words - _ROUTINE
        worth = _worth(sentence, text)
        # The parts of a long identifier would pass for a sentence rich in words.
        score = worth + 0.05 * min(len(set(terms(_IDENTIFIER.sub("", text))) - _ROUTINE), 8)
        score += 0.07 * min(len(words & asked), 3) + 0.08 * min(len(words & subject), 3)
        score += 0.4 / (1 + len(found)) - 0.03 * min(len(found), 8)
        if (all_words & _HOUSEKEEPING) - subject:
            score -= 0.15 if all_words & _HOUSEKEEPING & asked else 0.3
        elif worth >= _CLEAR and len(words) >= _TELLING_TERMS and not has_headline:
            score, has_headline = score + 0.25, True  # a reply says the main thing first, and then the details
        if len(words) >= _TELLING_TERMS:
            found.append(Conclusion(as_sentence(text), place, score / 1.5))
        elif len(all_words) >= _TELLING_TERMS:  # such as "All tests pass", which serves if nothing else does
            found.append(Conclusion(as_sentence(text), place, 0.05))
    return sorted(found, key=lambda each: -each.score)


def undoes(later: str, earlier: str) -> bool:
    """Say whether a later sentence takes back what an earlier one reported."""
    if not _UNDOING.search(later) or _UNDOING.search(earlier):
        return False
    ours, theirs = (set(terms(_UNDOING.sub("", text))) - _ROUTINE for text in (later.partition(": ")[0], earlier))
    return len(ours & theirs) >= max(2, 0.5 * min(len(ours), len(theirs)))


def outlasts_changes(sentence: str) -> bool:
    """Say whether it tells of the past. One that says how things stand may be untrue once files have changed."""
    return any(cue.search(sentence) for cue in (_REPORT, _STATE, _FINDING, _PAST)) or not sentence[:1].isascii()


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
        elif noted := _NOTED.match(each.text):
            found.append(noted[1] or noted[2])
    return [each for each in found if not each.endswith(":") and not _NOTHING.match(each)]


def left_to_do(reply: str) -> list[str]:
    """Return what a reply says is unfinished, and the question or offer that it ends with."""
    sentences = sentences_in(reply)
    left = noted_as_left(reply)
    left += (each.text for each in sentences if _LEFT.search(each.text) and not _NOTED.match(each.text))
    asking = [each.text for each in sentences[-2:] if _OFFER.match(each.text)]
    asking += (each.text for each in sentences[-1:] if each.text.endswith(("?", "？", "؟")) and not each.is_item)
    left += (text for text in asking if not _EMPTY_OFFER.search(text) and len(set(terms(text))) >= 2)
    return [text for text in dict.fromkeys(left) if len(text) <= LONGEST and not text.endswith(":")]


def _standalone(sentence: Sentence) -> str:
    """Return a sentence as it can stand on a card, or nothing if it is a question, narration or a fragment."""
    text = _OPENER.sub("", sentence.text)
    if text != sentence.text and text.partition(" ")[0].isalpha():
        text = text[:1].upper() + text[1:]
    text = _PLACE_IN_FILE.sub("", _FOLDERS.sub("", text))
    if text.endswith((":", "：")):
        is_whole = len(set(terms(text)) - _ROUTINE) >= _TELLING_TERMS and not _POINTS_AHEAD.search(text)
        if not (is_whole and (_REPORT.search(text) or (outlasts_changes(text) and len(text.split()) >= _WHOLE_WORDS))):
            text = (
                f"{text} {_PLACE_IN_FILE.sub('', _FOLDERS.sub('', sentence.list_start))}" if sentence.list_start else ""
            )
    if len(text) > LONGEST:  # its first clause may do
        text = _CLAUSE_END.split(text)[0]
    is_unfit = (
        len(text) > LONGEST or text.endswith(("?", "？")) or text.count("(") != text.count(")") or text.count("`") % 2
    )
    return "" if is_unfit or any(cue.search(text) for cue in (_NARRATION, _PASSING, _OFFER, _NOTED)) else text


def _worth(sentence: Sentence, text: str) -> float:
    """Score what sort of sentence it is: a report, a finding, or one that needs its surroundings."""
    cues = ((_REPORT, 0.55), (_FINDING, 0.5), (_STATE, 0.55))
    worth = max((worth for cue, worth in cues if cue.search(text)), default=0.0)
    if _CLOSING_HEADING.search(sentence.heading):
        worth += 0.1
    prose = _CODE.sub("", text)
    penalties = (
        (_LEANS.search(text), 0.4),
        (_LABELLED.match(text), 0.3),
        (_SUPPOSES.search(text), 0.3),
        (_LEFT.search(text), 0.3),
        (sentence.is_item, 0.25),
        (len(prose) < 0.55 * len(text), 0.2),
        (len(prose.split()) < 4 and prose.isascii(), 0.25),
    )
    return worth - sum(penalty for applies, penalty in penalties if applies)
