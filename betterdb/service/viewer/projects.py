"""The projects that the page can choose, and their folders. The page names a project by its id, and never a folder."""

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id, is_id
from betterdb.core.operations.base import Answer, Request
from betterdb.core.operations.projects import PROJECTS, Projects
from betterdb.core.profile import PROFILE_ID
from betterdb.core.records import ProjectLocation
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here
from betterdb.service.team import choice


class Choice(Answer, frozen=True, kw_only=True):
    id: str
    name: str
    place: str
    """Its folder or remote, which tells it from a project of the same name."""
    memories: int
    former_id: str = ""
    """The id that it had before anything was stored in it."""


class ProjectFolders:
    """Knows the folders that `betterdb ui` was run in, as one with no memory yet is in no catalog."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._opened: dict[str, ProjectLocation] = {}

    def note_opened(self, location: ProjectLocation) -> str:
        """Return the id under which the page opens."""
        self._opened = self._opened | {(id := _unstored_id(location)): location}
        return id

    def choices(self, context: Context, request: Request, owner: str) -> list[Choice]:
        listed = run_here(context, PROJECTS.name, {})
        assert isinstance(listed, Projects)
        rows = {each.id: each for each in listed.projects if each.id != PROFILE_ID}
        found: dict[str, Choice] = {}
        for id, location in self._locations().items():
            stored = context.store.catalog.find(location)
            if stored and stored.pk in found:
                continue
            own = [rows.pop(stored.pk)] if stored and stored.pk in rows else []
            if context.team_for(location):
                theirs = (each for each in rows.values() if not each.path and each.remote == location.remote)
                own += (rows.pop(each.id) for each in list(theirs) if each.name.casefold() in choice.names_of(location))
            found[stored.pk if stored else id] = Choice(
                id=stored.pk if stored else id,
                name=stored.name if stored else location.name,
                place=location.path,
                memories=sum(each.memories for each in own),
                former_id=id if stored else "",
            )
        others = (
            Choice(id=each.id, name=each.name, place=each.path or each.remote, memories=each.memories)
            for each in rows.values()
        )
        return sorted([*found.values(), *others], key=lambda each: (each.name.casefold(), each.place))

    def request_fields(self, id: object) -> dict[str, str]:
        """Return the `folder` and `project` of a request about a project. With no id, it is about none."""
        if id is None:
            return {"folder": "/"}
        if not isinstance(id, str) or not is_id(id):
            raise InputError("The project is not valid. Choose one from the list.")
        catalog, locations = self._context.store.catalog, self._locations()
        if location := locations.get(id):
            stored = catalog.find(location)
            return {
                "folder": location.worktree or "/",
                "project": stored.pk if stored else location.path or location.name,
            }
        if stored := catalog.project(id):
            here = (each.worktree for each in reversed(self._opened.values()) if catalog.find(each) == stored)
            return {"folder": next(here, stored.path) or "/", "project": id}
        return {"folder": "/", "project": id}

    def _locations(self) -> dict[str, ProjectLocation]:
        """Return the opened folders, and then the projects that go to a team, which the own store may not have."""
        chosen = {_unstored_id(each): each for each in (self._context.team.projects if self._context.team else ())}
        return self._opened | {id: each for id, each in chosen.items() if id not in self._opened}


def _unstored_id(location: ProjectLocation) -> str:
    return derive_id("opened", location.path or location.name)
