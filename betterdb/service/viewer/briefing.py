"""The brief that a project's next conversation will start with."""

from betterdb.core.operations.base import InProject
from betterdb.core.operations.hooks import BRIEF
from betterdb.core.times import zone_fields
from betterdb.git import locations
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here


def brief(context: Context, request: InProject, owner: str) -> object:
    """Return the brief, or None where memory is switched off, and so none is given."""
    if context.switches.is_off(locations.locate(request.folder), request.folder, ""):
        return None
    fields = {"folder": request.folder, "project": request.project} | zone_fields()
    return run_here(context, BRIEF.name, fields)
