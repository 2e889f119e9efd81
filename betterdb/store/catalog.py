"""The catalog: projects, the aliases that lead to them, and conversations."""

import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from redis_om import Field, HashModel

from betterdb.core.ids import derive_id, is_id
from betterdb.core.records import ProjectLocation
from betterdb.git.locations import is_home
from betterdb.git.repository import find_repository, holds_home
from betterdb.store import keys
from betterdb.store.database import Database, StorePart, Transaction, texts

_NAMES = """
local ids = redis.call('SMEMBERS', KEYS[1])
for i, id in ipairs(ids) do ids[i] = {id, redis.call('HGET', ARGV[1] .. id, 'name') or ''} end
return ids
"""


class CatalogEntry(HashModel):  # type: ignore[misc]
    class Meta:
        global_key_prefix = keys.PREFIX

    @classmethod
    def db(cls) -> Any:
        """Give redis-om no connection, or it would call localhost:6379. Entries are saved into our transactions."""
        return None


class Project(CatalogEntry, index=True):  # type: ignore[call-arg]
    pk: str = Field(primary_key=True)
    name: str
    path: str = ""
    remote: str = ""
    is_repository: bool = False

    @property
    def is_teams(self) -> bool:
        """Whether a team's server made it for a member: see `team_projects`."""
        return is_id(self.path.rpartition(" (")[2].removesuffix(")"))

    class Meta:
        model_key_prefix = "project"


class Conversation(CatalogEntry, index=True):  # type: ignore[call-arg]
    pk: str = Field(primary_key=True)
    project: str
    owner: str
    session_id: str
    client: str
    source: str
    is_subagent: bool = False
    is_headless: bool = False
    """A script's run, with no person in it."""
    branch: str = ""
    last_said_at_ms: int = 0
    revision: int = 0
    """Counts changes to its turns, so that work on an older state can tell."""
    ended_at_revision: int = 0
    forgets: int = 0

    class Meta:
        model_key_prefix = "conversation"


E = TypeVar("E", bound=CatalogEntry)


class Catalog(StorePart):
    def projects(self) -> list[Project]:
        return _by_name(load_entries(self._database, Project, texts(self._database.call("SMEMBERS", keys.PROJECTS))))

    def project(self, id: str, transaction: Transaction | None = None) -> Project | None:
        if transaction:
            transaction.watch(Project.make_primary_key(id))
        return next(iter(load_entries(self._database, Project, [id])), None)

    def names(self, ids: Iterable[str]) -> dict[str, str]:
        return {project.pk: project.name for project in load_entries(self._database, Project, set(ids))}

    def namesakes(self, name: str) -> list[Project]:
        """Return every project with this name, in any case, or with this id. Only those are loaded."""
        pairs = self._database.call("EVAL", _NAMES, 1, keys.PROJECTS, Project.make_primary_key(""))
        ids = (id for id, its_name in map(texts, pairs) if name.casefold() in (its_name.casefold(), id))
        return _by_name(load_entries(self._database, Project, ids))

    def named(self, name: str) -> list[Project]:
        """Return the projects with this name or id, or else the one that a project of this name was merged into."""
        if is_id(name) and (project := self.project(name)):
            return [project]
        alike = [project for project in self.namesakes(name) if project.name.casefold() == name.casefold()]
        if found := [project for project in alike if project.name == name] or alike:
            return [project for project in found if not project.is_teams] or found
        return load_entries(self._database, Project, [self._alias(f"name:{name}")])

    def find(self, location: ProjectLocation, *, adopts_names: bool = True) -> Project | None:
        """Return the project that a location's aliases lead to. `adopts_names` lets a folder match a bare name."""
        if not location.path:
            named = self.named(location.name)
            return named[0] if len(named) == 1 else self.project(self._alias(f"name:{location.name}"))
        own, by_remote = self.of_checkout(location), self.of_remote(location)
        if own and self.has_left(location, own):
            return by_remote
        if own or (by_remote and not _is_given_up(by_remote, location)):
            return own or by_remote
        if not by_remote and (project := self._repository_above(location)):
            return project
        # Memories saved under a bare name belong to the first folder of that name that turns up.
        project = self.project(self._alias(f"name:{location.name}")) if adopts_names else None
        return project if project and not project.path else None

    def id_for(self, location: ProjectLocation) -> str:
        """Return the id that a location's project has, or would get, as it does again after it was forgotten."""
        return project.pk if (project := self.find(location)) else derive_id(*_aliases(location))

    def settled_id(self, path: str, clone: str, *, is_remote: bool, unless_path: str) -> str | None:
        """Return, in one round trip, the project that a path and a clone both lead to, with nothing left to record.

        If the path stands for a remote, the clone must have been seen with it. `unless_path` may lead to no other.
        """
        wanted = [_path_alias(path), *([f"clone:{clone}"] if clone else [])]
        had = [_had_alias(clone, path)] if clone and is_remote else []
        other, *found = self._database.call("HMGET", keys.ALIASES, _path_alias(unless_path), *wanted, *had)
        is_settled = all(found) and len({*found[: len(wanted)], other or found[0]}) == 1
        return found[0].decode() if is_settled else None

    def of_checkout(self, location: ProjectLocation) -> Project | None:
        """Return the project that this very clone or folder has written to, whatever its remote is now."""
        if location.clone and (project := self.of_clone(location.clone)):
            return project
        for path in dict.fromkeys(filter(None, (location.path, location.worktree))):
            if project := self.project(self._alias(_path_alias(path))):
                by_remote = self.of_remote(location)
                if not location.remote or project == by_remote:
                    return project
                # A folder that now holds a clone of something else is not the project that was there before.
                if not project.remote and not (by_remote and location.clone and self.clones(project)):
                    return project
        return None

    def of_clone(self, clone: str) -> Project | None:
        return self.project(self._alias(f"clone:{clone}"))

    def of_remote(self, location: ProjectLocation) -> Project | None:
        return self.project(self._alias(f"remote:{location.remote}")) if location.remote else None

    def clones(self, project: Project) -> list[str]:
        own = (alias for alias, id in self.aliases().items() if id == project.pk)
        return [alias.removeprefix("clone:") for alias in own if alias.startswith("clone:")]

    def has_had(self, clone: str, remote: str) -> bool:
        """Say whether a clone was seen with this remote."""
        return bool(self._alias(_had_alias(clone, remote)))

    def missed_rename(self, clone: str, remote: str) -> bool:
        """Say whether a clone was seen with other remotes, but never with this one, which its project now has."""
        return not self.has_had(clone, remote) and any(alias.startswith(f"had:{clone}:") for alias in self.aliases())

    def has_left(self, location: ProjectLocation, own: Project) -> bool:
        """Say whether a clone's new remote makes it another project, and does not just rename its own.

        It does if another clone has given the project another remote, as with two clones of a starter, or if the
        remote is another project's and clones remain behind.
        """
        if not (location.clone and location.remote and own.remote) or location.remote == own.remote:
            return False
        if self.has_had(location.clone, location.remote) or (by_remote := self.of_remote(location)) == own:
            return False
        return len(self.clones(own)) > 1 if by_remote else self.missed_rename(location.clone, own.remote)

    def resolve(self, transaction: Transaction, location: ProjectLocation, *, adopts_names: bool = True) -> Project:
        """Find the location's project or make one, and record the location's aliases."""
        transaction.watch(keys.ALIASES)
        aliases = _aliases(location)
        known = self.find(location, adopts_names=adopts_names)
        project = known or Project(pk=derive_id(*aliases), name=location.name)
        by_remote, own = self.of_remote(location), self.of_checkout(location)
        if own and own != known:  # the clone has left it, and `settle_checkout` has yet to move it
            aliases, project = [f"remote:{location.remote}"], project.model_copy(update={"remote": location.remote})
        elif known and by_remote and by_remote != known:  # `settle_checkout` decides whether the two are one
            aliases.remove(f"remote:{location.remote}")
        elif location.remote:
            aliases += [_had_alias(location.clone, location.remote)] if location.clone else []
            if not project.remote or not (by_remote or location.is_gone):
                project = project.model_copy(update={"remote": location.remote})
        if location.path and not (location.is_gone and project.path) and not _is_home_repository(project):
            project = project.model_copy(update={"path": location.path, "is_repository": location.is_repository})
        elif location.is_repository and location.path == project.path:
            project = project.model_copy(update={"is_repository": True})
        if project != known:
            self.save_project(transaction, project)
        if location.path or not known:
            transaction.hset(keys.ALIASES, {alias: project.pk for alias in aliases if self._alias(alias) != project.pk})
        return project

    def bind_clone(self, transaction: Transaction, clone: str, remote: str, project: Project) -> None:
        """Make a clone lead to a project, and note that it has this remote."""
        transaction.hset(keys.ALIASES, dict.fromkeys((f"clone:{clone}", _had_alias(clone, remote)), project.pk))

    def note_written(self, transaction: Transaction, location: ProjectLocation, id: str) -> None:
        """Note which clone a saved memory or a conversation came from, so that it follows if the clone leaves."""
        if location.clone:
            transaction.add("SADD", _written_key(location.clone), id)

    def written_in(self, clone: str) -> set[str]:
        return set(texts(self._database.call("SMEMBERS", _written_key(clone))))

    def move_conversation(self, transaction: Transaction, conversation: Conversation, target: Project) -> None:
        transaction.add("ZREM", keys.conversations_of(conversation.project), conversation.pk)
        self.save_conversation(transaction, conversation.model_copy(update={"project": target.pk}))

    def save_project(self, transaction: Transaction, project: Project) -> None:
        project.save(transaction)
        transaction.add("SADD", keys.PROJECTS, project.pk)

    def add_alias(self, alias: str, project: str, transaction: Transaction) -> None:
        """Make an alias lead to a project, unless it already leads somewhere."""
        transaction.add("HSETNX", keys.ALIASES, alias, project)

    def redirect(self, transaction: Transaction, source: Project, target: Project) -> None:
        """Make everything that led to `source` lead to `target`."""
        self.watch_project(transaction, source.pk)
        moved = [alias for alias, project in self.aliases().items() if project == source.pk]
        names = (f"name:{source.name}", f"name:{source.pk}")  # an item in the queue may name it by its id
        transaction.hset(keys.ALIASES, dict.fromkeys([*moved, *names], target.pk))
        ids = texts(self._database.call("ZRANGE", keys.conversations_of(source.pk), 0, -1))
        transaction.watch(*map(Conversation.make_primary_key, ids))
        for conversation in load_entries(self._database, Conversation, ids):
            self.save_conversation(transaction, conversation.model_copy(update={"project": target.pk}))
        transaction.add("DEL", keys.conversations_of(source.pk))

    def remove(self, transaction: Transaction, project: Project) -> None:
        transaction.add("SREM", keys.PROJECTS, project.pk)
        transaction.add("DEL", project.key())

    def watch_project(self, transaction: Transaction, id: str) -> None:
        transaction.watch(keys.ALIASES, keys.conversations_of(id))

    def aliases(self) -> dict[str, str]:
        return {alias: id.decode() for alias, id in self._database.get_hash(keys.ALIASES).items()}

    def erase(self, transaction: Transaction, project: Project) -> None:
        """Remove a project with the names and paths that led to it."""
        self.remove(transaction, project)
        transaction.add_for(("DEL",), map(_written_key, self.clones(project)))
        transaction.add_for(("HDEL", keys.ALIASES), (alias for alias, id in self.aliases().items() if id == project.pk))

    def detach(self, transaction: Transaction, conversation: Conversation) -> None:
        """Take a forgotten conversation out of its project. Its entry stays, to list its markers and count forgets."""
        transaction.add("ZREM", keys.conversations_of(conversation.project), conversation.pk)
        self.save_conversation(transaction, conversation.model_copy(update={"project": "", "source": "", "branch": ""}))

    def is_importing(self, id: str) -> bool:
        return bool(self._database.call("SISMEMBER", keys.IMPORTING, id))

    def set_importing(self, transaction: Transaction, id: str, is_importing: bool) -> None:
        transaction.add("SADD" if is_importing else "SREM", keys.IMPORTING, id)

    def every_conversation(self) -> list[Conversation]:
        """Return all, the oldest first. Keys are scanned: a walk by project would miss one that a merge moves."""
        ids = {id for page in self._database.scan_ids(Conversation.make_primary_key("")) for id in page}
        found = load_entries(self._database, Conversation, ids)
        return sorted(found, key=lambda each: (each.last_said_at_ms, each.pk))

    def conversation(self, id: str, transaction: Transaction | None = None) -> Conversation | None:
        """Return a conversation's entry. Every write to its turns or memories must watch it, by its transaction."""
        if transaction:
            self.watch_conversation(transaction, id)
        return next(iter(load_entries(self._database, Conversation, [id])), None)

    def watch_conversation(self, transaction: Transaction, id: str) -> None:
        transaction.watch(Conversation.make_primary_key(id))

    def conversations(self, project: str, most: int = 0) -> list[Conversation]:
        """Return a project's conversations, the latest first. A `most` of 0 means all."""
        ids = self._database.call("ZREVRANGE", keys.conversations_of(project), 0, most - 1)
        return load_entries(self._database, Conversation, texts(ids))

    def save_conversation(self, transaction: Transaction, conversation: Conversation) -> None:
        conversation.save(transaction)
        if conversation.project:
            key = keys.conversations_of(conversation.project)
            transaction.add("ZADD", key, conversation.last_said_at_ms, conversation.pk)

    def _alias(self, alias: str) -> str:
        return str((self._database.call("HGET", keys.ALIASES, alias) or b"").decode())

    def _repository_above(self, location: ProjectLocation) -> Project | None:
        """Return the repository that a gone folder lay in, or the home repository under which 0.1.0 filed a folder."""
        path = location.path
        if location.remote or (location.is_repository and not location.is_gone):
            return None
        while path != (path := posixpath.dirname(path)):
            if location.is_gone or holds_home(path):
                project = self.project(self._alias(_path_alias(path)))
                if project and project.is_repository and (not is_home(path) or _is_home_repository(project)):
                    return project
        return None


def load_entries(database: Database, kind: type[E], ids: Iterable[str]) -> list[E]:
    hashes = database.call_many([("HGETALL", kind.make_primary_key(id)) for id in ids if id])
    return [kind(**{name.decode(): value.decode() for name, value in hash.items()}) for hash in hashes if hash]


def _by_name(projects: Iterable[Project]) -> list[Project]:
    return sorted(projects, key=lambda project: (project.name.lower(), project.pk))


def _aliases(location: ProjectLocation) -> list[str]:
    """Return the aliases that may lead to a location's project, the strongest evidence first."""
    if not location.path:
        return [f"name:{location.name}"]
    aliases = [f"{kind}:{value}" for kind, value in (("remote", location.remote), ("clone", location.clone)) if value]
    return aliases + list(dict.fromkeys(_path_alias(path) for path in (location.path, location.worktree) if path))


def _is_home_repository(project: Project) -> bool:
    """Say whether 0.1.0 made this project of a repository that holds the home folder. No new project is one."""
    return project.is_repository and project.path.startswith("/") and holds_home(project.path)


def _is_given_up(project: Project, location: ProjectLocation) -> bool:
    """Say whether the project had left this remote before the location was cloned from it, as one leaves a starter."""
    if not location.clone or not project.path.startswith("/") or project.path in (location.path, location.remote):
        return False
    theirs, ours = find_repository(Path(project.path)), find_repository(Path(location.path))
    if not theirs or not ours or theirs.error or theirs.remote == ours.remote:
        return False
    return theirs.configured_ns < ours.configured_ns


def _had_alias(clone: str, remote: str) -> str:
    return f"had:{clone}:{derive_id(remote)}"


def _written_key(clone: str) -> str:
    return f"{keys.PREFIX}:written_in:{clone}"


def _path_alias(path: str) -> str:
    is_windows = path[1:2] == ":"
    return f"path:{path.lower() if is_windows else path}"
