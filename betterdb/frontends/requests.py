"""Builds a request from a front end's arguments."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from betterdb.core.operations.base import Operation, RequestT
from betterdb.frontends.caller import command_caller


def build_request(operation: Operation[RequestT, Any], arguments: Mapping[str, Any], **fields: Any) -> RequestT:
    """Fill each field of the operation's request from `fields`, or else from the argument of the same name.

    Other arguments are ignored, and None leaves a field at its default. `folder` defaults to the working folder.
    """
    names = operation.request.__struct_fields__
    given = {name: value for name, value in {**arguments, **fields}.items() if name in names and value is not None}
    if "folder" in names and "folder" not in given:
        given["folder"] = str(Path.cwd())
    if "caller" in names and "caller" not in given:
        given["caller"] = command_caller(str(Path.cwd()))
    values: dict[str, Any] = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
    return operation.request(**values)
