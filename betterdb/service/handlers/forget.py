"""Forgets, on the command line, in the viewer and as an MCP tool."""

from msgspec.structs import replace

from betterdb.core.operations.forget import FORGET, FORGET_TOOL, ForgetRequest, ForgetResult
from betterdb.core.strings import one_line
from betterdb.memories.forget import forgetting
from betterdb.recall import tool_answers
from betterdb.service.context import Context
from betterdb.service.handlers import handles

_OUTSIDE_VALKEY = (
    "The Valkey server's own files and backups may hold the text until they are rewritten. See docs/forgetting.md."
)


@handles(FORGET)
def forget(context: Context, request: ForgetRequest, owner: str) -> ForgetResult:
    result = forgetting.forget(context.store, context.home.path / "spool", request, owner)
    if not request.confirmed:
        return result
    context.indexes.catch_up()
    notices = context.purger.wait()
    if context.valkey is None and (result.memories or result.turns or result.queued):
        notices.append(_OUTSIDE_VALKEY)
    return replace(result, notices=notices)


@handles(FORGET_TOOL)
def forget_tool(context: Context, request: ForgetRequest, owner: str) -> str:
    result = forget(context, request, owner)
    if not result.matched:
        return "Nothing was removed: there is no memory with that id."
    if result.removed:
        return f"Forgot {result.matched[0].id}."
    preview = f"{tool_answers.heading(result.matched[0])}\n{one_line(result.matched[0].text, 400)}"
    return f"Nothing was removed yet. Call again with confirmed=true to forget this for good:\n{preview}"
