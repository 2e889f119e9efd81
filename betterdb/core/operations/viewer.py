"""Opening the viewer."""

from betterdb.core.operations.base import Answer


class ViewerAddress(Answer, frozen=True, kw_only=True):
    url: str
