"""Finds the sentences of a conversation that answer a direct question."""

from collections.abc import Sequence

from betterdb.core.records import Memory
from betterdb.recall.choosing import PromptMatch
from betterdb.recall.injectable import may_inject
from betterdb.recall.quotable import (
    Quote,
    RatedSentence,
    as_answer,
    may_answer,
    sentences_of,
)
from betterdb.recall.retired_facts import is_source_of

_CARRIED = 0.8
_ANSWER_FLOOR = 0.25


def answering_quotes(
    match: PromptMatch, passages: Sequence[Memory], retired: Sequence[Memory], chars: int
) -> list[Quote]:
    """Return the sentences that answer a question, in the order in which they were said, within `chars`.

    An answer seldom repeats the question's words, so a sentence also counts for standing close after one that does.
    """
    allowed = [each for each in passages if may_inject(match.store.memories, each)]
    scored: list[tuple[float, RatedSentence]] = []
    for said in sentences_of(match, allowed):
        before, earlier = scored[-1] if scored else (0.0, said)
        carried = _CARRIED * before if earlier.passage is said.passage else 0
        scored.append((max(said.bearing, carried), said))
    least = _ANSWER_FLOOR * max((score for score, _ in scored), default=0)
    chosen: list[Quote] = []
    for score, said in sorted(scored, key=lambda each: -each[0]):
        text = as_answer(said.sentence)
        if score <= least or len(text) > chars or not may_answer(said):
            continue
        if any(is_source_of(said, each) for each in retired):
            continue
        # The line that introduces a list holds its first items.
        if not any(text[:-1] in each.text for each in chosen):
            held = [each for each in chosen if each.text[:-1] in text]
            chars += sum(len(each.text) for each in held) - len(text)
            chosen = [*(each for each in chosen if each not in held), said.quoted(text, score)]
    return sorted(chosen, key=lambda each: each.order)
