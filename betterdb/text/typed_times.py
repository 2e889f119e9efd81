"""Reads the times that a user types after --since, --until and --as-of."""

from betterdb.core.errors import InputError
from betterdb.core.strings import printable
from betterdb.core.times import LAST_MS, parse_time_range
from betterdb.text.periods import find_period


def typed_period(since: str | None, until: str | None, now_ms: int) -> tuple[int, int]:
    """Return the first millisecond of `since` and the last of `until`. Either may be left open."""
    since_ms = typed_span(since, now_ms)[0] if since else 0
    until_ms = typed_span(until, now_ms)[1] if until else LAST_MS
    if since_ms > until_ms:
        raise InputError(f"No time is both since {since} and until {until}. Swap the two.")
    return since_ms, until_ms


def typed_span(text: str, now_ms: int) -> tuple[int, int]:
    """Return the first and last millisecond of a time, a day, or a period such as "last week"."""
    if span := parse_time_range(text):
        return span
    period = find_period(text, now_ms) or find_period(f"in {text}", now_ms)
    if period is None or text.strip() not in period.words:
        raise InputError(
            f"Could not read {printable(text)!r} as a time. Write 2026-03-05, 2026-03-05T10:00Z or 'last week'."
        )
    return max(0, period.start_ms), max(0, min(LAST_MS, period.end_ms - 1))
