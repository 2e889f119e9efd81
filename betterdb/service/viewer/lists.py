"""The timeline, the open threads, and the entities to start from."""

from collections import Counter
from typing import Annotated

import msgspec

from betterdb.core.kinds import KINDS, NOTE_KINDS
from betterdb.core.operations.base import Answer, InProject, Limit
from betterdb.core.operations.history import EntityInfo
from betterdb.core.operations.hits import Hit, Listing
from betterdb.core.operations.search import ListRequest
from betterdb.core.records import Memory, Visibility
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.viewer.conversations import ConversationInfo, conversation_info
from betterdb.store.catalog import Conversation
from betterdb.store.project_lookup import visibility_of
from betterdb.store.store import Store
from betterdb.text.entities import entities_of

_NOTES_READ = 5_000
_RECENT_MEMORIES = 300
_ENTITIES = 40


class TimelineRequest(InProject, frozen=True, kw_only=True):
    all_projects: bool = False
    start: Annotated[int, msgspec.Meta(ge=0, le=2**31)] = 0
    limit: Limit = 40


class TimelineEntry(Answer, frozen=True, kw_only=True):
    """One of the two."""

    conversation: ConversationInfo | None = None
    memory: Hit | None = None


class Timeline(Answer, frozen=True, kw_only=True):
    entries: list[TimelineEntry]
    has_more: bool


def timeline(context: Context, request: TimelineRequest, owner: str) -> Timeline:
    """The reader's conversations, and the memories that come from none of them. The latest first."""
    store = context.store
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    events: list[Conversation | Memory] = (
        [*_conversations(store, visibility), *_notes(store, visibility)] if visibility else []
    )
    events.sort(key=_time_ms, reverse=True)
    entries = [
        TimelineEntry(memory=reading.hits(store, [each])[0])
        if isinstance(each, Memory)
        else TimelineEntry(conversation=conversation_info(store, each))
        for each in events[request.start : request.start + request.limit]
    ]
    return Timeline(entries=entries, has_more=len(events) > request.start + request.limit)


def threads(context: Context, request: ListRequest, owner: str) -> Listing:
    visibility = visibility_of(context.store.catalog, request, owner, all_projects=request.all_projects)
    found = reading.open_threads(context.store, visibility)[: request.limit] if visibility else []
    return Listing(memories=reading.hits(context.store, found))


def entities(context: Context, request: ListRequest, owner: str) -> list[EntityInfo]:
    visibility = visibility_of(context.store.catalog, request, owner, all_projects=request.all_projects)
    recent = context.store.memories.newest(visibility, KINDS, _RECENT_MEMORIES) if visibility else []
    named = Counter(entity for memory in recent for entity in entities_of(memory))
    return [EntityInfo(type=entity.type, name=entity.name) for entity, _ in named.most_common(_ENTITIES)]


def _conversations(store: Store, visibility: Visibility) -> list[Conversation]:
    """List the reader's conversations, less those of subagents, which are part of another."""
    projects = [visibility.project] if visibility.project else [project.pk for project in store.catalog.projects()]
    every = (each for project in projects for each in store.catalog.conversations(project))
    return [each for each in every if each.owner == visibility.owner and not each.is_subagent]


def _notes(store: Store, visibility: Visibility) -> list[Memory]:
    newest = store.memories.newest(visibility, NOTE_KINDS, _NOTES_READ)
    return [memory for memory in newest if not memory.conversation or memory.owner != visibility.owner]


def _time_ms(event: Conversation | Memory) -> int:
    return event.created_at_ms if isinstance(event, Memory) else event.last_said_at_ms
