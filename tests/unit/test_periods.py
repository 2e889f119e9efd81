"""Times in queries."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from betterdb.core.times import LAST_MS, parse_time, to_day
from betterdb.text.periods import find_period

WEDNESDAY = parse_time("2026-06-17T15:00Z")


@pytest.mark.parametrize(
    ("query", "first", "last"),
    [
        ("what broke yesterday?", "2026-06-16", "2026-06-16"),
        ("Last week's outage", "2026-06-08", "2026-06-14"),
        ("this month", "2026-06-01", "2026-06-30"),
        ("last year", "2025-01-01", "2025-12-31"),
        ("in the last 3 days", "2026-06-14", "2026-06-17"),
        ("two weeks ago", "2026-05-31", "2026-06-06"),
        ("last Wednesday", "2026-06-10", "2026-06-10"),
        ("last weekend", "2026-06-13", "2026-06-14"),
        ("in March", "2026-03-01", "2026-03-31"),
        ("in November", "2025-11-01", "2025-11-30"),
        ("since May", "2026-05-01", "2026-06-17"),
        ("before March 2026", "1970-01-01", "2026-02-28"),
        ("on 8th of May, 2023", "2023-05-08", "2023-05-08"),
        ("on Sept 3", "2025-09-03", "2025-09-03"),
        ("the deploy of 2026-02-12.", "2026-02-12", "2026-02-12"),
        ("in 2024", "2024-01-01", "2024-12-31"),
    ],
)
def test_a_time_is_read(query, first, last):
    period = find_period(query, WEDNESDAY)

    assert (to_day(period.start_ms), to_day(period.end_ms - 1)) == (first, last)


@pytest.mark.parametrize(
    "query",
    ["May I push?", "port 2048", "logs/2026-02-12.txt", "date.today()", "the last day of the cycle", "on 31 June"],
)
def test_other_words_are_no_time(query):
    assert find_period(query, WEDNESDAY) is None


@given(
    st.lists(st.sampled_from(["since", "999", "0", "years", "ago", "past", "last", "May", "1900", "today", "in"])),
    st.sampled_from([0, WEDNESDAY, LAST_MS]),
)
def test_closeness_is_a_fraction_whatever_the_query(words, now_ms):
    period = find_period(" ".join(words), now_ms)

    assert period is None or all(0 <= period.closeness(at_ms) <= 1 for at_ms in (0, WEDNESDAY, LAST_MS))
