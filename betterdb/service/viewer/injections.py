"""What was injected, as the page shows it: each item's text, reason and cost. Receipts themselves hold no text."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta

from betterdb.core.errors import BetterDBError
from betterdb.core.ids import is_id
from betterdb.core.operations.base import Answer, Limit, Name, Request
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.viewer import GIVEN, Given, GivenRequest
from betterdb.core.times import local_date
from betterdb.git import locations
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


class Item(Answer, frozen=True, kw_only=True):
    id: str
    why: str
    tokens: int | None
    """Unknown in a receipt of an earlier release."""
    memory: Hit | None
    text: str
    """What stands for an item that is no memory, or no longer one."""
    quotes: list[str]
    is_not_useful: bool


class Injection(Answer, frozen=True, kw_only=True):
    at_ms: int
    occasion: str
    client: str
    session_id: str
    title: str
    """Of the conversation that received it. Empty if that is not stored."""
    tokens: int
    items: list[Item]


class DayCost(Answer, frozen=True, kw_only=True):
    day: date
    tokens: int
    injections: int


def injections(context: Context, request: InjectionsRequest, owner: str) -> list[Injection]:
    """List the latest injections, into one session or into all."""
    receipts = list(itertools.islice(context.receipts.latest_first(request.session_id), request.limit))
    given, follow_ups = _look_up(context, receipts, owner), FollowUps(context)

    def item(receipt: Receipt, id: str) -> Item:
        delivery, memory = receipt.delivery, given.memories.get(memory_id(id))
        sources = (memory_id(id), *delivery.sources.get(id, ()))
        found = {key: text for each in sources for key, text in given.quotes.get(each, {}).items()}
        places = context.not_useful.places.get(memory_id(id))
        return Item(
            id=id,
            why=delivery.reasons[id],
            tokens=delivery.costs.get(id),
            memory=memory,
            text="" if memory else wording_of(context.rule_files, receipt, id) or "It is no longer stored.",
            quotes=[found[key] for key in dict.fromkeys(delivery.parts) if key in found],
            is_not_useful=bool(places and follow_ups.place_of(receipt, id) in places),
        )

    return [
        Injection(
            at_ms=receipt.at_ms,
            occasion=receipt.moment,
            client=receipt.client,
            session_id=receipt.session_id,
            title=given.titles.get(receipt.session_id, ""),
            tokens=receipt.delivery.tokens,
            items=[item(receipt, id) for id in receipt.delivery.reasons],
        )
        for receipt in receipts
    ]


def cost(context: Context, request: Request, owner: str) -> list[DayCost]:
    """List the last days, the earliest first, those without an injection included."""
    tokens, counts = Counter[date](), Counter[date]()
    for receipt in context.receipts.latest_first():
        day = local_date(receipt.at_ms)
        tokens[day] += receipt.delivery.tokens
        counts[day] += 1
    days = (local_date(context.store.clock()) - timedelta(days=back) for back in reversed(range(_DAYS)))
    return [DayCost(day=day, tokens=tokens[day], injections=counts[day]) for day in days]


def _look_up(context: Context, receipts: Sequence[Receipt], owner: str) -> Given:
    """Ask the own store about all receipts, and a team's server about those of its projects."""
    own, team = browsing.given(context, _named_by(receipts), owner), context.team
    folders = {each.folder for each in receipts} if team else ()
    chosen = {folder for folder in folders if context.team_for(locations.locate(folder))}
    if team and chosen:
        with contextlib.suppress(BetterDBError):  # the transcript says that the server is away
            theirs = team.call(GIVEN, _named_by([each for each in receipts if each.folder in chosen]))
            return Given(
                memories=theirs.memories | own.memories,
                quotes=theirs.quotes | own.quotes,
                titles=own.titles | theirs.titles,
            )
    return own


def _named_by(receipts: Sequence[Receipt]) -> GivenRequest:
    deliveries = [each.delivery for each in receipts]
    return GivenRequest(
        ids=tuple(filter(is_id, {memory_id(id) for each in deliveries for id in each.reasons})),
        sources=tuple({id for each in deliveries for ids in each.sources.values() for id in ids}),
        keys=tuple({key for each in deliveries for key in each.parts}),
        sessions=tuple({each.session_id for each in receipts}),
    )
