"""Finds whose a pushed item is, and which project and conversation it belongs to."""

import itertools
from collections.abc import Iterator

from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id, owner_id
from betterdb.core.messages_meta import Meta
from betterdb.core.records import LOCAL_OWNER, Origin, ProjectLocation
from betterdb.ingest.items import PushedItem
from betterdb.ingest.repeats import Comparison
from betterdb.store import keys
from betterdb.store.store import Store
from betterdb.store.team_projects import find_team_project, team_project

CLIENT = "queue"


def origin_of(store: Store, item: PushedItem) -> Origin:
    """Return an item's origin. A team's project is given by its id, if it exists. Call it outside any transaction."""
    owner, name = owner_of(store, item.meta), item.meta.project or "unknown"
    location = ProjectLocation(name=name)
    if owner != LOCAL_OWNER and (project := find_team_project(store, owner, location)):
        location = ProjectLocation(name=project.pk, known_as=project.name)

    def is_free_or_its_own(session_id: str) -> bool:
        id = pushed_conversation(owner, name, session_id)
        return not store.turns.count(id) or Comparison(store, item, id).is_same_chat()

    session_id = item.meta.session_id or next(filter(is_free_or_its_own, session_ids(item)))
    return Origin(
        conversation=pushed_conversation(owner, name, session_id),
        session_id=session_id,
        client=CLIENT,
        source=keys.INBOX,
        location=location,
        owner=owner,
    )


def pushed_conversation(owner: str, project_name: str, session_id: str) -> str:
    """Return the id of the conversation that a session's pushed items make."""
    if owner == LOCAL_OWNER:
        return derive_id(CLIENT, project_name, session_id)
    return derive_id(owner, CLIENT, project_name.casefold(), session_id)


def with_team_project(store: Store, origin: Origin) -> Origin:
    """Make the team's project if the origin names a new one. Call it outside any transaction."""
    if origin.owner == LOCAL_OWNER or origin.location.known_as:
        return origin
    project = team_project(store, origin.owner, origin.location)
    return replace(origin, location=ProjectLocation(name=project.pk, known_as=project.name))


def owner_of(store: Store, meta: Meta) -> str:
    """Return whose an item is. Raise InputError where a guess could show one person's text to another."""
    if meta.team:
        return owner_id(meta.team, meta.person)
    if not meta.person:
        return LOCAL_OWNER
    holders = {token.owner for token in store.people.tokens()}
    teams = {user.team.casefold() for holder in holders if (user := store.people.user(holder))}
    own_teams = {team for team in teams if owner_id(team, meta.person) in holders}
    if not own_teams and store.people.may_be_local(meta.person, is_team_server=bool(teams)):
        return LOCAL_OWNER
    if len(own_teams or teams) == 1:
        return owner_id((own_teams or teams).pop(), meta.person)
    if teams:
        raise InputError("The item names a user but no team, and this store has several. Give `meta.team`.")
    raise InputError(
        "The item names a second user, and a store with no team is one person's. Give each user a token with "
        "`betterdb token add NAME --team TEAM` and replay it, or leave the user out. See docs/queue.md."
    )


def session_ids(item: PushedItem) -> Iterator[str]:
    """Yield the ids that a chat with none may have, from ever more of its opening. The first is the one of 0.1.0."""
    openings = [(message.role, message.text, message.is_fragment) for message in item.messages]
    id = item.meta.branch or None
    for opening in itertools.chain(openings, itertools.repeat(item.meta.timestamp)):
        yield (id := derive_id(id, opening))
