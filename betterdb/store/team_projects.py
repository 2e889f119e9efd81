"""Finds the project that a member of a team means: by its remote, by a folder of theirs, or by its name.

On a team's server, a project's `path` is "REMOTE (TEAM)", or an id of a member's folder or of a bare name.
"""

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id, is_id, team_of
from betterdb.core.records import ProjectLocation, Visibility
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.store.catalog import Project
from betterdb.store.database import Transaction
from betterdb.store.project_merging import merge_projects
from betterdb.store.store import Store


def team_project(store: Store, owner: str, location: ProjectLocation) -> Project:
    """Find or make the owner's project for a location, or for a bare name. Call it outside any transaction."""
    if project := find_team_project(store, owner, location):
        return project
    name = _name(location)
    return _resolve(store, ProjectLocation(name=name, path=_bare_path(owner, name)))


def team_project_id(store: Store, owner: str, location: ProjectLocation, *, may_create: bool) -> str | None:
    """As `team_project` or `find_team_project`, for every request: a known checkout takes one read."""
    if location.remote or location.path:
        key, clone = _key(owner, location), _clone(owner, location)
        bare = _bare_path(owner, key.name)
        if id := store.catalog.settled_id(key.path, clone, is_remote=bool(location.remote), unless_path=bare):
            return id
    project = (team_project if may_create else find_team_project)(store, owner, location)
    return project.pk if project else None


def find_team_project(store: Store, owner: str, location: ProjectLocation) -> Project | None:
    """Return None for a bare name that the team does not have. A remote or a folder always has a project."""
    if location.remote:
        project = _project_of_remote(store, _key(owner, location), _clone(owner, location))
    elif location.path:
        key = _key(owner, location)
        known = store.catalog.find(key, adopts_names=False)
        project = known if known and not is_id(known.path) else _resolve(store, key)  # a remote is kept
    else:
        return _by_name(store, owner, _name(location))
    _join_namesakes(store, owner, project.name, project)
    return project


def _key(owner: str, location: ProjectLocation) -> ProjectLocation:
    """Return what the catalog knows a member's remote or folder by."""
    if not location.remote:
        path = derive_id(owner, location.path)
        return ProjectLocation(name=_name(location), path=path, clone=_clone(owner, location))
    remote = one_line(redact(location.remote), 500)
    return ProjectLocation(name=remote.rpartition("/")[2], path=f"{remote} ({team_of(owner)})")


def _clone(owner: str, location: ProjectLocation) -> str:
    return location.clone and derive_id(owner, location.clone)


def _name(location: ProjectLocation) -> str:
    return one_line(redact(location.name), 200) or "unknown"


def _bare_path(owner: str, name: str) -> str:
    return derive_id(team_of(owner), "name", name.casefold())


def _resolve(store: Store, key: ProjectLocation) -> Project:
    return store.transact(lambda transaction: store.catalog.resolve(transaction, key, adopts_names=False))


def _by_name(store: Store, owner: str, name: str) -> Project | None:
    """Of several with this name, prefer one that the owner wrote to, then a repository, then one they can read."""
    named = _join_namesakes(store, owner, name)
    if not named:  # it may have been merged into a project of another name
        return store.catalog.find(ProjectLocation(name=name, path=_bare_path(owner, name)), adopts_names=False)
    if len(named) == 1:
        return named[0]
    visible = store.memories.partitions(Visibility(project=None, owner=owner))

    def rank(project: Project) -> tuple[bool, bool, bool]:
        owners = {each.owner for each in visible if each.project == project.pk}
        return owner in owners, not is_id(project.path), bool(owners)

    best = max(map(rank, named))
    chosen = [project for project in named if rank(project) == best]
    if len(chosen) > 1 and any(best):
        ids = ", ".join(project.pk for project in chosen)
        raise InputError(f"Several projects are called {name}. Name one by its id: {ids}.")
    return chosen[0]


def _join_namesakes(store: Store, owner: str, name: str, own: Project | None = None) -> list[Project]:
    """Return the team's projects with this name or id, once those made of the bare name are merged into the real one.

    The real one is the only repository of that name, or else the only folder. `own` may hold no memories yet.
    """
    team = team_of(owner)
    named = store.catalog.namesakes(name)
    if not named or (len(named) == 1 and (own or named[0].path.endswith(f" ({team})"))):
        return named
    writers = {(each.project, each.owner) for each in store.memories.partitions() if team_of(each.owner) == team}
    bare, repositories, folders = [], [], []
    for project in named:
        members = {member for id, member in writers if id == project.pk}
        paths_of_0_1_0 = (derive_id(member, "name", project.name) for member in {owner, *members})
        if project.path in (_bare_path(owner, project.name), *paths_of_0_1_0):
            bare.append(project)
        elif project.path.endswith(f" ({team})"):
            repositories.append(project)
        elif members or project == own:
            folders.append(project)
    real = repositories or folders
    target = real[0] if len(real) == 1 else next(iter(bare), None)
    for project in bare:
        if target and project != target:
            merge_projects(store, project, target)
    return [*repositories, *folders, *(project for project in bare if project == target)]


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
