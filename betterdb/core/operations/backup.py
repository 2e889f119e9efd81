"""Export and import."""

from typing import Annotated

import msgspec

from betterdb.core.operations.base import Answer, Operation, Request


class TransferRequest(Request, frozen=True, kw_only=True):
    folder: str
    file: Annotated[str, msgspec.Meta(min_length=1, max_length=4096)]


class Transferred(Answer, frozen=True, kw_only=True):
    """What an export holds, or what an import added."""

    memories: int
    turns: int
    errors: list[str]


EXPORT = Operation("export", TransferRequest, Transferred, team="here")
IMPORT = Operation("import", TransferRequest, Transferred)
