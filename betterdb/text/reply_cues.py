"""The English words by which an agent says what it did, what it found and what it leaves."""

import re

from betterdb.text.terms import terms

_DONE = (
    r"added|fixed|removed|implemented|created|updated|changed|renamed|moved|replaced|refactored|extracted|merged"
    r"|wrote|rewrote|rewritten|built|deleted|dropped|switched|migrated|converted|consolidated|simplified|reverted"
    r"|restored|resolved|addressed|introduced|made|split|unified|wired|documented|configured|enabled|disabled|bumped"
    r"|upgraded|corrected|improved|reworked|ported|applied|rebased|squashed|opened|drafted|set up|cleaned up|reviewed"
    r"|posted|written|filed|committed|amended|published"
)
REPORT = re.compile(
    rf"(?i)^(?:(?:i|we)(?:['’]ve| have)? (?:\w+ly |also |now )?)?(?:{_DONE})\b"
    rf"|\b(?:is|are|was|were|has been|have been) (?:now |all |\w+ly )?(?:{_DONE})\b|\bi(?:['’]ve)? (?:{_DONE})\b"
)
STATE = re.compile(
    r"(?i)(?<=[\w`)] )(?:now|no longer) (?!i\b|let\b|that\b|the\b)\w|\b(?:is|are) (?:now )?(?:complete|done|ready"
    r"|live)\b|^now (?!(?:i|we|that|it)\b)\w"
)
FINDING = re.compile(
    r"(?i)\b(?:root cause|the (?:\w+ )?(?:cause|issue|problem|bug|culprit|reason|fix|answer)(?: is| was|:)|caused by"
    r"|(?:review|i|agents?|reviewers?) (?:\w+ )?(?:found|recommends?)|traces? to|what was wrong|turn(?:s|ed) out"
    r"|verdict|conclusion|bottom line|i recommend|my recommendation|not (?:a|an) (?:bug|issue))"
)
VERDICT = re.compile(
    r"(?i)\b(?:ready|safe|good) to merge|(?<!reports )\bno (?:\w+ )?(?:issues|bugs|blockers)\b|\b(?:one|two|three"
    r"|\d+) (?:\w+ ){0,2}(?:bugs?|blockers?|findings)\b|^(?:bug|problem|solution|fix)(?::| —)"
)
PAST = re.compile(r"(?i)\b(?:was|were|had|did)(?:n['’]t)?\b")
UNDOING = re.compile(
    r"(?i)\b(?:revert|remov|delet|dropp?|undid|undo|roll(?:ed)? back|no longer|instead of|replac|renam|moved"
    r"|switched)\w*"
)
ROUTINE = frozenset(
    terms(
        """all tests test pass passing passed lint linter linting clean build builds succeed successfully done complete
        completed fixed fix fixes issue issues problem bug change changes made summary implementation implemented now
        everything work works working verified ready updated update file files code check checks errors green committed
        commit pushed push branch found applied resolved addressed added new correctly expected good looks"""
    )
)
LEFT_HEADING = re.compile(
    r"(?i)^(?:to-? ?do|next steps?|open (?:threads?|items?|questions?)|follow-?ups?|still (?:open|to do)"
    r"|remaining(?: work| tasks| items)?|not (?:yet )?done|left to do|what['’]s (?:left|next))\b"
)
LEFT = re.compile(
    r"(?i)\b(?:still (?:needs?|have to|has to|open|to be|pending|missing|fails?|failing)|not (?:yet )?(?:pushed"
    r"|committed|tested|implemented|done)|(?:have|has|did)(?:n['’]t| not) (?:yet )?(?:been )?(?:push|commit|test"
    r"|implement|run)\w*|remains? (?:open|to be)|left (?:for|as) (?:later|a follow)|(?:i|we)['’]ll need to"
    r"|next step is|nothing (?:is |was )?(?:pushed|committed))"
)
NOTED = re.compile(rf"{LEFT_HEADING.pattern}: (\S.{{8,}})|((?:we|i) still (?:need|have) to .{{8,}})")
OFFER = re.compile(
    r"(?i)^(?:(?:would|do) you (?:like|want)|want me|should (?:i|we)|shall (?:i|we)|which\b|say the word"
    r"|let me know (?:which|whether|if you (?:want|would like|['’]d like)))"
)
