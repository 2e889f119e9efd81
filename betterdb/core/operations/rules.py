"""The rules that bear on files, and the review of a change against them."""

from typing import Annotated, Literal

import msgspec

from betterdb.core.operations.base import Answer, Caller, Operation, Request, ToolAnswer


class ConstraintsRequest(Request, frozen=True, kw_only=True):
    folder: str
    paths: Annotated[
        tuple[Annotated[str, msgspec.Meta(max_length=4096)], ...], msgspec.Meta(min_length=1, max_length=200)
    ]


class Constraint(Answer, frozen=True, kw_only=True):
    level: Literal["must", "should"]
    text: str
    component: str
    source: str
    file: str
    """The rules file that holds it."""
    stale: bool
    """That file is broken, and this is from its last good version."""


class Constraints(Answer, frozen=True, kw_only=True):
    rules: list[Constraint]
    components: dict[str, list[str]]
    """Those that claim each path."""
    problems: list[str]


class RulesCheck(Answer, frozen=True, kw_only=True):
    files: list[str]
    rules: int
    problems: list[str]
    unclaimed: list[str]


class ReviewRequest(Request, frozen=True, kw_only=True):
    folder: str
    revision: Annotated[str, msgspec.Meta(max_length=500)] = ""
    staged: bool = False
    index_file: str = ""
    """What git names in GIT_INDEX_FILE when it runs a hook."""
    caller: Caller | None = None


class Standard(Answer, frozen=True, kw_only=True):
    """A rule or a fact that a change is held to."""

    level: Literal["must", "should", "fact"]
    text: str
    source: str
    """A rule's document, or a fact's id."""


class ReviewedFile(Answer, frozen=True, kw_only=True):
    path: str
    rules: list[Standard]
    is_judged: bool = False


class ReviewFinding(Answer, frozen=True, kw_only=True):
    path: str
    line: int
    level: Literal["must", "should", "fact"]
    rule: str
    source: str
    quote: str
    """The changed line."""
    is_removed: bool
    why: str


class Review(Answer, frozen=True, kw_only=True):
    findings: list[ReviewFinding]
    files: list[ReviewedFile]
    model: str | None
    """None if there is no chat model, and so nothing was judged."""
    dropped: int = 0
    """Findings that quoted no changed line, or named no given rule."""
    error: str = ""
    """Why it was not finished."""
    notices: list[str]


REVIEW = Operation("review", ReviewRequest, Review)
REVIEW_TOOL = Operation("review_tool", ReviewRequest, ToolAnswer)
GET_CONSTRAINTS = Operation("tools/get_constraints", ConstraintsRequest, ToolAnswer, team="here", needs_store=False)
