"""`scout`. Its work is in `service/scouting.py`, which is imported at the first use."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import to_builtins

from betterdb.core.operations.base import Progress, ToolAnswer
from betterdb.core.operations.scout import SCOUT, SCOUT_TOOL, Scouted, ScoutRequest
from betterdb.recall import tool_answers
from betterdb.service.context import Context
from betterdb.service.handlers import handles

_SNIPPET_LINES = 12


@handles(SCOUT)
def scout(context: Context, request: ScoutRequest, owner: str) -> Iterator[Progress | Scouted]:
    from betterdb.service.scouting import scout_with_progress

    return scout_with_progress(context, request)


@handles(SCOUT_TOOL)
def scout_tool(context: Context, request: ScoutRequest, owner: str) -> ToolAnswer:
    from betterdb.service.scouting import scout_code
    from betterdb.text.scout_report import report_lines

    found = scout_code(context, request, lambda _: None)
    notes = [f"Note: {notice}" for notice in found.notices]
    lines = report_lines(found, str(Path(request.folder).resolve()), _SNIPPET_LINES)
    return ToolAnswer(tool_answers.assemble_lines([*notes, *lines], context.settings.token_budget), to_builtins(found))
