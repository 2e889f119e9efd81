"""Times. Inside the program they are milliseconds since the epoch; the clock is passed in."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], int]

SECOND_MS = 1_000
MINUTE_MS = 60 * SECOND_MS
DAY_MS = 24 * 60 * MINUTE_MS
LAST_MS = 253_402_214_400_000
"""The last day that `datetime` can show."""


def wall_clock() -> int:
    return to_ms(datetime.now(UTC))


def to_ms(moment: datetime) -> int:
    """Return milliseconds since the epoch. A time with no zone counts as UTC."""
    return round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)


def to_iso(ms: int) -> str:
    return datetime.fromtimestamp(ms // 1000, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def to_day(ms: int) -> str:
    return to_iso(ms)[:10]


def parse_time(value: object) -> int | None:
    """Read ISO 8601, an epoch number or a spelled-out date. Return None for the unreadable and the ambiguous."""
    try:
        ms = _parse(str(value).strip())
    except (ValueError, OverflowError):
        return None
    return ms if 0 <= ms <= LAST_MS else None


def parse_time_range(text: str) -> tuple[int, int] | None:
    """Return the first and last millisecond of a time or a day."""
    if (ms := parse_time(text)) is None:
        return None
    is_day = ms % DAY_MS == 0 and not re.search(r"\d:\d", text)
    return ms, min(LAST_MS, ms + DAY_MS - 1) if is_day else ms


def _parse(text: str) -> int:
    if text.replace(".", "", 1).isdigit() and len(text) > 8:
        number = float(text)
        while number > 1e11:  # milli-, micro- or nanoseconds
            number /= 1000
        return round(number * 1000)
    try:
        return to_ms(datetime.fromisoformat(text))
    except ValueError:
        from dateutil import parser  # slow to import and rarely needed

    year_first = text[:4].isdigit()
    # Two readings with opposite guesses agree only if the text leaves nothing to guess.
    one = parser.parse(text[:100], default=datetime(2000, 1, 1), dayfirst=False)
    other = parser.parse(text[:100], default=datetime(2004, 3, 3), dayfirst=not year_first)
    if one != other:
        raise ValueError(text)
    return to_ms(one)
