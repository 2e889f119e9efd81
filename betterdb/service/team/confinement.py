"""Confines a caller of the team's server to what is theirs.

Whatever they name is turned into ids of their own or their team's before any operation sees it. So no operation opens a
path for them, and no id that they choose can meet another person's.
"""

from typing import Any

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.ids import derive_id, is_id, team_of
from betterdb.core.records import Batch, ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.memories.merging import merge_projects
from betterdb.store.catalog import Project
from betterdb.store.database import Transaction
from betterdb.store.store import Store


def visible_projects(store: Store, owner: str) -> list[Project]:
    counts = store.memories.counts(Visibility(project=None, owner=owner))
    return [project for id, count in counts.items() if count and (project := store.catalog.project(id))]


def own_id(owner: str, id: str) -> str:
    return derive_id(owner, id)


def confine_request(store: Store, owner: str, fields: dict[str, Any], *, may_create: bool) -> dict[str, Any]:
    """Replace a request's `place`, which a connected machine sends, or its project's name, with a project's id."""
    try:
        location = msgspec.convert(fields.get("place"), ProjectLocation | None)
        name = msgspec.convert(fields.get("project"), str | None)
    except msgspec.ValidationError as error:
        raise InputError(f"The project is not valid: {error}.") from None
    confined = fields | {"folder": "/"}
    if name or location:
        confined["project"] = _project(
            store, owner, location or ProjectLocation(name=name or ""), may_create=may_create
        ).pk
    return confined


def confine_batch(store: Store, owner: str, batch: Batch) -> Batch:
    """Give a batch its owner, and ids that are that owner's alone."""
    conversation = own_id(owner, batch.origin.conversation)
    location = ProjectLocation(name=_project(store, owner, batch.origin.location, may_create=True).pk)
    return replace(
        batch,
        origin=replace(batch.origin, conversation=conversation, owner=owner, location=location),
        turns=tuple(replace(turn, id=own_id(owner, turn.id), conversation=conversation) for turn in batch.turns),
        receipt=own_id(owner, batch.receipt) if batch.receipt else "",
    )


def _project(store: Store, owner: str, location: ProjectLocation, *, may_create: bool) -> Project:
    """Find or make the project. Clones of one remote are one within a team; any other is its owner's alone."""
    name = one_line(redact(location.name), 200) or "unknown"
    clone = location.clone and derive_id(owner, location.clone)
    if location.remote:
        remote = one_line(redact(location.remote), 500)
        key = ProjectLocation(name=remote.rpartition("/")[2], path=f"{remote} ({team_of(owner)})")
        return _project_of_remote(store, key, clone)
    if location.path:
        key = ProjectLocation(name=name, path=derive_id(owner, location.path), clone=clone)
        if (known := store.catalog.find(key, adopts_names=False)) and not is_id(known.path):
            return known  # the team's, which keeps its remote
    else:
        named = [each for each in visible_projects(store, owner) if name.casefold() in (each.name.casefold(), each.pk)]
        if len(named) > 1:
            raise InputError(
                f"Several projects are called {name}. Name one by its id: {', '.join(p.pk for p in named)}."
            )
        if named:
            return named[0]
        if not may_create:
            raise NotFoundError(f"There is no project {name}. `betterdb projects` lists them.")
        key = ProjectLocation(name=name, path=derive_id(owner, "name", name))
    return store.transact(lambda transaction: store.catalog.resolve(transaction, key, adopts_names=False))


def _project_of_remote(store: Store, key: ProjectLocation, clone: str) -> Project:
    """Find or make a remote's project. A remote that is new to the team renames the project of the caller's clone.

    A remote that has a project keeps it, and `clone` is an id of the caller's own, so no other's project is changed.
    """
    catalog = store.catalog

    def resolve(transaction: Transaction) -> tuple[Project, Project | None]:
        catalog.watch_project(transaction, "")
        own = catalog.of_clone(clone) if clone else None
        project = catalog.find(key, adopts_names=False)
        if project is None and own and not catalog.missed_rename(clone, own.path):
            project = own.model_copy(update={"path": key.path})
            catalog.save_project(transaction, project)
            catalog.add_alias(f"path:{key.path}", project.pk, transaction)
        project = project or catalog.resolve(transaction, key, adopts_names=False)
        if own and own.pk != project.pk and is_id(own.path) and catalog.clones(own) == [clone]:
            return project, own
        if clone and not (own and own.pk == project.pk and catalog.has_had(clone, key.path)):
            catalog.bind_clone(transaction, clone, key.path, project)
        return project, None

    project, without_remote = store.transact(resolve)
    if without_remote:  # it was the caller's alone
        merge_projects(store, without_remote, project)
    return project
