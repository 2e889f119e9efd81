"""What the page may ask for: some of the service's operations, and a few of its own that no other caller gets."""

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.ids import is_id
from betterdb.core.operations.base import ById, InProject, Operation, Request
from betterdb.core.operations.forget import ForgetRequest
from betterdb.core.operations.memories import REMEMBER
from betterdb.core.operations.search import ListRequest
from betterdb.core.operations.table import OPERATIONS
from betterdb.core.operations.viewer import NotesRequest, TimelineRequest
from betterdb.core.records import LOCAL_OWNER
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here, run_operation
from betterdb.service.handlers import Handler
from betterdb.service.viewer import briefing, forgetting, injections, lanes, rules, stores, tracing
from betterdb.service.viewer.projects import ProjectFolders

_SET_HERE = ("folder", "project", "caller", "agent_session")


class PageOperations:
    def __init__(self, context: Context, folders: ProjectFolders) -> None:
        self._context, self._folders = context, folders
        self._own: dict[str, tuple[type[Request], Handler]] = {
            "projects": (Request, folders.choices),
            "brief": (InProject, briefing.brief),
            "timeline": (TimelineRequest, stores.timeline),
            "transcript": (ById, stores.transcript),
            "memory": (ById, stores.memory),
            "notes": (NotesRequest, stores.notes),
            "entities": (ListRequest, stores.entities),
            "why": (tracing.TraceRequest, tracing.why),
            "injections": (injections.InjectionsRequest, injections.injections),
            "injected": (injections.ItemsRequest, injections.items),
            "cost": (Request, injections.cost),
            "rules": (InProject, rules.rules),
            "lanes": (Request, lanes.lanes),
            "forget-preview": (ForgetRequest, forgetting.preview),
        }

    def run(self, name: str, fields: object) -> object:
        if name not in self._own and not (name in OPERATIONS and OPERATIONS[name].in_viewer):
            raise NotFoundError("The viewer does not offer this.")
        if not isinstance(fields, dict):
            raise InputError("The request is not valid: it must be a JSON object.")
        place = self._folders.request_fields(fields.get("project"))
        fields = {field: value for field, value in fields.items() if field not in _SET_HERE} | place
        if name == REMEMBER.name:
            fields = self._checked_for_saving(fields)
        if own := self._own.get(name):
            return run_operation(self._context, Operation(name, own[0], object), own[1], fields, LOCAL_OWNER)
        return run_here(self._context, name, fields)

    def _checked_for_saving(self, fields: dict[str, object]) -> dict[str, object]:
        """Refuse a project that this machine does not write to, since saving would make one of that name."""
        project = str(fields.get("project", ""))
        is_unknown = not project or (is_id(project) and not self._context.store.catalog.project(project))
        if is_unknown and not fields.get("everywhere"):
            raise InputError("Nothing was stored: choose a project of this machine, or save it in your profile.")
        return fields | {"file": None}
