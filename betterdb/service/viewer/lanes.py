"""What each lane of the pipeline is doing."""

from betterdb.core.lanes import LANES
from betterdb.core.operations.base import Answer, Request
from betterdb.core.times import to_iso
from betterdb.service.context import Context


class LaneInfo(Answer, frozen=True, kw_only=True):
    name: str
    waiting: int
    is_due: bool
    """Otherwise all that waits is planned for later."""
    needs_chat: bool
    failed: int
    last_done_at: str | None
    stall: str | None


def lanes(context: Context, request: Request, owner: str) -> list[LaneInfo]:
    store = context.store
    found = []
    for name, backlog in store.backlogs.items():
        waiting = store.queued() if name == "store" else backlog.size()
        done_ms, stall = store.health.last_success_ms(name), store.health.stall(name)
        found.append(
            LaneInfo(
                name=name,
                waiting=waiting,
                is_due=bool(waiting if name == "store" else backlog.active()),
                needs_chat=LANES[name].needs_chat,
                failed=backlog.failed(),
                last_done_at=to_iso(done_ms) if done_ms else None,
                stall=stall.error if stall and waiting else None,
            )
        )
    return found
