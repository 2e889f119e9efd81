"""What a person stated in a memory, and the graph's nodes that lead from a word to such memories."""

from collections.abc import Sequence

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory, Span, Turn
from betterdb.store.turns import Turns
from betterdb.text.typed_sentences import typed_sentences


def claim_node(word: str) -> str:
    """Return the node of a word in a claim, which the link lane's rules compare."""
    return f"word\n{word}"


def said_node(word: str) -> str:
    """Return the node of any other word of a fact, or of a user's own sentences."""
    return f"said\n{word}"


def stated_in(turns: Turns, memories: Sequence[Memory]) -> dict[str, list[str]]:
    """Return by id a fact's text, or those of a passage's sentences that the user typed and stands by."""
    prompts = turns.get([span.turn for each in memories for span in _users_spans(each)])
    return {each.id: _stated(each, prompts) for each in memories}


def _users_spans(memory: Memory) -> tuple[Span, ...]:
    """Return the spans that may be the user's. Reading every turn of every passage would be slow."""
    if "user" not in memory.roles or memory.is_headless or memory.is_taken_back:
        return ()
    return memory.spans if "\nUser: " in memory.text else memory.spans[:1]


def _stated(memory: Memory, prompts: dict[str, Turn]) -> list[str]:
    if memory.kind in FACT_KINDS:
        return [] if memory.basis else [memory.text]
    turns = (prompts[span.turn] for span in _users_spans(memory) if span.turn in prompts)
    typed = (sentence for turn in turns if turn.is_users_standing_word for sentence in typed_sentences(turn.text))
    return [sentence for sentence in typed if sentence in memory.text]
