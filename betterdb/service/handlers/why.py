"""`why`: git is asked on this machine. The own store, and a chosen project's server, are given the clues."""

from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import asdict

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import ToolAnswer
from betterdb.core.operations.why import (
    TRACE,
    WHY,
    WHY_TOOL,
    Clues,
    CommitInfo,
    Trace,
    TracedConversation,
    Why,
    WhyRequest,
)
from betterdb.core.records import LOCAL_OWNER, Visibility
from betterdb.core.redaction import redact
from betterdb.core.times import LAST_MS, to_iso
from betterdb.git import locations
from betterdb.recall import tool_answers
from betterdb.recall.clues import Question, question_for
from betterdb.recall.reasons import choose_quotations
from betterdb.recall.tracing import MOST_CONVERSATIONS, trace
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team.routing import forward
from betterdb.store.project_lookup import visibility_of
from betterdb.store.project_merging import settle_checkout
from betterdb.text.why_report import report_lines


@handles(WHY)
def why(context: Context, request: WhyRequest, owner: str) -> Why:
    return answer(context, request.target, question_for(Path(request.folder).resolve(), request.target))


@handles(WHY_TOOL)
def why_tool(context: Context, request: WhyRequest, owner: str) -> ToolAnswer:
    found = why(context, request, owner)
    notes = [f"Note: {notice}" for notice in found.notices]
    text = tool_answers.assemble_lines([*notes, *report_lines(found)], context.settings.token_budget)
    return ToolAnswer(text, to_builtins(found))


@handles(TRACE, "server")
def _trace_for_member(context: Context, request: Clues, owner: str) -> list[Trace]:
    visibility = visibility_of(context.store.catalog, request, owner)
    return _trace(context, visibility, request) if visibility else []


def answer(context: Context, target: str, question: Question) -> Why:
    traces, notices = _ask_stores(context, question)
    best: dict[tuple[str, str], Trace] = {}
    for each in sorted(traces, key=lambda each: each.rank, reverse=True):
        best.setdefault((each.card.session_id, each.card.started_at), each)
    return Why(
        target=target,
        code=redact(question.code.strip()),
        is_uncommitted=question.clues.sort == "line" and not question.commits,
        commits=[
            CommitInfo(
                hash=commit.hash,
                subject=redact(commit.subject),
                author=commit.author,
                authored_at=to_iso(min(max(0, commit.authored_at_ms), LAST_MS)),
            )
            for commit in question.commits
        ],
        conversations=[
            TracedConversation(
                **asdict(each.card),
                confidence=each.confidence,
                evidence=each.evidence,
                passages=choose_quotations(each.candidates, question.topic),
            )
            for each in list(best.values())[:MOST_CONVERSATIONS]
        ],
        notices=notices,
    )


def _ask_stores(context: Context, question: Question) -> tuple[list[Trace], list[str]]:
    """Return the traces in each project of the question, and what kept the team's server from answering."""
    traces: list[Trace] = []
    notices: list[str] = []
    for location in dict.fromkeys(locations.locate(str(folder)) for folder in dict.fromkeys(question.folders)):
        settle_checkout(context.store, location)
        if context.team_for(location):
            try:
                traces += forward(context, TRACE, question.clues, location)
            except BetterDBError as error:
                notices = [f"The conversations on the team's server are left out. {error}"]
        if project := context.store.catalog.find(location):
            traces += _trace(context, Visibility(project=project.pk, owner=LOCAL_OWNER), question.clues)
    return traces, notices


def _trace(context: Context, visibility: Visibility, clues: Clues) -> list[Trace]:
    return trace(context.store, context.indexes.keywords.reader(visibility), visibility, clues)
