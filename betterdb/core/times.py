"""Times. Inside the program they are milliseconds since the epoch, and the clock is passed in. Days are the user's."""

import re
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo

Clock = Callable[[], int]

SECOND_MS = 1_000
MINUTE_MS = 60 * SECOND_MS
DAY_MS = 24 * 60 * MINUTE_MS
LAST_MS = 253_402_214_400_000
"""The last day that `datetime` can show."""

_LONGEST_CHARS = 100
_zone: ContextVar[tzinfo | None] = ContextVar("zone", default=None)
"""The zone of the user whose request is being answered. None is this process's own."""


def minutes_east() -> int:
    """Return how far the user's clock is ahead of UTC now, for a request to carry to another process."""
    return round((datetime.now(UTC).astimezone(_zone.get()).utcoffset() or timedelta()).total_seconds() / 60)


def zone_fields() -> dict[str, object]:
    """Return the fields by which a request hands the user's zone on. Only a browser tells the zone's name."""
    name = getattr(_zone.get(), "key", None)
    return {"minutes_east": minutes_east()} | ({"time_zone": name} if name else {})


def use_callers_zone(minutes: object, named: tzinfo | None = None) -> None:
    """Count days as a caller does, for the rest of its request. If ours agrees it is kept, as it knows summer time."""
    _zone.set(named)
    if not named and isinstance(minutes, int) and abs(minutes) < 24 * 60 and minutes != minutes_east():
        _zone.set(timezone(timedelta(minutes=minutes)))


def wall_clock() -> int:
    return to_ms(datetime.now(UTC))


def to_ms(moment: datetime) -> int:
    """Return milliseconds since the epoch. A time with no zone counts as UTC."""
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def to_iso(ms: int) -> str:
    return datetime.fromtimestamp(ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def local_date(ms: int) -> date:
    return datetime.fromtimestamp(ms // 1000, _zone.get()).date()


def to_day(ms: int) -> str:
    """Return the user's day, as 2026-03-05."""
    return local_date(ms).isoformat()


def day_of(iso: str) -> str:
    """Return the user's day for a time that `to_iso` wrote."""
    return to_day(to_ms(datetime.fromisoformat(iso)))


def time_of(iso: str) -> str:
    """Return the user's day and time, as 2026-03-05 10:00:00, for a time that `to_iso` wrote."""
    return datetime.fromisoformat(iso).astimezone(_zone.get()).strftime("%Y-%m-%d %H:%M:%S")


def midnight_ms(day: date) -> int:
    """Return when the user's day begins."""
    return round(datetime.combine(day, time(), _zone.get()).timestamp() * 1000)


def parse_time(value: object) -> int | None:
    """Read ISO 8601, an epoch number or a spelled-out date. Return None if it is unreadable or ambiguous."""
    try:
        ms = to_ms(_parse(str(value).strip()))
    except (ValueError, OverflowError):
        return None
    return ms if 0 <= ms <= LAST_MS else None


def parse_time_range(text: str) -> tuple[int, int] | None:
    """Return the first and last millisecond of a time or a day that the user typed. With no zone, it is the user's."""
    try:
        moment = _parse(text.strip())
        if moment.tzinfo is None and moment.time() == time() and not re.search(r"\d:\d", text):
            first, last = midnight_ms(moment.date()), midnight_ms(moment.date() + timedelta(days=1)) - 1
        else:
            first = last = round(moment.replace(tzinfo=moment.tzinfo or _zone.get()).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None
    return (max(0, first), min(LAST_MS, last)) if last >= 0 and first <= LAST_MS else None


def _parse(text: str) -> datetime:
    if len(text) > _LONGEST_CHARS:
        raise ValueError("This is too long for a time.")
    if text.replace(".", "", 1).isdigit() and len(text) > 8:
        number = float(text)
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            number = number / 1000 if number > 1e11 else number
        return datetime.fromtimestamp(0, UTC) + timedelta(seconds=number)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        from dateutil import parser  # slow to import and rarely needed
    year_first = text[:4].isdigit()
    # Two readings with opposite guesses agree only if the text leaves nothing to guess.
    one = parser.parse(text, default=datetime(2000, 1, 1), dayfirst=False)
    other = parser.parse(text, default=datetime(2004, 3, 3), dayfirst=not year_first)
    if one != other:
        raise ValueError(text)
    return one
