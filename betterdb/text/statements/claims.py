"""Reads a short English statement into claims: what it is about, what it says of that, and what it turns down."""

import functools
from dataclasses import dataclass
from itertools import pairwise

from betterdb.text.statements import phrasing
from betterdb.text.technologies import FAMILY, SPELLINGS
from betterdb.text.terms import terms

Words = frozenset[str]

_CLAUSES = 12
_CHARS = 1_500


@dataclass(frozen=True)
class Clause:
    """One clause. In "Sessions now live in Postgres", the subject is sessions and the value Postgres."""

    subject: Words
    value: Words
    scope: Words
    """The part of the subject that narrows it: "in production", "for admins"."""
    rejected: tuple[Words, ...]
    """What it names as given up: "instead of yarn"."""
    sorts: frozenset[str]
    """What sorts of value it holds: a day, a number of some unit, a family of tools."""
    pairs: frozenset[tuple[str, str]]
    """Words that stand side by side."""
    is_denied: bool
    is_choice: bool
    """Its verb says only that the value was chosen: "is", "uses"."""
    is_move: bool
    has_name: bool

    @property
    def words(self) -> Words:
        return self.subject | self.value


@dataclass(frozen=True)
class Statement:
    claims: tuple[Clause, ...]
    reason: Words
    announces_change: bool
    adds: bool

    @property
    def words(self) -> Words:
        return frozenset(word for claim in self.claims for part in (claim.words, *claim.rejected) for word in part)


@functools.lru_cache(2_000)
def read_statement(text: str) -> Statement:
    """Split a text into its claims. Questions, proposals, exceptions and anecdotes claim nothing."""
    text = text[:_CHARS].replace("’", "'").replace("`", "").replace("**", "")
    sentences = [each for each in phrasing.SENTENCE_END.split(text) if not phrasing.HEDGE.search(each)]
    reasons = " ".join(reason for each in sentences for reason in phrasing.REASON.findall(each))
    said = [phrasing.REASON.sub("", each) for each in sentences]
    clauses = [clause for each in said for clause in phrasing.clauses(each)][:_CLAUSES]
    return Statement(
        claims=tuple(claim for claim in map(_claim, clauses) if claim.words or claim.rejected),
        reason=_words(reasons),
        announces_change=any(map(phrasing.CHANGE.search, said)),
        adds=any(map(phrasing.ADDITION.search, said)),
    )


def _claim(clause: str) -> Clause:
    clause, rejected = _without_rejected(clause)
    for pattern, plain in phrasing.REWORDINGS:
        clause = pattern.sub(plain, clause)
    is_denied = len(phrasing.DENIAL.findall(clause)) % 2 == 1
    tokens = phrasing.TOKEN.findall(phrasing.DENIAL.sub(" ", clause))
    keys = [_key(token) for token in tokens]
    subject: set[str] = set()
    value: set[str] = set()
    scope: set[str] = set()
    sorts: set[str] = set()
    part, has_verb, has_name = subject, False, False
    for at, (token, key) in enumerate(zip(tokens, keys, strict=True)):
        word, follows_verb = token.lower(), part is value and not value
        may_narrow = word in phrasing.SCOPING and (value or not subject or word == "for")
        may_narrow = may_narrow or (word == "on" and has_name)
        if may_narrow and not _is_amount(tokens[at + 1 : at + 2]):
            part = scope
        elif word in phrasing.CHOOSING or (part is subject and word in phrasing.LEADING and (subject or word == "to")):
            part = part if value and part is scope else value
        elif key and follows_verb and _is_verb(word, tokens[at + 1 : at + 2]):
            subject.add(key)  # "are stored in" says which attribute is meant
            has_verb = True
        elif key:
            sort = _sort(word, keys[at + 1 : at + 2])
            is_label = sort.startswith("number") and part is not value and _is_label(subject, keys[at + 1 :])
            if sort and not is_label and (part is value or (subject and word not in FAMILY)):
                value.add(key)
                sorts.add(sort)
                part = value if part is subject else part
            else:
                part.add(key)
            has_name |= key in value and (word != token or word in FAMILY or not word.isalpha())
    return Clause(
        subject=frozenset(subject | scope),
        value=frozenset(value),
        scope=frozenset(scope),
        rejected=rejected,
        sorts=frozenset(sorts),
        pairs=frozenset(pair for pair in pairwise(keys) if all(pair)),
        is_denied=is_denied,
        is_choice=not has_verb and any(token.lower() in phrasing.CHOOSING for token in tokens),
        is_move=phrasing.MOVE.search(clause) is not None,
        has_name=has_name,
    )


def _without_rejected(clause: str) -> tuple[str, tuple[Words, ...]]:
    rejected: list[Words] = []
    for pattern, plain in phrasing.REJECTIONS:
        if match := pattern.search(clause):
            rejected.append(_words(match["old"]))
            clause = clause[: match.start()] + match.expand(plain) + clause[match.end() :]
    return clause, tuple(filter(None, rejected))


def _words(text: str) -> Words:
    return frozenset(filter(None, map(_key, phrasing.TOKEN.findall(text))))


@functools.lru_cache(20_000)
def _key(token: str) -> str:
    """Return the form in which a word is compared. Empty for a word that says nothing of the subject."""
    word = token.lower().removesuffix("'s")
    word = phrasing.NUMBERS.get(word) or SPELLINGS.get(word, word)
    if word in phrasing.EMPTY or "'" in word:
        return ""
    return "".join(terms(word)) if word.isalpha() else word


def _sort(word: str, following: list[str]) -> str:
    word = SPELLINGS.get(word, word)
    if word in phrasing.NUMBERS or phrasing.AMOUNT.fullmatch(word):
        suffix = phrasing.NUMBERS.get(word, word).lstrip("0123456789.,$€")
        unit = "time of day" if ":" in word else suffix or "".join(following)
        return f"number {phrasing.DIMENSIONS.get(unit, unit)}"
    if word.removesuffix("s") in phrasing.DAYS:
        return "day"
    return "frequency" if word in phrasing.FREQUENCIES else FAMILY.get(word, "")


def _is_amount(tokens: list[str]) -> bool:
    return any(phrasing.AMOUNT.fullmatch(token) or token.lower() in phrasing.NUMBERS for token in tokens)


def _is_label(subject: set[str], following: list[str]) -> bool:
    """Say whether a number only tells which one is meant, as in "worker 2 is slow" or "ticket 12: it is empty"."""
    has_unit = bool(following) and (following[0] in phrasing.DIMENSIONS or (len(following) == 1 and len(subject) > 1))
    return not has_unit


def _is_verb(word: str, following: list[str]) -> bool:
    is_participle = word.endswith("ed") or word in phrasing.PARTICIPLES
    return is_participle and any(each.lower() in phrasing.LEADING or _sort(each.lower(), []) for each in following)
