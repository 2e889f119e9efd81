"""Tells whether two texts that sound alike may differ in what they claim. Embedders cannot."""

import re
from collections import Counter

from betterdb.text.terms import terms

_NUMBER = re.compile(
    r"\d+(?:[.,:]\d+)*|\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|once|twice|first|second|third)\b"
    r"|[〇一二三四五六七八九十百千万]"
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nobody|nothing|neither|nor|cannot|without|except|unless|non|rarely|seldom"
    r"|(?:do|ca|wo|is|are|was|were|does|did|has|have|should|could|would|must|need)nt"
    r"|(?:avoid|stop|drop|skip|remov|disabl|forbid|disallow|deprecat|reject|refus)\w*|ban(?:ned|s)?"
    r"|nicht|kein\w*|nie|pas|jamais|nunca|não|не|нет)\b|n['’]t\b|[不没無无别勿非안]|ない|ません|않|!="
)
_POLAR = re.compile(
    r"\b(?:before|after|above|below|over|under|up|down|off|out|more|most|few|only|until|instead|rather|than"
    r"|all|some|any|from|or|might|was|were)\b|[<>+=%$€£]|(?<!\w)-+(?=\w)"
)
"""Search passes over these, yet each can turn a claim around."""
_STEM_CHARS = 4


def may_differ(one: str, other: str) -> bool:
    """True if they differ in a number or a negation, or if one puts another word or order in the other's place."""
    lower = one.casefold(), other.casefold()
    for pattern in (_NUMBER, _POLAR):
        if pattern.findall(lower[0]) != pattern.findall(lower[1]):
            return True
    if _negations(lower[0]) != _negations(lower[1]):
        return True
    ours, theirs = terms(one), terms(other)
    if unmatched(ours, theirs) and unmatched(theirs, ours):
        return True
    return [term for term in ours if term in theirs] != [term for term in theirs if term in ours]


def unmatched(ours: list[str], theirs: list[str]) -> list[str]:
    """Return the terms that the other text lacks. A short form, such as `config`, matches its long form."""
    held = set(theirs)
    return [term for term in ours if term not in held and not any(_is_shortened(term, each) for each in held)]


def _is_shortened(one: str, other: str) -> bool:
    short, long = sorted((one, other), key=len)
    return len(short) >= _STEM_CHARS and long.startswith(short) and not long.endswith("less")


def _negations(text: str) -> Counter[str]:
    """Count the negations, by the word that each bears on."""
    return Counter("".join(terms(text[found.end() : found.end() + 80])[:1]) for found in _NEGATION.finditer(text))
