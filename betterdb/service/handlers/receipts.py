"""Shows what was injected and what came of it, and takes the user's word that an item was not useful."""

import itertools

from betterdb.core.errors import NotFoundError
from betterdb.core.ids import is_id
from betterdb.core.operations.base import Latest
from betterdb.core.operations.hooks import LOG, RATE, Injected, InjectedItem, Injections, Rated, RateRequest
from betterdb.core.records import Memory
from betterdb.core.strings import one_line
from betterdb.core.times import to_iso
from betterdb.recall import reading
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.follow_ups import FollowUps
from betterdb.service.hooks.item_wording import wording_of
from betterdb.service.hooks.not_useful import ANY_PROMPT, UNPROMPTED, memory_id
from betterdb.service.hooks.receipts import Receipt

_KEPT_FROM = {UNPROMPTED: "the brief and from edits", ANY_PROMPT: "all prompts"}


@handles(LOG)
def log(context: Context, request: Latest, owner: str) -> Injections:
    receipts = list(itertools.islice(context.receipts.latest_first(), request.limit))
    ids = list({memory_id(id) for receipt in receipts for id in receipt.delivery.reasons})
    memories = {memory.id: memory for memory in reading.visible(context.store, ids, owner)}
    follow_ups = FollowUps(context)
    injections = [_injected(context, receipt, memories, follow_ups) for receipt in receipts]
    known = [item.followed_up for each in injections for item in each.items if item.followed_up is not None]
    return Injections(injections=injections, conversations_given=len(known), followed_up=sum(known))


def _injected(context: Context, receipt: Receipt, memories: dict[str, Memory], follow_ups: FollowUps) -> Injected:
    items = []
    for id, why in receipt.delivery.reasons.items():
        memory = memories.get(memory_id(id))
        missing = None if is_id(memory_id(id)) else one_line(wording_of(context.rule_files, receipt, id), 100)
        text = one_line(memory.text, 100) if memory else missing
        items.append(InjectedItem(id=id, why=why, text=text, followed_up=follow_ups.was_followed_up(receipt, memory)))
    return Injected(
        at=to_iso(receipt.at_ms),
        client=receipt.client,
        session_id=receipt.session_id,
        folder=receipt.folder,
        event=receipt.event,
        tokens=receipt.delivery.tokens,
        items=items,
    )


@handles(RATE)
def rate(context: Context, request: RateRequest, owner: str) -> Rated:
    """Keep an item from where it came, or let it come again."""
    id = memory_id(request.id)
    if request.is_useful and request.at_ms is None:
        context.not_useful.remove(id)
        return Rated(id=id, kept_from="")
    given = (
        (receipt, each)
        for receipt in context.receipts.latest_first()
        for each in receipt.delivery.reasons
        if is_id(id) and memory_id(each) == id and request.at_ms in (None, receipt.at_ms)
    )
    if (latest := next(given, None)) is None:
        raise NotFoundError(f"No memory {one_line(id, 40)} was injected. Take an id from `betterdb log`.")
    place = FollowUps(context).place_of(*latest)
    if request.is_useful:
        context.not_useful.remove(id, place)
        return Rated(id=id, kept_from="")
    context.not_useful.add(id, place)
    return Rated(id=id, kept_from=_KEPT_FROM.get(place, "prompts like that one"))
