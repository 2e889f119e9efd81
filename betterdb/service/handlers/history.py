"""`history`, `update` and `about`: how a memory, or an entity, changed over time."""

from betterdb.core.errors import InputError
from betterdb.core.operations.base import ById
from betterdb.core.operations.history import ABOUT, HISTORY, AboutRequest, EntityInfo, History, LinkInfo, Story
from betterdb.core.redaction import redact
from betterdb.memories.versions import versions_of
from betterdb.recall import reading
from betterdb.recall.stories import related_entities, story
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.store.project_lookup import visibility_of
from betterdb.text.entities import normalize_name


@handles(HISTORY)
def history(context: Context, request: ById, owner: str) -> History:
    memories = versions_of(context.store, request.id, owner)
    shown = {memory.id for memory in memories}
    links = [
        LinkInfo(later=memory.id, relation=link.relation, earlier=link.id)
        for memory in memories
        for link in memory.links
        if not link.is_later and link.id in shown
    ]
    return History(memories=reading.hits(context.store, memories), links=links)


@handles(ABOUT)
def about(context: Context, request: AboutRequest, owner: str) -> Story:
    store = context.store
    if not normalize_name(name := redact(request.name)):
        raise InputError("The name is empty. Name a file, symbol, package, service, person or error.")
    visibility = visibility_of(store.catalog, request, owner, all_projects=request.all_projects)
    memories = (
        story(store, context.indexes.keywords.reader(visibility), name, visibility, request.limit) if visibility else []
    )
    itself, others = related_entities([reading.as_seen_by(memory, owner) for memory in memories], name)
    related = [EntityInfo(type=each.type, name=each.name) for each in others]
    return Story(type=itself.type if itself else None, memories=reading.hits(store, memories), related=related)
