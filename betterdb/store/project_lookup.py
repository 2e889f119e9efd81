"""Turns what a caller says (a name, an id, a folder, or nothing) into a project."""

from betterdb.core import limits
from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations.base import InProject
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.git import locations
from betterdb.store.catalog import Catalog, Project


def location_of(catalog: Catalog, folder: str, reference: str | None) -> ProjectLocation:
    """Return where to file new memories. A name that is not known yet makes a project."""
    found = _look_up(catalog, folder, reference)
    return ProjectLocation(name=found.pk, known_as=found.name) if isinstance(found, Project) else found


def existing_project(catalog: Catalog, folder: str, reference: str) -> Project:
    found = _look_up(catalog, folder, reference)
    if project := found if isinstance(found, Project) else catalog.find(found):
        return project
    raise NotFoundError(f"There is no project {one_line(reference, 200)}. `betterdb projects` lists them.")


def visibility_of(catalog: Catalog, request: InProject, owner: str, *, all_projects: bool = False) -> Visibility | None:
    """Return what to read, or None if the project has nothing yet."""
    if all_projects:
        return Visibility(project=None, owner=owner)
    found = _look_up(catalog, request.folder, request.project)
    project = found if isinstance(found, Project) else catalog.find(found)
    return Visibility(project=project.pk, owner=owner) if project else None


def _look_up(catalog: Catalog, folder: str, reference: str | None) -> Project | ProjectLocation:
    if reference is None:
        return locations.locate(folder)
    if locations.is_absolute(reference):
        return locations.locate(reference)
    name = redact(reference)[: limits.NAME_CHARS]
    if not name:
        raise InputError("The project's name is empty. Give a name or a folder.")
    named = catalog.named(name)
    if len(named) == 1:
        return named[0]
    if path := locations.folder_named(folder, reference):
        return locations.locate(path)
    if not named:
        return ProjectLocation(name=name)
    here = catalog.find(locations.locate(folder))
    if here in named:
        return here
    choices = ", ".join(project.path or project.pk for project in named)
    raise InputError(f"{len(named)} projects are called {name}. Name one by its folder or id: {choices}.")
