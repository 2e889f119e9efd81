"""Tells whether instructions, such as a CLAUDE.md, already say what a statement says. In doubt, they do not."""

import re
from collections.abc import Iterator

from betterdb.text.notes import items_in
from betterdb.text.sentences import sentences_in
from betterdb.text.terms import terms

Clause = tuple[str, ...]
"""The words that carry a clause's meaning, in order."""

_NOT = "not"
_NEGATION = re.compile(r"\b(?:\w+n['’]t|dont|cannot|never|no longer|no|avoid)\b")
_FILLER = re.compile(
    r"\b(?:(?:in|for) (?:this|the) (?:repo|repository|project|codebase)|this (?:repo|repository|project|codebase)"
    r"|from now on|(?:make|be) sure(?: to)?|remember to|always|please|must|us(?:e|es|ed|ing))\b"
)
_TURNS_MEANING = re.compile(
    r"not|before|after|over|under|above|below|on|off|up|down|only|all|some|or|if|when|until|to|from|more|was|were"
)
_INSTEAD = re.compile(r"\b(?:instead of|rather than)\b")
_BREAK = re.compile(r";\s|,? (?:and |but )?(?=not\b)(?<=, )|,? and (?=not\b)")
_REASON = re.compile(r",? \(?(?:because|since) .*|^why:.*")
_CONDITION = re.compile(r"\b(?:except|unless|but|if|when|until|only|not)\b")
_LABEL = re.compile(r"^([\w /&-]{1,40}): (?=\S+ \S)")
_REJECTING = re.compile(r"\b(?:not|nots|don['’]ts|forbidden|banned|prohibited|bad|wrong|anti-?patterns?|mistakes)\b")
_OUTDATED = re.compile(r"\b(?:deprecated|obsolete|outdated|old|legacy|previous(?:ly)?|former(?:ly)?|superseded)\b")
_STRUCK = re.compile(r"~~.*?~~")
_WORD = re.compile(r"[^\s,;()`\"“”*]+")


def clauses_of_instructions(markdown: str) -> frozenset[Clause]:
    """Return what the instructions say. A clause under a heading such as "Never" counts as negated."""
    found: set[Clause] = set()
    for item in items_in(markdown, nested=True):
        for sentence in _sentences(_STRUCK.sub("", item.text)):
            label = _LABEL.match(sentence)
            above = _normalized(" ".join((*item.headings, label[1] if label else "")))
            if _OUTDATED.search(above):
                continue
            for clause in (*_clauses(sentence), *(_clauses(sentence[label.end() :]) if label else ())):
                found.add((_NOT, *clause) if _REJECTING.search(above) and _NOT not in clause else clause)
    return frozenset(found)


def stands_in(statement: str, instructions: frozenset[Clause]) -> bool:
    """Say whether the instructions have each clause of the statement, its reason aside, and the opposite of none."""
    label = _LABEL.match(statement)
    is_mere_label = label and not _CONDITION.search(above := _normalized(label[1])) and not _REJECTING.search(above)
    texts = [statement, *([statement[label.end() :]] if label and is_mere_label else [])]
    readings = ([clause for sentence in _sentences(text) for clause in _clauses(sentence)] for text in texts)
    return any(clauses and all(_is_said(each, instructions) for each in clauses) for clauses in readings)


def _is_said(clause: Clause, instructions: frozenset[Clause]) -> bool:
    opposite = tuple(word for word in clause if word != _NOT) if _NOT in clause else (_NOT, *clause)
    # A phrase may move to the front: "before a commit, run the tests".
    orders = [clause] if _NOT in clause else [clause[at:] + clause[:at] for at in range(len(clause))]
    is_plain = len(clause) > 2 and not any(map(_TURNS_MEANING.fullmatch, (clause[0], clause[-1])))
    return opposite not in instructions and not instructions.isdisjoint(orders if is_plain else [clause])


def _sentences(text: str) -> list[str]:
    return [each.text for each in sentences_in(text)]


def _normalized(text: str) -> str:
    return _INSTEAD.sub(f", {_NOT}", _NEGATION.sub(_NOT, text.casefold()))


def _clauses(sentence: str) -> Iterator[Clause]:
    text = _REASON.sub("", _normalized(sentence))
    parts = _BREAK.split(text)
    is_qualified = any(_CONDITION.search(part.removeprefix(_NOT)) for part in parts[1:])
    for part in [text] if is_qualified else parts:
        if clause := tuple(term for word in _WORD.findall(_FILLER.sub(" ", part)) for term in _meaning(word)):
            yield clause


def _meaning(word: str) -> list[str]:
    """Return a word's stem, or nothing for a mere function word. Flags, paths and numbers stay as they are."""
    word = word.rstrip(".:!?。").strip("'")
    if word.isalpha() and not _TURNS_MEANING.fullmatch(word):
        return terms(word)
    return [word] if word else []
