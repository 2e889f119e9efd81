"""What was injected, as the page shows it: each item's text, reason and cost. Receipts themselves hold no text."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import date, timedelta

from betterdb.core.errors import BetterDBError, NotFoundError
from betterdb.core.ids import is_id
from betterdb.core.operations.base import Answer, Limit, Name, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.viewer import GIVEN, Given, GivenRequest
from betterdb.core.times import local_date
from betterdb.git import locations
from betterdb.guard.advice import HANDOFF_HEADING, HANDOFF_ITEM
from betterdb.recall.outlines import GAP, filled_in, keys_in
from betterdb.service.context import Context
from betterdb.service.handlers import browsing
from betterdb.service.hooks.follow_ups import FollowUps
from betterdb.service.hooks.item_wording import wording_of
from betterdb.service.hooks.not_useful import memory_id
from betterdb.service.hooks.receipts import Receipt

_DAYS = 30


class InjectionsRequest(Request, frozen=True, kw_only=True):
    session_id: Name | None = None
    limit: Limit = 50


class ItemsRequest(Request, frozen=True, kw_only=True):
    session_id: Name
    at_ms: int


class Item(Answer, frozen=True, kw_only=True):
    id: str
    why: str
    tokens: int | None
    """Unknown in a receipt of an earlier release."""
    memory: Hit | None
    heading: str
    lines: list[str]
    """What it said under its label. Where the receipt has no outline, the memory's text or the sort of item."""
    has_gaps: bool
    is_not_useful: bool


class Injection(Answer, frozen=True, kw_only=True):
    at_ms: int
    occasion: str
    client: str
    session_id: str
    title: str
    """Of the conversation that received it. Empty if that is not stored."""
    tokens: int
    items: int


class DayCost(Answer, frozen=True, kw_only=True):
    day: date
    tokens: int
    injections: int


def injections(context: Context, request: InjectionsRequest, owner: str) -> list[Injection]:
    """List the latest injections, into one session or into all."""
    receipts = list(itertools.islice(context.receipts.latest_first(request.session_id), request.limit))
    titles = _look_up(context, receipts, _sessions_of, owner).titles
    return [
        Injection(
            at_ms=receipt.at_ms,
            occasion=_occasion_of(receipt),
            client=receipt.client,
            session_id=receipt.session_id,
            title=titles.get(receipt.session_id, ""),
            tokens=receipt.delivery.tokens,
            items=len(receipt.delivery.reasons),
        )
        for receipt in receipts
    ]


def _occasion_of(receipt: Receipt) -> str:
    """Clients tell of a compaction as a session's start."""
    is_restart = receipt.moment == "start" and HANDOFF_ITEM in receipt.delivery.reasons
    return "compaction" if is_restart else receipt.moment


def items(context: Context, request: ItemsRequest, owner: str) -> list[Item]:
    """List the items of one injection."""
    receipts = (each for each in context.receipts.latest_first(request.session_id) if each.at_ms == request.at_ms)
    if (receipt := next(receipts, None)) is None:
        raise NotFoundError("This injection is no longer on record.")
    given = _look_up(context, [receipt], lambda _: _named_by(receipt), owner)
    return [_item(context, receipt, id, given) for id in receipt.delivery.reasons]


def _item(context: Context, receipt: Receipt, id: str, given: Given) -> Item:
    delivery, memory = receipt.delivery, given.memories.get(memory_id(id))
    outline, places = delivery.outlines.get(id, ""), context.not_useful.places.get(memory_id(id))
    if outline and (memory or not is_id(memory_id(id))):
        text = filled_in(outline, given.quotes)
    else:
        text = memory.text if memory else wording_of(context.rule_files, receipt, id) or "It is no longer stored."
    return Item(
        id=id,
        why=delivery.reasons[id],
        tokens=delivery.costs.get(id),
        memory=memory,
        heading=HANDOFF_HEADING if id == HANDOFF_ITEM and outline else _title_of(memory),
        lines=[line.strip() for line in text.splitlines() if line.strip()],
        has_gaps=GAP in text and not given.quotes.keys() >= set(keys_in(outline)),
        is_not_useful=bool(places and FollowUps(context).place_of(receipt, id) in places),
    )


def _title_of(memory: Hit | None) -> str:
    return memory.conversation_title if memory and memory.kind in ("summary", "passage") else ""


def cost(context: Context, request: Request, owner: str) -> list[DayCost]:
    """List the last days, the earliest first, those without an injection included."""
    tokens, counts = Counter[date](), Counter[date]()
    for receipt in context.receipts.latest_first():
        day = local_date(receipt.at_ms)
        tokens[day] += receipt.delivery.tokens
        counts[day] += 1
    days = (local_date(context.store.clock()) - timedelta(days=back) for back in reversed(range(_DAYS)))
    return [DayCost(day=day, tokens=tokens[day], injections=counts[day]) for day in days]


def _look_up(
    context: Context, receipts: Sequence[Receipt], request_for: Callable[[Sequence[Receipt]], GivenRequest], owner: str
) -> Given:
    """Ask the own store about all receipts, and a team's server about those of its projects."""
    own, team = browsing.given(context, request_for(receipts), owner), context.team
    folders = {each.folder for each in receipts} if team else ()
    chosen = {folder for folder in folders if context.team_for(locations.locate(folder))}
    if team and chosen:
        with contextlib.suppress(BetterDBError):  # the transcript says that the server is away
            theirs = team.call(GIVEN, request_for([each for each in receipts if each.folder in chosen]))
            return Given(
                memories=theirs.memories | own.memories,
                quotes=theirs.quotes | own.quotes,
                titles=own.titles | theirs.titles,
            )
    return own


def _sessions_of(receipts: Sequence[Receipt]) -> GivenRequest:
    return GivenRequest(sessions=tuple({each.session_id for each in receipts}))


def _named_by(receipt: Receipt) -> GivenRequest:
    delivery = receipt.delivery
    return GivenRequest(
        ids=tuple(filter(is_id, map(memory_id, delivery.reasons))),
        sources=tuple({id for ids in delivery.sources.values() for id in ids}),
        handoff_of=receipt.session_id if HANDOFF_ITEM in delivery.reasons else None,
        keys=tuple({key for outline in delivery.outlines.values() for key in keys_in(outline)}),
        at_ms=receipt.at_ms,
    )
