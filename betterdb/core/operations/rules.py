"""The rules that bear on files."""

from typing import Annotated, Literal

import msgspec

from betterdb.core.operations.base import Answer, Operation, Request, ToolAnswer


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


GET_CONSTRAINTS = Operation("tools/get_constraints", ConstraintsRequest, ToolAnswer, team="here", needs_store=False)
