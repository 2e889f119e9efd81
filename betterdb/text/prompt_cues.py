"""Reads from a prompt's words what it is about, and whether it steers, asks or points to the past."""

import re
from dataclasses import dataclass

from betterdb.text.references import references_in
from betterdb.text.terms import terms

_CHATTER = """
    thanks thank thx ok okay yes yeah yep nope sure please hello hi hey bye good great nice perfect cool fine awesome
    sorry hmm oh continue proceed go ahead keep try look sound think wait want need like make use get say tell know
    work right well now still really maybe never mind done lgtm morning
"""
CHATTER_TERMS = frozenset(terms(_CHATTER))
_STEERING = """
    commit push amend rebase merge pull pr fix run rerun retry redo undo revert test lint build check apply implement
    change add remove update start stop finish next first second last one two three option step everything thing way
    carry resume open create write plan task rest also review branch local current
"""
_STEERING_TERMS = frozenset(terms(_STEERING))
OWN_SUBJECT_TERMS = 6
"""With so many, a prompt's "this" or "it" may well point to its own words."""
_FUNCTION_WORDS = re.compile(
    "ทำไม|อย่างไร|ยังไง|อะไร|เท่าไร|ช่วย|หน่อย|ครับ|ค่ะ|ไหม|ไม่|ถึง|ที่|การ|ความ|และ|ของ|ได้|ให้|เป็น"
    r"|为什么|什么|怎么|如何|我们|可以|ですか|ますか|ください|どうして|어떻게|무엇|주세요|습니다|[가하]?나요|인가요|가요"
    r"|(?i:\b(?:почему|когда|какой|какая|какие|чтобы|если|можно|нужно|пожалуйста|этот|этого|есть|было|меня|очень)\b)"
)
"""The commonest in some other scripts. The keyword index knows only those of English."""
_CHARS = 2_000
_SHORT_CHARS = 400
_STEERING_WORDS = 10
_ADDRESS = re.compile(r"\bhttps?://\S*/(?:(?:issues|pull|merge_requests)/\d\S*)|\bhttps?://\S*/(?=[^\s/])")
"""All but the last part. Every link into one repository begins alike, and would pass for the same subject."""
_FILE = re.compile(r"(?<![\w.-])[\w.-]*\w\.[a-z]{1,5}\b")
_ANCHOR = re.compile(r"\b(?:(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,40}|\w+_\w+|\w*[a-z][A-Z]\w+|\d{4,6})\b", re.ASCII)
_GOES_ON = re.compile(r"(?i)\W*(?:yes|yeah|yep|no|nope|ok(?:ay)?|sure|continue|proceed|go (?:ahead|on)|try again)\b")
_CONTINUES = re.compile(
    r"(?i)^\W*(?:(?:ok(?:ay)?|please|let['’]?s|can (?:you|we)),? )*(?:continu[ea]\w*|continúa|resume|carry on|go on"
    r"|keep going|proceed|weiter\w*|продолж\w+|继续|繼續|続け|続き|계속|ทำต่อ)|\bwhere (?:were we|(?:did )?(?:we|i|you)"
    r" (?:left|leave) off)|^what['’]?s (?:next|left)\W*$"
)
_RECALLS = re.compile(
    r"(?i)\b(?:last (?:time|week|night)|(?:our|in the) last session|the other day"
    r"|(?:previous|earlier|other|last) (?:conversation|chat)"
    r"|(?:previous|earlier) session we|(?:as|like|what) (?:we |you |i )?(?:discussed|agreed|decided|did before)"
    r"|(?:like|same as) before|remind me|(?:^|(?:do|don['’]t|if|as|can) )(?:you|we) (?:remember|recall)"
    r"|remember (?:when|how|what|why)"
    r"|we(?: already|['’]ve| have)? \w+ed (?:this|that|it) (?:previously|earlier|before|yesterday)"
    r"|(?:like|from|as) yesterday|did (?:we|you|i) \w+ yesterday)\b|в прошлый раз|мы обсуждали|上次|前回|지난번|ครั้งที่แล้ว"
    r"|letztes mal|la última vez|la dernière fois"
)
_ONCE_MORE = re.compile(r"(?i)\b(?:(?:tell|show|explain|help) (?:to )?me (?:understand )?|explain )again\b")
"""Unless the prompt names a subject, it means what was said a moment ago."""
_QUESTION = re.compile(r"(?i)[?？؟]\W*$|^\W*(?:what|which|why|how|where|when|who)\b")
_REQUEST = re.compile(r"(?i)\b(?:can|could|would|should|shall) (?:you|we|i)\b|\b(?:what|how) about\b|\byou think\b")
_PAST_TENSE = re.compile(
    r"(?i)(?:^\W*|[.,:;?—] |\b(?:me|and|so) |^(?:on|in|for|to|with|by|at) )(?:what|which|why|how|where|when|who)\b"
    r"(?:(?!\b(?:if|is|are|does|would)\b)[^.?!]){0,60}?"
    r"\b(?:did|was|were|had)\b"
    r"|(?:^\W*|\. )(?:what|which \w+|who) [a-z]{2,}[^e\W]ed\b|^\W*(?:did|was|were|have we|had)\b|\bagain\?"
)
_AT_HAND = re.compile(
    r"(?i)\b(?:this|these|those|now|still|here|just|your|the other)\b|\b(?:that|it)\W*$|^\W*(?:but|and|so)\b"
    r"|\b(?:is|does|would|will) (?:that|it)\b"
)
_THE_WORK = re.compile(r"(?i)\b(?:branch|pr|pull request|review|feedback|changes?|commits?)\b")
_ALPHABETS_END = 0x0590
"""Greek, Cyrillic and Armenian come before it."""


@dataclass(frozen=True)
class Cues:
    """What a prompt's words show."""

    text: str
    terms: list[str]
    """Those that tell of its subject."""
    anchors: frozenset[str]
    """The terms of its identifiers, hashes and long numbers."""
    files: frozenset[str]
    """The files that it names, without their folders."""
    references: frozenset[str]
    """The numbers of the issues and pull requests that it names."""
    only_steers: bool
    continues: bool
    """It says to go on with earlier work."""
    recalls: bool
    """It says "like last time", or the like."""
    is_short: bool
    is_question: bool
    asks_about_past: bool
    points_at_hand: bool
    """It says "this" or "now", or otherwise leans on what was just said."""
    names_the_work: bool
    """It speaks of the branch, its changes or their review."""


def cues_in(prompt: str) -> Cues:
    prompt = prompt[:_CHARS].strip()
    text = _ADDRESS.sub("", prompt)
    numbers = frozenset(each.partition("#")[2] for each in references_in(prompt))
    subject = telling_terms(_RECALLS.sub(" ", " ".join((text, *sorted(numbers)))))
    anchors = frozenset(term for each in _ANCHOR.findall(" ".join((text, *numbers))) for term in terms(each)[:1])
    files = frozenset(_FILE.findall(text))
    is_short = len(text) <= _SHORT_CHARS
    is_question = is_short and bool(_QUESTION.search(text)) and not _REQUEST.search(text)
    goes_on = bool(_GOES_ON.match(text)) and len(text.split()) <= _STEERING_WORDS and not is_question
    points_at_hand, has_own_subject = bool(_AT_HAND.search(text)), len(set(subject)) >= OWN_SUBJECT_TERMS
    recalls = bool(_RECALLS.search(text) or (has_own_subject and _ONCE_MORE.search(text)))
    is_past_question = is_question and bool(_PAST_TENSE.search(text)) and (has_own_subject or not points_at_hand)
    is_bare = all(term in _STEERING_TERMS or term.isdigit() for term in subject)
    return Cues(
        text=text,
        terms=subject,
        anchors=anchors,
        files=files,
        references=numbers,
        only_steers=(is_bare or goes_on) and not (anchors or files or numbers or recalls),
        continues=is_short and bool(_CONTINUES.search(text)),
        recalls=recalls,
        is_short=is_short,
        is_question=is_question,
        asks_about_past=is_short and (recalls or is_past_question),
        points_at_hand=points_at_hand,
        names_the_work=bool(_THE_WORK.search(text)),
    )


def telling_terms(text: str) -> list[str]:
    """Return the terms without small talk, and without those of other scripts that any two texts share."""
    words = terms(text if text.isascii() else _FUNCTION_WORDS.sub(" ", text))
    return [term for term in words if term not in CHATTER_TERMS and not _is_slight(term)]


def _is_slight(term: str) -> bool:
    """Say whether it is one character of an unspaced script, or as short as the function words of an alphabet."""
    return not term.isascii() and len(term) <= (3 if ord(term[0]) < _ALPHABETS_END else 1)
