"""The MCP resources that sum up memories, as compact text."""

from betterdb.core.kinds import FACT_KINDS, KINDS
from betterdb.core.operations.base import Request
from betterdb.core.operations.search import PERSONAL_SUMMARY, SHARED_SUMMARY
from betterdb.core.records import Visibility
from betterdb.core.strings import one_line
from betterdb.core.times import to_day
from betterdb.recall.tool_answers import assemble_lines
from betterdb.service.context import Context
from betterdb.service.handlers import handles

_PER_PROJECT = 5
_READ = 200


@handles(PERSONAL_SUMMARY)
def personal_summary(context: Context, request: Request, owner: str) -> str:
    store = context.store
    counts = store.memories.counts(Visibility(project=None, owner=owner))
    names, lines = store.catalog.names(counts), []
    for project in sorted(filter(counts.__getitem__, counts), key=counts.__getitem__, reverse=True):
        visibility = Visibility(project=project, owner=owner)
        latest = store.memories.newest(visibility, FACT_KINDS, _READ)
        offered = {
            each.id: each for each in (*store.memories.pinned(visibility), *sorted(latest, key=lambda m: not m.basis))
        }
        own = [each for each in offered.values() if each.owner == owner and each.is_current]
        lines.append(f"{one_line(names.get(project, project), 60)} (memories: {counts[project]})")
        lines += (
            f"- [{to_day(each.created_at_ms)}, {'pinned' if each.pinned else each.kind}, id {each.id}] "
            + one_line(each.text, 240)
            for each in own[:_PER_PROJECT]
        )
    return assemble_lines(lines, context.settings.token_budget) or "Nothing is remembered yet."


@handles(SHARED_SUMMARY)
def shared_summary(context: Context, request: Request, owner: str) -> str:
    store = context.store
    shared = store.memories.newest(Visibility(project=None, owner=owner), KINDS, _READ, only_shared=True)
    names = store.catalog.names(memory.project for memory in shared)
    lines = [
        f"- [{to_day(each.created_at_ms)}, {one_line(names.get(each.project, ''), 60)}, by {each.author}, "
        f"id {each.id}] {one_line(each.text, 240)}"
        for each in shared
        if each.is_current and not each.closed
    ]
    return assemble_lines(lines, context.settings.token_budget) or "Nothing is shared yet."
