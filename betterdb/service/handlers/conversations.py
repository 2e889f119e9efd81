"""Lists, reads and hands off conversations."""

from collections.abc import Sequence

from msgspec.structs import asdict

from betterdb.core.errors import NotFoundError
from betterdb.core.operations import conversations as operations
from betterdb.core.operations.base import ById, ToolAnswer
from betterdb.core.operations.conversations import (
    Conversations,
    ConversationsRequest,
    Handoff,
    HandoffRequest,
    ListedCard,
    PageRequest,
    SessionPage,
    WholeSession,
)
from betterdb.core.records import Filters
from betterdb.core.redaction import redact
from betterdb.core.strings import count_tokens, one_line, printable
from betterdb.core.times import to_day, to_iso
from betterdb.guard.handoff import handoff
from betterdb.recall import tool_answers
from betterdb.recall.cards import shown_cards
from betterdb.recall.conversations import best_cards, latest_cards
from betterdb.recall.recent_work import latest_of_person
from betterdb.recall.session_pages import page_of, read_session
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.catalog import Conversation
from betterdb.store.project_lookup import visibility_of
from betterdb.store.session_lookup import find_session
from betterdb.text.typed_times import typed_period

PAGE_TOKENS = 6_000


@handles(operations.CONVERSATIONS)
def conversations(context: Context, request: ConversationsRequest, owner: str) -> Conversations:
    store = context.store
    since_ms, until_ms = typed_period(request.since, request.until, store.clock())
    filters = Filters(since_ms=since_ms, until_ms=until_ms, branch=request.branch)
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    if visibility is None:
        return Conversations(conversations=[])
    notices: list[str] = []
    if printable(request.query).strip():
        found, notices = best_cards(store, context.searcher, redact(request.query), visibility, filters, request.most)
    else:
        reader = context.indexes.keywords.reader(visibility)
        found = [(card, 0.0) for card in latest_cards(store, reader, visibility, filters, request.most + 1)]
    cards = shown_cards(store, [card for card, _ in found])
    listed = [ListedCard(**asdict(card), relevance=round(each[1], 2)) for card, each in zip(cards, found, strict=True)]
    return Conversations(conversations=listed[: request.most], has_more=len(listed) > request.most, notices=notices)


@handles(operations.LIST_CONVERSATIONS)
def list_conversations(context: Context, request: ConversationsRequest, owner: str) -> ToolAnswer:
    found = conversations(context, request, owner)
    return tool_answers.assemble_cards(found, context.settings.token_budget, has_query=bool(request.query.strip()))


@handles(operations.READ_SESSION, "server")
def whole_session(context: Context, request: ById, owner: str) -> WholeSession:
    return read_session(context.store, find_session(context.store, request.id, owner))


@handles(operations.SHOW_SESSION)
def show_session(context: Context, request: PageRequest, owner: str) -> SessionPage:
    return page_of(whole_session(context, request, owner), request.page, PAGE_TOKENS)


@handles(operations.HANDOFF_BY_ID, "server")
def handoff_by_id(context: Context, request: ById, owner: str) -> Handoff:
    return _handoff_of(context, find_session(context.store, request.id, owner))


@handles(operations.HANDOFF)
def hand_off(context: Context, request: HandoffRequest, owner: str) -> Handoff:
    store = context.store
    session_id = request.session_id
    if session_id is None:
        visibility = visibility_of(store.catalog, request, owner)
        latest = latest_of_person(store, visibility) if visibility else []
        if not latest:
            raise NotFoundError(
                "This project has no conversation of yours; headless runs do not count. "
                "Give a session's id from `betterdb conversations --all`."
            )
        session_id = latest[0].session_id
    return handoff_by_id(context, ById(id=session_id), owner)


def _handoff_of(context: Context, parts: Sequence[Conversation]) -> Handoff:
    last = max(parts, key=lambda each: (not each.is_subagent, each.last_said_at_ms))
    project = context.store.catalog.names([last.project]).get(last.project, "")
    facts = (last.client, project, last.branch and f"branch {last.branch}", to_day(last.last_said_at_ms))
    heading = f"Hand-off of conversation {one_line(last.session_id, 60)} ({', '.join(filter(None, facts))})"
    text = "\n".join(
        (
            tool_answers.fit(heading, 65),
            handoff(context.store, parts),
            "`betterdb show` and get_memory take the id above, and give the whole conversation.",
        )
    )
    ended_at = to_iso(last.last_said_at_ms)
    return Handoff(session_id=last.session_id, ended_at=ended_at, text=text, tokens=count_tokens(text))
