"""Export and import."""

from typing import Any

from betterdb.core.operations.base import Answer, Operation, PathOrName, Request
from betterdb.core.operations.send_history import SentHistory


class TransferRequest(Request, frozen=True, kw_only=True):
    folder: str
    file: PathOrName
    force: bool = False
    """Replace the file, or remove what the export has forgotten, whatever that is."""
    confirms: str = ""
    """The id of a `Loss` that the user has seen and accepts."""


class Loss(Answer, frozen=True, kw_only=True):
    """What an export would have overwritten, or an import removed, and has left as it is."""

    id: str
    summary: str
    items: list[str] = []


class Transferred(Answer, frozen=True, kw_only=True):
    """What an export holds, or what an import added and removed."""

    memories: int = 0
    turns: int = 0
    errors: list[str] = []
    removed_memories: int = 0
    removed_turns: int = 0
    unconfirmed: Loss | None = None
    notices: list[str] = []
    sent: SentHistory | None = None
    """What an import passed on to the team's server."""


class OwnRecordsRequest(Request, frozen=True, kw_only=True):
    after: str = ""
    """The `next` of the page before."""


class OwnRecords(Answer, frozen=True, kw_only=True):
    """A page of what the caller has on a team's server, as export entries."""

    entries: list[dict[str, Any]]
    next: str | None


EXPORT = Operation("export", TransferRequest, Transferred, team="here")
IMPORT = Operation("import", TransferRequest, Transferred, team="here")
OWN_RECORDS = Operation("own-records", OwnRecordsRequest, OwnRecords, team="server")
