"""What the team's server offers."""

import msgspec

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.operations import team
from betterdb.core.operations.base import InProject, Request
from betterdb.core.operations.index import DocumentsRequest
from betterdb.core.operations.memories import RememberRequest
from betterdb.core.operations.programs import ADD, AddRequest
from betterdb.core.operations.projects import PROJECTS, ProjectInfo, Projects
from betterdb.core.operations.send_history import SavedMemoriesRequest
from betterdb.core.operations.status import STATUS_RESOURCE
from betterdb.core.operations.table import OPERATIONS
from betterdb.core.records import Visibility
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.dispatch import checked_request
from betterdb.service.handlers import HANDLERS, handles
from betterdb.service.team import confinement, forgotten

_BESIDE_AN_ITEM = ("place", "minutes_east", "time_zone", "with_data")
"""What a connected machine adds to every request."""


@handles(team.PUSH, "server")
def _push(context: Context, request: team.PushRequest, owner: str) -> bool:
    batch = confinement.confine_batch(context.store, owner, request.batch)
    context.store.inbox.push(msgspec.json.encode(batch), first=batch.live)
    return True


@handles(team.HAS_TURN, "server")
def _has_turn(context: Context, request: team.HasTurnRequest, owner: str) -> bool:
    return bool(context.store.turns.get([confinement.own_id(owner, request.id)]))


@handles(team.COLLECT, "server")
def _collect(context: Context, request: team.CollectRequest, owner: str) -> list[int]:
    """Return the new turns of each of the receipt's batches that is searchable by now."""
    stored = context.store.inbox.receipt_counts(confinement.own_id(owner, request.receipt))
    context.indexes.catch_up()
    return stored


@handles(team.ERASURES, "server")
def _erasures(context: Context, request: Request, owner: str) -> team.Erasures:
    return forgotten.erasures_of(context.store, owner)


@handles(team.COPIES, "server")
def _copies(context: Context, request: team.Copies, owner: str) -> team.Copies:
    own = (memory for memory in reading.visible(context.store, request.ids, owner) if memory.owner == owner)
    ids = forgotten.copies_of(context.store, owner, request.digests)
    return team.Copies(ids=tuple(ids), digests=forgotten.digests_of(own))


@handles(team.MEMBERSHIP, "server")
def _membership(context: Context, request: Request, owner: str) -> team.Membership:
    store = context.store
    user, live = store.people.user(owner), store.vectors.generations().live
    return team.Membership(
        person=user.name if user else "",
        team=user.team if user else "",
        memories=store.memories.total(owner),
        embed_model=live.model if live else None,
        embed_dim=live.dim if live else None,
        vector_index=context.indexes.vector_index_name(),
    )


@handles(STATUS_RESOURCE, "server")
def _status(context: Context, request: Request, owner: str) -> str:
    member = _membership(context, request, owner)
    return f"Team: {member.team}\nMemories: {member.memories}\nEmbedder: {member.embed_model or 'not chosen yet'}"


@handles(PROJECTS, "server")
def _projects(context: Context, request: Request, owner: str) -> Projects:
    counts = context.store.memories.counts(Visibility(project=None, owner=owner))
    visible = sorted(confinement.visible_projects(context.store, owner), key=lambda project: project.name.casefold())
    return Projects(
        projects=[
            ProjectInfo(
                id=each.pk,
                name=each.name,
                path="",
                remote=each.path.rpartition(" (")[0],
                memories=counts.get(each.pk, 0),
            )
            for each in visible
        ]
    )


OFFERED = {name: each for name, each in OPERATIONS.items() if each.team in ("forwarded", "server")}


def run_for_member(context: Context, name: str, fields: object, owner: str) -> object:
    """Run an operation for a token's owner, confined to the projects that are theirs."""
    operation = OFFERED.get(name)
    if operation is None:
        raise NotFoundError("The team's server has no such operation. See docs/teams.md.")
    if not isinstance(fields, dict):
        raise InputError("The request is not valid: it must be a JSON object.")
    context.open()
    if operation is ADD:
        item = {name: value for name, value in fields.items() if name not in _BESIDE_AN_ITEM}
        fields = {"item": item, "place": fields.get("place")}
    known = operation.request.__struct_fields__
    if "folder" in known:
        fields = confinement.confine_request(context.store, owner, fields, if_unknown=_if_unknown(operation.request))
        if not fields.get("project") and "all_projects" in known:
            fields["all_projects"] = True
        elif not fields.get("project") and issubclass(operation.request, InProject):
            raise InputError("The server does not know where you work. Name a project.")
    handler = HANDLERS["server"].get(name) or HANDLERS["own store"][name]
    return handler(context, checked_request(operation, fields), owner)


def _if_unknown(request: type[Request]) -> confinement.IfUnknown:
    if issubclass(request, RememberRequest | AddRequest | DocumentsRequest | SavedMemoriesRequest):
        return "create"
    return "read as empty" if issubclass(request, InProject) else "refuse"
