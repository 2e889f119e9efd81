"""Places a transcript's new turns after the stored ones, if it was cut short and has grown again over their places."""

from collections.abc import Sequence

from msgspec.structs import replace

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
