"""How English announces, denies and hedges a change."""

import re


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_WORD = r"[\w@$/](?:[\w@/+#%']|[.:,](?=\w)|-(?=[\w-]*\d))*"
TOKEN = re.compile(rf"\.?{_WORD}")
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
AMOUNT = re.compile(r"[$€]?\d[\d.,:]*[a-z%]{0,3}")

_MOVING = (
    r"(?:switch|mov|migrat|chang|port|renam|rais|lower|bump|increas|decreas|reduc|extend|shorten|upgrad|downgrad"
    r"|doubl|halv|convert|revert|updat|reschedul)(?:e|es|ed|ing)?|went(?: back)?|go(?:ing)? back"
    r"|rewr(?:ite|ote|itten)|cut"
)
CHANGE = _pattern(
    rf"\b(?:(?:{_MOVING})\b.*\b(?:to|in|into)|now|no longer|any ?(?:more|longer)|no more|instead|actually|again"
    r"|going forward|from (?:here|today|\w+) on|as of|starting (?:next|this|today|tomorrow|from|on)|these days"
    r"|after all|changed (?:our|my) minds?|change of plans?|correction|new (?:decision|rule|policy)|became"
    r"|is the new|took over|henceforth|stop(?:ped)?)\b|^(?:update|enabled|disabled|turned)\b"
)
MOVE = _pattern(r"\b(?:moved|switched|migrated)(?: over)? to\b")
ADDITION = _pattern(r"\b(?:also|as well|in addition|additionally|alongside|another|too(?=\W*$))\b")
HEDGE = _pattern(
    r"\?|\b(?:maybe|perhaps|might|could|would|if|unless|whether|consider(?:ed|ing)?|propos(?:e|ed|al)|suggest(?:s|ed)?"
    r"|tried|evaluat(?:e|ed|ing)|thinking (?:of|about)|thought about|decided (?:against|not)|used to|some ?day"
    r"|looked (?:at|into)|trial+ed|said no|(?:not|isn't) worth|not doing (?:that|it)|turned (?:it|that) down"
    r"|temporarily|for (?:now|today|the moment)|this (?:once|time)|their|(?:other|another) (?:team|project|company))\b"
    rf"|(?:\bnot|n't|\bnever)(?: going to| to| be)? (?:{_MOVING}|replac\w+|drop\w*|remov\w+|swap\w*)\b"
)
REASON = _pattern(r",?\s*\b(?:because|since|so that|due to|given that|as a result of|(?<=, )(?:to|as|which))\b([^;]*)")
DENIAL = _pattern(r"\b(?:not|never|no longer|no more|no|cannot|\w+n't|stop(?:ped)?)\b")

CHOOSING = _set("is are be was were been use uses using used prefer prefers become became stay stays")
LEADING = _set("to on in at by with from through via over against after every into as for under within above below")
"""Ends the subject, where no verb has."""
SCOPING = _set("for in as when during")
PARTICIPLES = _set("kept written built sent read done run set held made drawn")
MANY_VALUED = _set("support accept includ allow send need requir contain handl show offer provid expos know like")
"""Stems of verbs that may hold of several things at once."""
EMPTY = CHOOSING | _set(
    """now always still again actually anymore longer instead please let lets just only new must should need needs
    switch switched switching move moved moving migrate migrated migrating changed ported renamed raise raised lower
    lowered bump bumped increase increased decrease decreased reduce reduced extend extended shortened converted
    doubled halved made rescheduled rewrote rewritten went go goes going back forward decided decide decision agreed
    chose chosen choose correction ok okay yes run runs running live lives come comes done set make project repo
    repository codebase everywhere everything onward onwards henceforth remember note well want wants think"""
)
_COUNTING = "one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(number) for number, word in enumerate(_COUNTING.split(), 1)}
DAYS = _set("monday tuesday wednesday thursday friday saturday sunday")
FREQUENCIES = _set("hourly nightly daily weekly biweekly monthly quarterly yearly")
DIMENSIONS = dict.fromkeys(_set("ms s sec millisecond second min minut h hour day week month year"), "time")
DIMENSIONS |= dict.fromkeys(_set("byte kb mb gb tb kib mib gib"), "size") | {"am": "time of day", "pm": "time of day"}

_ENDING = "|".join(LEADING | CHOOSING | _set("and but or so any anymore again now instead when because from has have"))
# Each word is taken whole. If words could be split, a clause with no verb would be tried in millions of ways.
_THING = rf"(?:(?!(?:{_ENDING})\b)(?>\.?{_WORD}(?:-\w+)*)\s?){{1,4}}"
_OLD = rf"(?:(?:using|use|in|on|by|with|at|to|through|via) )?(?P<old>{_THING})"
_START = r"^(?:(?:we|i|let's|please|we've|we're|have|are|will|so|ok|just|finally|actually),? )*"

REJECTIONS = [
    (_pattern(pattern), plain)
    for pattern, plain in (
        (rf",? ?\b(?:instead of|rather than|in place of) {_OLD}", " "),
        (rf"(?:,|\band) (?:not|never|no more) {_OLD}$", " "),
        (rf"\b(?P<verb>(?:{_MOVING})\b.*?)\bfrom (?P<old>{_THING})to\b", r"\g<verb> to"),
        (rf"\b(?:replac(?:e|ed|ing)|swap(?:ped|ping)?(?: out)?) (?P<old>{_THING})(?:with|by|for)\b", "use"),
        (rf"^(?P<old>{_THING})(?:is|was|are|were|has been|have been) (?:replaced|superseded) (?:by|with)\b", "use"),
        (
            rf"^(?P<new>{_THING})(?:(?:has )?(?:replace[sd]|supersede[sd])|takes over from) {_OLD}",
            r"use \g<new> ",
        ),
        (rf"^(?P<new>{_THING})took over (?P<job>{_THING})?from {_OLD}", r"\g<job> is \g<new>"),
        (rf"\bprefer (?P<new>{_THING})(?:over|to) {_OLD}", r"use \g<new> "),
        (
            rf"{_START}(?:drop(?:ped|ping)?(?: support for)?|ditch(?:ed|ing)?|abandon(?:ed)?|retired?"
            rf"|scrap(?:ped)?|cancel+ed|decommissioned|removed|reverted|left|gave up on"
            rf"|(?:mov|switch|migrat)(?:e|ed|ing)? (?:off|away from)|got rid of|(?:stop(?:ped)?|quit) using"
            rf"|(?:no longer|don't|do not|never) use) (?P<old>{_THING})(?:in favou?r of|for(?= \S+$))?",
            "use ",
        ),
        (rf"{_START}(?:turned|switched|shut) (?P<old>{_THING})(?:off|down)$", "use"),
        (
            rf"^(?P<old>{_THING})(?:is|are|was|has been) (?:now )?(?:gone|out$|deprecated|retired|removed|dropped)\b",
            "use",
        ),
    )
]
"""Each finds what is given up, and says what is left of the clause without it."""

REWORDINGS = [
    (_pattern(pattern), plain)
    for pattern, plain in (
        (r"\b(?:from (?:now|here|\w+) on|going forward|these days|as of \w+(?: week| month)?|starting next \w+)\b", ""),
        (r"^(\w+) (?:now )?(owns|maintains|leads|manages) (.+)", r"\3 \2 is \1"),
        (r"^(.+?) is (?:now )?(?:our|the) (?:new )?(.+)", r"\2 is \1"),
        (r"\b(?:disabled?|turn(?:ed)? off|(?:(?<=is )|(?<=are )|(?<=now ))off)\b", "not enabled"),
        (r"\b(?:turn(?:ed)? on|(?:(?<=is )|(?<=are )|(?<=now ))on(?= by default| now|$))", "enabled"),
        (r"\b(?:forbidden|banned|prohibited|disallowed)\b", "not allowed"),
        (r"\b(?:every|each|once an?) (hour|night|week|month)\b", r"\1ly"),
        (r"\ban? (?=(?:minute|hour|day|week|month|year)\b)", "1 "),
        (r"\boptional\b", "not required"),
        (r"\bmandatory\b", "required"),
        (r"\b(?:runs?|lives?|go(?:es)?|comes?) (?=on|in|through|to|from|out|at|against)", "is "),
    )
]
"""Gives one shape to the ways of saying the same thing."""

_BREAK = _pattern(r";\s+|(?<!\d):\s+|\s+[—–-]\s+|,? and (?=(?:we )?(?:dropped|removed|ditched|retired|stopped)\b)")
_OPENS_WITH_SCOPE = _pattern(rf"(?:{'|'.join(LEADING | SCOPING)})\b")
_GOES_ON = _pattern(r"(?:not|never|no more|instead|rather|but|and|or|with|for|in|on|only)\b")


def clauses(sentence: str) -> list[str]:
    """Split a sentence into clauses. A comma ends one only between two that could stand alone."""
    found: list[str] = []
    for part in re.split(_BREAK, sentence.strip().rstrip(".!")):
        first, *rest = part.split(", ")
        found.append(first)
        for each in rest:
            is_whole = len(found[-1].split()) > 2 and not _OPENS_WITH_SCOPE.match(found[-1])
            if is_whole and len(each.split()) > 2 and not _GOES_ON.match(each):
                found.append(each)
            else:
                found[-1] += f", {each}"
    return found
