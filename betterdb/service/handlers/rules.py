"""Lists the rules that bear on files."""

from msgspec import to_builtins

from betterdb.core.operations.base import ToolAnswer
from betterdb.core.operations.rules import GET_CONSTRAINTS, ConstraintsRequest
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
