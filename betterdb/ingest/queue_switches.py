"""Holds pushed items to the off switches. A worker may run on another machine, so it reads a copy of them in Valkey."""

from collections.abc import Sequence
from pathlib import PurePath

import msgspec

from betterdb.core import limits
from betterdb.core.erased import is_erased
from betterdb.core.records import LOCAL_OWNER, Origin, ProjectLocation, Turn
from betterdb.git import locations
from betterdb.ingest.switches import Switch
from betterdb.store import keys
from betterdb.store.store import Store


def publish_switches(store: Store, switches: Sequence[Switch]) -> None:
    store.database.call("SET", keys.SWITCHES, msgspec.json.encode(switches))


def switched_off(store: Store, origin: Origin, turns: Sequence[Turn]) -> list[Turn]:
    """Return the turns that may not be stored: memory is off for them now, or was when they were said.

    The switches are the local user's, and do not reach what belongs to a team's member.
    """
    raw = store.database.call("GET", keys.SWITCHES) if origin.owner == LOCAL_OWNER and turns else None
    if not (switches := msgspec.json.decode(raw or b"[]", type=list[Switch])):
        return []
    location = _location(store, origin)
    covering = [switch for switch in switches if _covers(switch, location, origin.session_id)]

    def is_off(turn: Turn) -> bool:
        of_files = (switch for switch in switches if switch.covers_files(turn.files, location))
        return any(switch.until_ms is None or switch.was_off_for(turn) for switch in (*covering, *of_files))

    off = {turn.id for turn in turns if is_off(turn)}
    has_errors = any(turn.role == "error" for turn in turns)
    earlier = filter(is_erased, store.turns.last(origin.conversation, limits.EXCHANGE_TURNS) if has_errors else ())
    calls = {turn.call for turn in (*earlier, *(turn for turn in turns if turn.id in off))} - {""}
    return [turn for turn in turns if turn.id in off or (turn.role == "error" and turn.call in calls)]


def _location(store: Store, origin: Origin) -> ProjectLocation:
    name = origin.location.name
    project = store.catalog.find(origin.location)
    if project and project.path:
        return ProjectLocation(name=project.name, path=project.path, worktree=project.path, remote=project.remote)
    path = name if locations.is_absolute(name) else ""
    return ProjectLocation(name=project.name if project else name, path=path, worktree=path)


def _covers(switch: Switch, location: ProjectLocation, session_id: str) -> bool:
    """A project that is known only by its name is off if a folder or a repository of that name is."""
    if location.path or switch.reach in ("everything", "session"):
        return switch.covers(location, location.path, session_id)
    return location.name.casefold() in (PurePath(each).name.casefold() for each in (switch.value, switch.remote))
