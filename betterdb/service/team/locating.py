"""Works out, on a connected machine, whether a request is about a chosen project. No name is sent to find out."""

from betterdb.core.errors import InputError
from betterdb.core.ids import is_id
from betterdb.core.operations.base import Request
from betterdb.core.operations.projects import PROJECTS, ProjectInfo
from betterdb.core.records import ProjectLocation
from betterdb.core.redaction import redact
from betterdb.git import locations
from betterdb.service.context import Context
from betterdb.service.team import choice
from betterdb.service.team.client import TeamClient
from betterdb.store.catalog import Project


def locate(context: Context, folder: str, reference: str | None, *, name_may_be_folder: bool = True) -> ProjectLocation:
    """Locate the project that a caller in `folder` means by a name, an id, a folder or nothing."""
    here = locations.locate(folder)
    if not reference or reference.casefold() == here.name.casefold():
        return here
    path = locations.folder_named(folder, reference)
    if path and ("/" in reference or "\\" in reference or reference in (".", "..", "~")):
        return locations.locate(path)
    chosen = context.team.projects if context.team else ()
    known = [each for each in chosen if reference.casefold() in choice.names_of(each)]
    known = list({each.clone or each.path: each for each in known}.values())  # a renamed remote is chosen twice
    known += map(location_of_project, context.store.catalog.named(redact(reference)))
    distinct = {each.remote or each.path: each for each in reversed(known) if each.path}
    if len(distinct) > 1:
        paths = ", ".join(each.path for each in distinct.values())
        raise InputError(f"{len(distinct)} projects are called {reference}. Name one by its folder: {paths}.")
    if distinct:
        return next(iter(distinct.values()))
    if path and name_may_be_folder:
        return locations.locate(path)
    return known[0] if known else ProjectLocation(name=redact(reference))


def location_of_project(project: Project | ProjectInfo) -> ProjectLocation:
    if project.path:
        return locations.locate(project.path, remote=project.remote)
    if remote := project.remote:  # imported from a team's server
        return ProjectLocation(name=project.name, path=remote, remote=remote, is_repository=True, is_gone=True)
    return ProjectLocation(name=project.name)


def is_chosen(context: Context, team: TeamClient, project_id: str) -> bool:
    """Say whether a project of the own store is a chosen one."""
    project = context.store.catalog.project(project_id)
    return project is not None and team.takes(location_of_project(project))


def on_server(team: TeamClient, reference: str) -> ProjectLocation | None:
    """Return the project that the server already lists under this name or id, if there is just one."""
    listed = team.call(PROJECTS, Request()).projects
    named = [each for each in listed if reference.casefold() in (each.id, each.name.casefold())]
    return ProjectLocation(name=named[0].id) if len(named) == 1 else None


def team_location(context: Context, team: TeamClient, folder: str, reference: str | None) -> ProjectLocation | None:
    """Return where to read on the server: a chosen project, or one named by the server's own id. Otherwise None."""
    location = locate(context, folder, reference)
    if team.takes(location):
        return location
    return on_server(team, location.name) if not location.path and is_id(location.name) else None
