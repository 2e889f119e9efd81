"""Forgets, on the command line, in the viewer and as an MCP tool."""

from msgspec.structs import replace

from betterdb.core.operations.base import ToolAnswer
from betterdb.core.operations.forget import FORGET, FORGET_TOOL, ForgetRequest, ForgetResult
from betterdb.core.operations.hits import Hit
from betterdb.core.strings import one_line
from betterdb.memories.forget import forgetting
from betterdb.memories.forget.former_store import former_store
from betterdb.recall import tool_answers
from betterdb.service.context import Context
from betterdb.service.handlers import handles


@handles(FORGET)
def forget(context: Context, request: ForgetRequest, owner: str) -> ForgetResult:
    with former_store(context.home, context.store, purges=request.confirmed) as former:
        result = forgetting.forget(context.store, context.home.path / "spool", request, owner, former.store)
    if not request.confirmed:
        return replace(result, notices=[*result.notices, *former.notices])
    context.indexes.catch_up()
    return replace(result, notices=[*context.purger.wait(), *former.notices])


@handles(FORGET_TOOL)
def forget_tool(context: Context, request: ForgetRequest, owner: str) -> ToolAnswer:
    result = forget(context, request, owner)
    data = {"matched": [hit.id for hit in result.matched], "removed": result.removed}
    return ToolAnswer(_describe_result(result), data)


def _describe_result(result: ForgetResult) -> str:
    if not result.matched:
        return "Nothing was removed: there is no memory with that id."
    if result.removed:
        return " ".join([f"Forgot {', '.join(hit.id for hit in result.matched)}.", *result.notices])
    lines = ["Nothing was removed yet. Call again with confirmed=true to forget this for good:"]
    lines += map(_describe, result.matched)
    if result.shortened:
        lines += ["These stay, and lose only the sentences that say it:", *map(_describe, result.shortened)]
    return "\n".join([*lines, *result.notices])


def _describe(hit: Hit) -> str:
    return f"{tool_answers.heading(hit)}\n{one_line(hit.text, 400)}"
