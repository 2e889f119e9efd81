"""Forgets, on the command line, in the viewer and as an MCP tool."""

from betterdb.core.operations.forget import ForgetRequest
from betterdb.core.strings import one_line
from betterdb.memories.forget import forgetting
from betterdb.recall import tool_answers
from betterdb.service.context import Context


def forget_tool(context: Context, request: ForgetRequest, owner: str) -> str:
    result = forgetting.forget(context, request, owner)
    if not result.matched:
        return "Nothing was removed: there is no memory with that id."
    if result.removed:
        return f"Forgot {result.matched[0].id}."
    preview = f"{tool_answers.heading(result.matched[0])}\n{one_line(result.matched[0].text, 400)}"
    return f"Nothing was removed yet. Call again with confirmed=true to forget this for good:\n{preview}"
