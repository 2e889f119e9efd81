"""What a summary holds, and how a model's reply is checked before it is believed."""

import re
from collections.abc import Callable
from typing import Annotated, Literal

import msgspec

from betterdb.core.errors import ModelReplyError
from betterdb.core.schemas import list_of, object_of

_APOLOGY = re.compile(
    r"(?i)\s*(?:error:|an error occurred|internal server error|sorry\b|as an ai\b|<think"
    r"|i(?:'m| am) (?:sorry|unable)|i (?:cannot|can't|apologi[sz]e)|summary unavailable)"
)


class Decision(msgspec.Struct, frozen=True):
    text: str
    status: Literal["done", "proposed", "rejected"]


class Problem(msgspec.Struct, frozen=True):
    problem: str
    resolution: str


class Notes(msgspec.Struct, frozen=True, kw_only=True):
    """What is known of a conversation, or of one section of it. Files, branch and times come from the turns."""

    gist: Annotated[str, msgspec.Meta(min_length=1)]
    decisions: tuple[Decision, ...]
    patterns: tuple[str, ...]
    problems_solved: tuple[Problem, ...]
    open_threads: tuple[str, ...]

    @property
    def texts(self) -> list[str]:
        problems = (text for each in self.problems_solved for text in (each.problem, each.resolution))
        return [self.gist, *(each.text for each in self.decisions), *self.patterns, *problems, *self.open_threads]

    def without(self, is_unwanted: Callable[[str], bool], *, summary: bool) -> "Notes":
        """With `summary`, also leave out all that is no memory of its own."""
        problems = () if summary else self.problems_solved
        decisions = (each for each in self.decisions if each.status == "done" or not summary)
        return Notes(
            gist="…" if summary or is_unwanted(self.gist) else self.gist,
            decisions=tuple(each for each in decisions if not is_unwanted(each.text)),
            patterns=tuple(text for text in self.patterns if not is_unwanted(text)),
            problems_solved=tuple(p for p in problems if not is_unwanted(p.problem) and not is_unwanted(p.resolution)),
            open_threads=tuple(text for text in self.open_threads if not is_unwanted(text)),
        )


# The bounds make even a rambling model close its JSON before it runs out of tokens.
_SENTENCE = {"type": "string", "maxLength": 200}
NOTES_SCHEMA = object_of(
    gist=_SENTENCE,
    decisions=list_of(
        object_of(text=_SENTENCE, status={"type": "string", "enum": ["done", "proposed", "rejected"]}), 5
    ),
    patterns=list_of(_SENTENCE, 3),
    problems_solved=list_of(object_of(problem=_SENTENCE, resolution=_SENTENCE), 3),
    open_threads=list_of(_SENTENCE, 5),
)


def is_apology(text: str) -> bool:
    return _APOLOGY.match(text) is not None


def parse_notes(reply: str) -> Notes:
    """The error never quotes the reply, because errors are stored and logged."""
    try:
        notes = msgspec.json.decode(reply.encode(errors="replace"), type=Notes)
    except (msgspec.DecodeError, RecursionError):
        raise ModelReplyError("The model's reply is not JSON of the shape that was asked for.") from None
    if not notes.gist.strip() or is_apology(notes.gist):
        raise ModelReplyError("The model answered with an error or a refusal, not a summary.")
    return notes
