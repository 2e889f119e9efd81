"""Lists the rules that bear on files, and reviews changes. The review's code is imported at its first use."""

from collections.abc import Iterator

from msgspec import to_builtins

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Progress, ToolAnswer
from betterdb.core.operations.rules import (
    GET_CONSTRAINTS,
    REVIEW,
    REVIEW_TOOL,
    ConstraintsRequest,
    Review,
    ReviewRequest,
)
from betterdb.guard import rule_reports
from betterdb.recall import tool_answers
from betterdb.service.context import Context
from betterdb.service.handlers import handles

_CONSTRAINT_TOKENS = 9_000


@handles(GET_CONSTRAINTS)
def get_constraints(context: Context, request: ConstraintsRequest, owner: str) -> ToolAnswer:
    """List the rules, cut only to what a client takes and not to the token budget: the caller asked for them all."""
    answer = rule_reports.constraints(context.rule_files, request.folder, request.paths, only_trusted=True)
    text = tool_answers.assemble_lines(rule_reports.describe(answer), _CONSTRAINT_TOKENS)
    return ToolAnswer(text, to_builtins(answer))


@handles(REVIEW)
def review(context: Context, request: ReviewRequest, owner: str) -> Iterator[Progress | Review]:
    from betterdb.service import reviewing

    return reviewing.review(context, request)


@handles(REVIEW_TOOL)
def review_tool(context: Context, request: ReviewRequest, owner: str) -> ToolAnswer:
    """An unfinished review is the tool's error, so that no agent takes it for a pass."""
    from betterdb.guard.review_report import report_lines

    [answer] = (step for step in review(context, request, owner) if isinstance(step, Review))
    lines = [*report_lines(answer), *(f"Note: {notice}" for notice in answer.notices)]
    text = tool_answers.assemble_lines(lines, _CONSTRAINT_TOKENS)
    if answer.error:
        raise BetterDBError(f"{answer.error}\n{text}")
    return ToolAnswer(text, to_builtins(answer))
