"""Gives new turns their places: those of a transcript that was cut short and grew again, and those that are pushed."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.records import Turn
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.store.turns import Shift


def shifted(turn: Turn, shift: Shift) -> Turn:
    """Return a turn at its place in the store. An exchange that was cut in two goes on as a new one."""
    if not shift.by or turn.position < shift.start:
        return turn
    return replace(turn, position=turn.position + shift.by, exchange=max(turn.exchange, shift.start) + shift.by)


def place_new_turns(store: Store, transaction: Transaction, turns: Sequence[Turn], shift: Shift) -> list[Turn]:
    """Return turns that are not stored yet at their places. If one of those is taken, shift them further."""
    if not turns:
        return []
    conversation = turns[0].conversation
    placed = [shifted(turn, shift) for turn in turns]
    stored = store.turns.between(conversation, min(t.position for t in placed), max(t.position for t in placed))
    taken = {(turn.position, turn.step) for turn in stored}
    clashes = [turn for turn, there in zip(turns, placed, strict=True) if (there.position, there.step) in taken]
    if not clashes:
        return placed
    # Not every position holds a turn, so the new text may begin before its first clash.
    exchange = min(turn.exchange for turn in clashes)
    start = min(turn.position for turn in turns if turn.exchange == exchange)
    further = Shift(start, store.turns.last(conversation, 1)[0].position + 1 - start)
    store.turns.set_shift(transaction, conversation, further)
    return [shifted(turn, further if turn.position >= start else shift) for turn in turns]


def place_pushed_turns(offered: Sequence[Turn], stored: Sequence[Turn]) -> list[Turn]:
    """Merge an item's turns into the end of their conversation, and return all of these at their places.

    Stored turns move on to make room for one that comes late. An item that holds them all says what their order is.
    """
    stored_ids = {turn.id for turn in stored}
    ordered = list(offered) if stored_ids <= {turn.id for turn in offered} else _merged(offered, stored)
    same = next((at for at, turn in enumerate(stored) if ordered[at].id != turn.id), len(stored))
    placed = ordered[:same]
    position, exchange = (stored[0].position, stored[0].exchange) if stored else (0, 0)
    if placed:
        position, exchange = placed[-1].position + 1, placed[-1].exchange
    chars = sum(len(turn.text) for turn in placed if turn.exchange == exchange)
    for turn in ordered[same:]:
        if turn.role == "user" or position - exchange >= limits.EXCHANGE_TURNS or chars >= limits.EXCHANGE_CHARS:
            exchange, chars = position, 0
        placed.append(replace(turn, position=position, exchange=exchange))
        position, chars = position + 1, chars + len(turn.text)
    return placed


def _merged(offered: Sequence[Turn], stored: Sequence[Turn]) -> list[Turn]:
    """Put each new turn as late as the item's order allows, but before the turns whose own times are later."""
    places = {turn.id: place for place, turn in enumerate(stored)}
    gaps: dict[str, int] = {}
    gap = len(stored)
    for at, turn in reversed(list(enumerate(offered))):
        if turn.id in places:
            gap = places[turn.id]
            continue
        if turn.recorded_at_ms and gap and stored[gap - 1].recorded_at_ms > turn.recorded_at_ms:
            earliest = next((places[each.id] + 1 for each in reversed(offered[:at]) if each.id in places), 0)
            while gap > earliest and stored[gap - 1].recorded_at_ms > turn.recorded_at_ms:
                gap -= 1
        gaps[turn.id] = gap
    turns = {turn.id: turn for turn in (*stored, *offered)}
    return sorted(turns.values(), key=lambda turn: (gaps[turn.id], 0) if turn.id in gaps else (places[turn.id], 1))
