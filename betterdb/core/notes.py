"""What a summary holds, and how to tell a model's refusal from one."""

import re
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

_APOLOGY = re.compile(
    r"(?i)\s*(?:error:|an error occurred|internal server error|sorry\b|as an ai\b|<think"
    r"|i(?:'m| am) (?:sorry|unable)|i (?:cannot|can't|apologi[sz]e)|summary unavailable)"
)
# The bounds make even a rambling model close its JSON before it runs out of tokens. They are in the schema alone,
# and are not checked in decoding, since stored and merged notes can be longer than one reply.
_Sentence = Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 200})]
_AT_MOST_3 = msgspec.Meta(extra_json_schema={"maxItems": 3})
_AT_MOST_5 = msgspec.Meta(extra_json_schema={"maxItems": 5})


class Decision(msgspec.Struct, frozen=True):
    text: _Sentence
    status: Literal["done", "proposed", "rejected"]


class Problem(msgspec.Struct, frozen=True):
    problem: _Sentence
    resolution: _Sentence


class Notes(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of a conversation, or of one section of it. Files, branch and times come from the turns."""

    gist: Annotated[_Sentence, msgspec.Meta(min_length=1)]
    outcome: Annotated[str, msgspec.Meta(extra_json_schema={"maxLength": 400})] = ""
    decisions: Annotated[tuple[Decision, ...], _AT_MOST_5]
    patterns: Annotated[tuple[_Sentence, ...], _AT_MOST_3]
    problems_solved: Annotated[tuple[Problem, ...], _AT_MOST_3]
    open_threads: Annotated[tuple[_Sentence, ...], _AT_MOST_5]

    @property
    def texts(self) -> list[str]:
        problems = (text for each in self.problems_solved for text in (each.problem, each.resolution))
        decisions = (each.text for each in self.decisions)
        return [self.gist, self.outcome, *decisions, *self.patterns, *problems, *self.open_threads]

    def without(self, is_unwanted: Callable[[str], bool], *, summary: bool) -> "Notes":
        """With `summary`, also leave out all that is no memory of its own."""
        problems = () if summary else self.problems_solved
        decisions = (each for each in self.decisions if each.status == "done" or not summary)
        return Notes(
            gist="…" if summary or is_unwanted(self.gist) else self.gist,
            outcome="" if summary or any(map(is_unwanted, self.texts)) else self.outcome,  # it may repeat any of them
            decisions=tuple(each for each in decisions if not is_unwanted(each.text)),
            patterns=tuple(text for text in self.patterns if not is_unwanted(text)),
            problems_solved=tuple(p for p in problems if not is_unwanted(p.problem) and not is_unwanted(p.resolution)),
            open_threads=tuple(text for text in self.open_threads if not is_unwanted(text)),
        )


def is_apology(text: str) -> bool:
    return _APOLOGY.match(text) is not None
