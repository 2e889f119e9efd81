"""What the pipeline is doing, and what injections have cost."""

from collections import Counter
from typing import Annotated

import msgspec

from betterdb.core.operations.base import Answer, Request
from betterdb.core.times import DAY_MS, MINUTE_MS, to_iso
from betterdb.service.context import Context

_DAYS = 30


class LaneInfo(Answer, frozen=True, kw_only=True):
    name: str
    waiting: int
    failed: int
    last_done_at: str | None
    stall: str | None


class CostRequest(Request, frozen=True, kw_only=True):
    minutes_east: Annotated[int, msgspec.Meta(ge=-24 * 60, le=24 * 60)] = 0
    """The reader's time zone, which says where a day begins."""


class Day(Answer, frozen=True, kw_only=True):
    day: str
    tokens: int
    injections: int


def lanes(context: Context, request: Request, owner: str) -> list[LaneInfo]:
    store = context.store
    found = []
    for name, backlog in store.backlogs.items():
        waiting = store.queued() if backlog is store.backlogs["store"] else backlog.size()
        done_ms, stall = store.health.last_success_ms(name), store.health.stall(name)
        found.append(
            LaneInfo(
                name=name,
                waiting=waiting,
                failed=backlog.failed(),
                last_done_at=to_iso(done_ms) if done_ms else None,
                stall=stall.error if stall and waiting else None,
            )
        )
    return found


def cost(context: Context, request: CostRequest, owner: str) -> list[Day]:
    """The last days, the earliest first, those without an injection included."""
    shift_ms = request.minutes_east * MINUTE_MS
    today = (context.store.clock() + shift_ms) // DAY_MS
    tokens, injections = Counter[int](), Counter[int]()
    for receipt in context.receipts.latest_first():
        day = (receipt.at_ms + shift_ms) // DAY_MS
        tokens[day] += receipt.delivery.tokens
        injections[day] += 1
    days = range(today - _DAYS + 1, today + 1)
    return [Day(day=to_iso(day * DAY_MS)[:10], tokens=tokens[day], injections=injections[day]) for day in days]
