"""The table of the kinds of memory. Code that treats several kinds alike asks this table, and lists none itself."""

from typing import Literal, NamedTuple

Kind = Literal["passage", "summary", "decision", "pattern", "warning", "mistake", "thread", "doc"]


class KindTraits(NamedTuple):
    is_note: bool = True
    """A short item of its own, and not the record of a conversation or of a file."""
    is_fact: bool = False
    """It states what holds, so a later fact can replace or repeat it."""
    is_lasting: bool = False
    """It neither ages nor is archived by upkeep."""
    can_close: bool = False
    agent_saves: bool = False
    """`store_insight` offers it."""
    brief_section: str = ""
    tag: str = ""
    """Another name in a search by tag, as in the TypeScript version."""


TRAITS: dict[Kind, KindTraits] = {
    "passage": KindTraits(is_note=False),
    "summary": KindTraits(is_note=False),
    "decision": KindTraits(is_fact=True, agent_saves=True, brief_section="Facts"),
    "pattern": KindTraits(is_fact=True, agent_saves=True, brief_section="Facts"),
    "warning": KindTraits(is_fact=True, agent_saves=True, can_close=True, brief_section="Warnings"),
    "mistake": KindTraits(is_lasting=True, tag="problem"),
    "thread": KindTraits(can_close=True, agent_saves=True, brief_section="Open threads", tag="open-thread"),
    "doc": KindTraits(is_note=False, is_lasting=True),
}
KINDS = tuple(TRAITS)
FACT_KINDS = tuple(kind for kind in KINDS if TRAITS[kind].is_fact)
NOTE_KINDS = tuple(kind for kind in KINDS if TRAITS[kind].is_note)
