"""`add`: puts a program's messages into the queue of the store that keeps their project."""

import dataclasses
import itertools
import time
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError, OutageError
from betterdb.core.ids import derive_id
from betterdb.core.messages_meta import read_id
from betterdb.core.operations.programs import ADD, Added, AddRequest
from betterdb.core.records import ProjectLocation
from betterdb.git.repository import branch_at
from betterdb.ingest.items import PushedItem, encode_pushed, parse_item
from betterdb.ingest.private_words import without_earlier_private_words
from betterdb.ingest.switches import Switches
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.team import choice
from betterdb.service.team.forgotten import unknown_to_own_store
from betterdb.service.team.locating import locate
from betterdb.store.project_lookup import location_of
from betterdb.store.project_merging import settle_checkout
from betterdb.store.team_projects import find_team_project, team_project

_STORED_S = 5.0
_POLL_S = 0.02
_SHORT_QUEUE = 20
"""Behind more items than this, a sender is not kept waiting."""
_TERSE_BYTES = 12


@handles(ADD)
@handles(ADD, "connected")
def add(context: Context, request: AddRequest, owner: str) -> Added:
    item = _read(request)
    location = context.retry_on_outage(lambda: locate(context, request.folder, request.project))
    folder = location.worktree if request.project else request.folder
    is_off = request.is_off or context.switches.is_off(location, folder, item.meta.session_id)
    item = _admitted(context.switches, _unechoed(context, item, location.path or location.name), is_off=is_off)
    if is_off:
        return Added(is_stored=False, notices=["Nothing was stored: memory is switched off here."])
    if folder and not item.meta.branch:
        item = _with_meta(item, branch=branch_at(Path(folder)))
    item = context.spool.erasures.strip_item(item, choice.names_of(location))
    if team := context.team_for(location):
        item = context.retry_on_outage(lambda: _for_team(context, item, location))
        try:
            return team.post(ADD.name, msgspec.json.decode(encode_pushed(item)), Added, location=location)
        except OutageError as error:
            raise OutageError(f"The team's server at {team.url} did not take the messages. Add them again.") from error
    name = context.retry_on_outage(lambda: _own_project(context, request))
    return _push(context, _with_meta(item, project=name))


@handles(ADD, "server")
def add_for_member(context: Context, request: AddRequest, owner: str) -> Added:
    """Push the item as the token's holder's, whoever it names."""
    item, user = _read(request), context.store.people.user(owner)
    if user is None or any(read_id(name, "name") != name for name in (user.team, user.name)):
        raise InputError("Nothing was added: this token's name looks like a secret. Ask for one under another name.")
    meta, notices = item.meta, list(item.ignored)
    names_other_person = meta.person.casefold() not in ("", user.name.casefold())
    if names_other_person or meta.team.casefold() not in ("", user.team.casefold()):
        notices.append("the item names another user or team, but it belongs to the token's holder")
    if names_other_person and meta.session_id:  # two users' chats stay two, though one token sends them
        item = _with_meta(item, session_id=f"{meta.session_id}/{meta.person}")
    name = _team_project(context, owner, request.project) if request.project else meta.project or "unknown"
    team_project(context.store, owner, ProjectLocation(name=name))  # raises if the name is ambiguous
    item = _with_meta(item, project=name, team=user.team, person=user.name)
    added = _push(context, _unechoed(context, item, name))
    return replace(added, notices=notices)


def _read(request: AddRequest) -> PushedItem:
    """Read the item. It is never one of our own batches, which may name any owner."""
    item = parse_item(msgspec.json.encode({"messages": None} | request.item))
    assert isinstance(item, PushedItem)
    return dataclasses.replace(item, private_words=item.private_words | request.private_words)


def _with_meta(item: PushedItem, **fields: str) -> PushedItem:
    return dataclasses.replace(item, meta=replace(item.meta, **fields))


def _unechoed(context: Context, item: PushedItem, project: str) -> PushedItem:
    """Take out what the session said in private before. A connected machine does so in its own store."""
    store, named = context.store, _with_meta(item, project=project)
    unecho = partial(without_earlier_private_words, store, item=named, way_in="add")
    kept = context.retry_on_outage(lambda: store.transact(unecho))
    return dataclasses.replace(kept, meta=item.meta)


def _admitted(switches: Switches, item: PushedItem, *, is_off: bool) -> PushedItem:
    """Note the messages that come while memory is off, and leave them out when the session sends them again.

    A terse one, such as "yes", is said often, so it is left out only as part of the list that it came in.
    """
    session = item.meta.session_id
    digests = [derive_id("added", session, each.role, each.id, each.time_ms, each.text) for each in item.messages]
    lists = list(itertools.accumulate(digests, derive_id, initial=derive_id("added", session)))
    if is_off:
        pairs = zip(digests, item.messages, strict=True)
        distinct = [id for id, each in pairs if each.id or each.time_ms or len(each.text.encode()) > _TERSE_BYTES]
        switches.merge((), [lists[-1], *distinct])
    start = max((count for count, id in enumerate(lists) if switches.is_withheld(id)), default=0)
    kept = [each for at, each in enumerate(item.messages) if at >= start and not switches.is_withheld(digests[at])]
    return item.with_only(kept)


def _for_team(context: Context, item: PushedItem, location: ProjectLocation) -> PushedItem:
    context.open()
    project = context.store.catalog.find(location)
    names = {location.name, project.name if project else location.name, context.store.catalog.id_for(location)}
    return unknown_to_own_store(context.store, item, names)


def _own_project(context: Context, request: AddRequest) -> str:
    """Return what an item calls the request's project: its name, as other producers do, unless another has it too."""
    context.open()
    catalog = context.store.catalog
    location = location_of(catalog, request.folder, request.project)
    settle_checkout(context.store, location)
    project = context.store.transact(lambda transaction: catalog.resolve(transaction, location))
    return project.name if [each.pk for each in catalog.named(project.name)] == [project.pk] else project.pk


def _team_project(context: Context, owner: str, id: str) -> str:
    """Return the name of a team's project, or its id if the name would lead elsewhere."""
    name = context.store.catalog.names([id]).get(id, id)
    try:
        named = find_team_project(context.store, owner, ProjectLocation(name=name))
    except InputError:
        return id
    return name if named and named.pk == id else id


def _push(context: Context, item: PushedItem) -> Added:
    """Queue the item, and wait a little for a worker to store it."""
    store, raw = context.store, encode_pushed(item)
    is_near_head = store.queued() <= _SHORT_QUEUE
    store.inbox.push(raw)
    give_up = time.monotonic() + _STORED_S
    try:
        while is_near_head and time.monotonic() < give_up:
            time.sleep(_POLL_S)
            if not store.inbox.awaits_storing(raw):
                context.indexes.catch_up()
                return Added(is_stored=True)
    except OutageError:
        pass  # it is in the queue
    return Added(is_stored=False)
