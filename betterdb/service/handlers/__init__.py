"""The functions that carry out the operations: one module for each subject."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal, TypeVar

from betterdb.core.operations.base import Operation
from betterdb.service.context import Context

Handler = Callable[[Context, Any, str], object]
"""Takes the request and its owner. A long one yields `Progress`, and last its answer."""
HandlerT = TypeVar("HandlerT", bound=Handler)
Side = Literal["own store", "connected", "server"]

HANDLERS: defaultdict[Side, dict[str, Handler]] = defaultdict(dict)


def handles(operation: Operation[Any, Any], side: Side = "own store") -> Callable[[HandlerT], HandlerT]:
    """Register a handler. One for a `connected` machine or a team's `server` there takes the place of the usual one."""

    def register(handler: HandlerT) -> HandlerT:
        HANDLERS[side][operation.name] = handler
        return handler

    return register
