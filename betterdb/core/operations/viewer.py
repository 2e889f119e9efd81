"""Opening the viewer."""

from betterdb.core.operations.base import Answer, InProject, Operation


class ViewerAddress(Answer, frozen=True, kw_only=True):
    url: str


OPEN_VIEWER = Operation("ui", InProject, ViewerAddress, team="here", needs_store=False)
