"""Confines a caller of the team's server to what is theirs.

Whatever they name is turned into ids of their own or their team's before any operation sees it. So no operation opens a
path for them, and no id that they choose can meet another person's.
"""

from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.store.catalog import Project
from betterdb.store.store import Store
from betterdb.store.team_projects import team_project_id

IfUnknown = Literal["create", "read as empty", "refuse"]

_NO_PROJECT = derive_id("no project")


def visible_projects(store: Store, owner: str) -> list[Project]:
    counts = store.memories.counts(Visibility(project=None, owner=owner))
    return [project for id, count in counts.items() if count and (project := store.catalog.project(id))]


def own_id(owner: str, id: str) -> str:
    return derive_id(owner, id)


def confine_request(store: Store, owner: str, fields: dict[str, Any], *, if_unknown: IfUnknown) -> dict[str, Any]:
    """Replace a request's `place`, which a connected machine sends, or its project's name, with a project's id."""
    try:
        location = msgspec.convert(fields.get("place"), ProjectLocation | None)
        name = msgspec.convert(fields.get("project"), str | None)
    except msgspec.ValidationError as error:
        raise InputError(f"The project is not valid: {error}.") from None
    confined = fields | {"folder": "/"}
    if not (name or location):
        return confined
    location = location or ProjectLocation(name=name or "")
    project = team_project_id(store, owner, location, may_create=if_unknown == "create")
    if project is None and if_unknown == "refuse":
        raise NotFoundError(f"There is no project {one_line(redact(location.name), 200)}. Check the name.")
    return confined | {"project": project or _NO_PROJECT}


def confine_batch(store: Store, owner: str, batch: Batch) -> Batch:
    """Give a batch its owner, and ids that are that owner's alone."""
    conversation = own_id(owner, batch.origin.conversation)
    location = ProjectLocation(name=team_project_id(store, owner, batch.origin.location, may_create=True) or "")
    return replace(
        batch,
        origin=replace(batch.origin, conversation=conversation, owner=owner, location=location),
        turns=tuple(replace(turn, id=own_id(owner, turn.id), conversation=conversation) for turn in batch.turns),
        removed=tuple(own_id(owner, id) for id in batch.removed),
        receipt=own_id(owner, batch.receipt) if batch.receipt else "",
    )
