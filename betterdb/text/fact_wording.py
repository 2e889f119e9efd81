"""Reads the wording of facts: whether two are one, what they are about, and whether a prompt may state one."""

import re
from collections.abc import Iterator

from betterdb.text.terms import terms

_FILLER = frozenset(terms("always never please use prefer want like make sure keep now project repo every ok yes go"))
_OPENING = (
    r"(?:^[-* ]*|[,;:] +| - )"
    r"(?:(?:ok(?:ay)?|yes|no|so|and|but|also|then|actually|oh|please|just|btw)\b[\s,.:;!-]*)*"
)
_PROJECT = r"(?:project|repo|repositor(?:y|ie)|code ?base)s?"
_EVERYWHERE = re.compile(
    rf"(?i)\b(?:in|for|across|on|to) (?:all|any|each|every one) (?:of )?(?:my|our) (?:other )?{_PROJECT}\b(?!')"
    rf"|\b(?:every|any|all|whichever|whatever) (?:the )?{_PROJECT} (?:that )?(?:I|we)(?:'m|'re| am| are)? "
    r"(?:work|have|own|touch|start)"
    rf"|(?:^|[.!] ){_OPENING}?(?:in|for|across) (?:all|every|any) {_PROJECT}(?:[,:]| (?:I|we|always|never|use)\b)"
    rf"|\b(?:always|never)\b[^.]*\bin (?:all|every|any) {_PROJECT}\W*$"
    rf"|\b(?:no matter|regardless of) (?:the|which|what) {_PROJECT}"
)
_STANDING = (
    r"\b(?:from now on|going forward|from here on|in (?:the )?future,|next time|as a rule|by convention|for the record"
    r"|(?:rule|convention|policy) (?:here )?is|(?:every time|whenever) (?:you|we)|keep in mind"
    r"|(?:should|must|we|you|i|is|are) (?:always|never) (?!get|got|seen?\b|had\b)\w+)\b"
    rf"|{_OPENING}(?:(?:always|never) (?!mind|\w+ed\b|the\b|seen)\w+|remember(?: that| to|:|,))"
)
_PREFERRING = (
    r"\b(?:(?:i|we)(?:'d| would)? (?:\w+ly )?(?:prefer|favou?r)\w*|i'd rather|(?:i|we) (?:only|don'?t|do not) want)\b"
    rf"|{_OPENING}(?:prefer |we use )"
)
_CORRECTING = (
    r"\b(?:i told you|(?:that|this|part)(?:'s| is) (?:not correct|wrong)|on purpose|deliberate\w*"
    r"|we (?:don'?t|do not|no longer) (?!know|need to)\w+)\b"
    rf"|{_OPENING}(?:don'?t|do not|stop) (?!worry|know|think|change|do|see|forget|the|it)\w+"
    r"|^no\b[,.!]? (?:we|use|keep)\b"
)
_DECIDING = (
    r"\b(?:changed? (?:my mind|(?:in|of) plans?)|we(?:'re| are) (?:going with|sticking|switching)"
    r"|(?:we|i)(?:'ve| have)? (?:decided|agreed|settled on|standardi[sz]ed)"
    r"|(?:we|i)(?:'ve| have)? (?:switched|moved|migrated|went over) (?:\w+ ){0,3}?to"
    r"|let'?s (?:\w+ly )?(?:use|go with|stick|switch to|standardi[sz]e|drop|rename))\b"
    rf"|{_OPENING}(?:decision:|use .{{2,60}}(?:\binstead\b|\brather than\b|, not\b))"
)
_LASTING = re.compile("|".join((_STANDING, _PREFERRING, _CORRECTING, _DECIDING)), re.IGNORECASE)
_NOT_OWN_WORDS = re.compile(r'```.*?(?:```|\Z)|^(?:>|\||#|    |\t)[^\n]*|"[^"\n]*"|`[^`\n]*`', re.DOTALL | re.MULTILINE)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?=\s)|$)", re.MULTILINE)
_PASSING = re.compile(r"(?i)\?$|\b(?:maybe|perhaps|what if|for now|this time|right now|just this once)\b")
_TYPED_CHARS = 1_200
"""Few people type more. The rest of a longer prompt is taken to be pasted."""


def plain_form(text: str) -> str:
    """Return what two wordings share if they differ only in case, spacing or a final stop."""
    return " ".join(text.casefold().split()).rstrip(".!。 ")


def subject_terms(text: str) -> set[str]:
    """Return a statement's terms, less those that any preference may have."""
    return set(terms(_EVERYWHERE.sub(" ", text))) - _FILLER


def says_everywhere(text: str) -> bool:
    """Say whether a statement claims to hold in all of the speaker's projects."""
    return _EVERYWHERE.search(text) is not None


def typed_sentences(prompt: str) -> Iterator[str]:
    """Yield the sentences at the start of a prompt, without its code and quotations."""
    own = _NOT_OWN_WORDS.sub("X", prompt[:_TYPED_CHARS].replace("’", "'"))
    return (sentence.strip() for sentence in _SENTENCE.findall(own))


def lasting_sentences(prompt: str) -> list[str]:
    """Return the sentences that sound like a lasting preference, correction, decision or procedure."""
    said = (sentence for sentence in typed_sentences(prompt) if not _PASSING.search(sentence))
    return [sentence for sentence in said if _LASTING.search(sentence) or says_everywhere(sentence)]
