"""Words a card from its material, with no model. It only quotes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from betterdb.core.cards import Material, Quote
from betterdb.text.conclusions import commit_as_sentence
from betterdb.text.sentences import as_sentence
from betterdb.text.terms import terms
from betterdb.text.unfinished import is_lasting

_OUTCOME_CHARS = 380
_SUBJECTS_CHARS = 200
_NEXT_CHARS = 300
_SIDE_COMMIT = re.compile(r"(?:test|docs|chore|style|ci)[(:]")
_THREADS = 5
_WORTH_ADDING = 0.25
_SAME_EXCHANGE = 0.5
"""Each sentence of an exchange counts this much less than the one before, so that every task gets its turn."""


class Wording(NamedTuple):
    title: str
    outcome: str
    sources: Sequence[Quote] = ()


def wording_of(material: Material) -> Wording:
    title = material.chosen_title or material.client_title or material.request or material.first_prompt
    subjects = _subjects(material)
    quotes = _best_conclusions(material.conclusions, subjects)
    return Wording(title, " ".join([*subjects, *(each.text for each in quotes)]), quotes)


def threads_of(material: Material) -> list[Quote]:
    """Return the open threads in order: the task list, then what the last exchange left."""
    quotes = (*material.tasks.values(), *(each for each in material.left if is_lasting(each.text)))
    return list({each.text: each for each in quotes}.values())[:_THREADS]


def next_of(left: Sequence[str], opening: str = "") -> str:
    """Join as many whole sentences as fit."""
    text = opening
    for sentence in dict.fromkeys(map(as_sentence, left)):
        if not text or len(text) + len(sentence) < _NEXT_CHARS:
            text = f"{text} {sentence}".strip()
    return text


def _subjects(material: Material) -> list[str]:
    """Return the titles of the pull requests, or else the subjects of the commits, as far as they fit."""
    kept: list[str] = []
    subjects = sorted((each.subject for each in material.commits), key=lambda each: bool(_SIDE_COMMIT.match(each)))
    reverted = {each.removeprefix("Revert ").strip('"') for each in subjects if each.startswith("Revert ")}
    for subject in material.pull_titles or (each for each in subjects if each not in reverted):
        sentence = commit_as_sentence(subject)
        if sentence and sum(map(len, kept)) + len(sentence) <= _SUBJECTS_CHARS and not _repeats(sentence, kept):
            kept.append(sentence)
    return [f"{'Pull request' if material.pull_titles else 'Committed'}: {'; '.join(kept)}."] if kept else []


def _best_conclusions(conclusions: Sequence[Quote], subjects: Sequence[str]) -> list[Quote]:
    chosen: list[Quote] = []

    def worth(quote: Quote) -> float:
        return quote.score * _SAME_EXCHANGE ** sum(each.exchange == quote.exchange for each in chosen)

    left = list(conclusions)
    while left:
        left.remove(best := max(left, key=worth))
        said = [*subjects, *(each.text for each in chosen)]
        if said and worth(best) < _WORTH_ADDING:
            break
        if sum(map(len, said)) + len(best.text) <= _OUTCOME_CHARS and not _repeats(best.text, said):
            chosen.append(best)
    return sorted(chosen, key=lambda each: each.place)


def _repeats(text: str, said: Sequence[str]) -> bool:
    words = set(terms(text))
    others = [set(terms(each)) for each in said]
    if any(len(words & other) >= 0.75 * len(other) > 2 for other in others):
        return True
    return bool(said) and len(words & set().union(*others)) >= 0.6 * len(words)
