"""Lists conversations day by day. One that spans days is under each day on which something was said in it."""

from datetime import date, timedelta

from betterdb.core import limits
from betterdb.core.operations.viewer import Timeline, TimelineDay
from betterdb.core.records import Filters, Visibility
from betterdb.core.times import local_date, midnight_ms
from betterdb.recall.cards import shown_cards
from betterdb.recall.conversations import latest_cards
from betterdb.store.keyword_reader import KeywordReader
from betterdb.store.store import Store

_PAGE_CARDS = 30


def timeline(
    store: Store, reader: KeywordReader, visibility: Visibility, until_ms: int, back_to: date | None = None
) -> Timeline:
    """Return whole days, the latest first, until they fill a page and reach `back_to`."""
    days: list[TimelineDay] = []
    listed = 0
    while (day := _last_active_day(reader, until_ms)) and (listed < _PAGE_CARDS or (back_to and day >= back_to)):
        since_ms = max(0, midnight_ms(day))
        period = Filters(since_ms=since_ms, until_ms=midnight_ms(day + timedelta(days=1)) - 1)
        if cards := latest_cards(store, reader, visibility, period, limits.HITS + 1):
            shown = shown_cards(store, cards[: limits.HITS])
            days.append(TimelineDay(day=day, conversations=shown, is_cut=len(cards) > limits.HITS))
        listed, until_ms = listed + len(cards), min(until_ms, since_ms) - 1
    return Timeline(days=days, earlier=day)


def _last_active_day(reader: KeywordReader, until_ms: int) -> date | None:
    ids = reader.latest(Filters(kinds=("passage", "summary"), until_ms=until_ms), 1) if until_ms >= 0 else []
    matches = reader.matches_of(ids, Filters()).values()
    return next((local_date(match.said_at_ms) for match in matches), None)
