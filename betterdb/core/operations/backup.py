"""Export and import."""

from betterdb.core.operations.base import Answer, Operation, PathOrName, Request


class TransferRequest(Request, frozen=True, kw_only=True):
    folder: str
    file: PathOrName


class Transferred(Answer, frozen=True, kw_only=True):
    """What an export holds, or what an import added."""

    memories: int
    turns: int
    errors: list[str]


EXPORT = Operation("export", TransferRequest, Transferred, team="here")
IMPORT = Operation("import", TransferRequest, Transferred)
