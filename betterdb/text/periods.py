"""Finds the time that an English query speaks of: "yesterday", "three weeks ago", "in March", "on 8 May 2023"."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

from betterdb.core.times import DAY_MS, local_date, midnight_ms

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_COUNTS = {"a": 1, "a couple of": 2, "a few": 3, "few": 3} | {word: n for n, word in enumerate(_NUMBERS, 1)}
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}

_MONTH = (
    "(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = "(?P<day>[0-9]{1,2})(?:st|nd|rd|th)?"
_YEAR = "(?P<year>(?:19|20)[0-9]{2})"
_COUNT = f"(?P<count>[0-9]{{1,3}}|{'|'.join(_COUNTS)})"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})s?"
_LEAD = "(?:in|during|since|before|after|of|last|early|late|mid)"

_RELATIVE = re.compile(r"\b(?:ago|past|last|this|yesterday|today)\b", re.IGNORECASE)

_Days = tuple[date, date]
"""The first day, and the day after the last."""


@dataclass(frozen=True)
class Period:
    start_ms: int
    end_ms: int
    words: str
    """What the query called it."""

    def remove_from(self, query: str) -> str:
        """Take words such as "last week" out of the query. A date or a weekday stays, as it may be its subject."""
        return query.replace(self.words, " ", 1) if _RELATIVE.search(self.words) else query

    def closeness(self, at_ms: int) -> float:
        """Score a time: 1 inside the period, fading slowly after it, as people tell of things in the following days."""
        if at_ms < self.start_ms:
            return 0.5 * math.exp((at_ms - self.start_ms) / DAY_MS)
        if at_ms >= self.end_ms:
            return 0.75 * math.exp((self.end_ms - at_ms) / (7 * DAY_MS))
        return 1.0


def find_period(query: str, now_ms: int) -> Period | None:
    """Return the first period that the query names, if any. Days are the user's, like the dates that hits show."""
    for pattern, read in _READERS:
        if match := pattern.search(query):
            try:
                today = local_date(now_ms)
                start, end = read({name: text.lower() for name, text in match.groupdict("").items()}, today)
                start_ms, end_ms = midnight_ms(start), midnight_ms(end)
            except (ValueError, OverflowError):  # such as 31 June
                continue
            side = re.search(r"\b(since|after|before)\b", query[max(0, match.start() - 7) : match.end()].lower())
            # "Before" or "after" a single day mostly means shortly so.
            if side and (side[1] == "since" or (end - start).days > 1):
                sides = {"since": (start_ms, now_ms + 1), "after": (end_ms, now_ms + 1), "before": (0, start_ms)}
                start_ms, end_ms = sides[side[1]]
            return Period(start_ms, end_ms, match[0])
    return None


def _calendar(found: dict[str, str], today: date) -> _Days:
    month, day, year = found.get("month", ""), found.get("day"), found.get("year")
    number = int(month or 1) if not month.isalpha() else _MONTHS.index(month[:3]) + 1
    start = date(int(year or today.year), number, int(day or 1))
    if not year and start > today:
        start -= _UNITS["year"]
    return start, start + _UNITS["day" if day else "month" if month else "year"]


def _count(found: dict[str, str]) -> int:
    return _COUNTS.get(found["count"]) or int(found["count"] or 1)


def _ago(found: dict[str, str], today: date) -> _Days:
    then = today - _UNITS[found["unit"]] * _count(found)
    days = {"day": 1 if "few" in found["count"] else 0, "week": 3, "month": 15, "year": 182}
    doubt = relativedelta(days=days[found["unit"]])
    return then - doubt, then + doubt + _UNITS["day"]


def _past(found: dict[str, str], today: date) -> _Days:
    return today - _UNITS[found["unit"]] * _count(found), today + _UNITS["day"]


def _this_or_last(found: dict[str, str], today: date) -> _Days:
    unit = _UNITS[found["unit"]]
    starts = {"week": today - _UNITS["day"] * today.weekday(), "month": today.replace(day=1)}
    start = starts.get(found["unit"], date(today.year, 1, 1))
    return (start - unit, start) if found["which"] == "last" else (start, start + unit)


def _weekday(found: dict[str, str], today: date) -> _Days:
    is_weekend = found["weekday"] == "weekend"
    number = 5 if is_weekend else _WEEKDAYS.index(found["weekday"])
    start = today - _UNITS["day"] * ((today.weekday() - number) % 7 or 7)
    return start, start + _UNITS["day"] * (2 if is_weekend else 1)


def _recent_day(found: dict[str, str], today: date) -> _Days:
    start = today - _UNITS["day"] if found["yesterday"] else today
    return start, start + _UNITS["day"]


_READERS: list[tuple[re.Pattern[str], Callable[[dict[str, str], date], _Days]]] = [
    # A date inside a path or a version is a name, not a time.
    (re.compile(rf"(?<![\w./-]){pattern}(?![\w/-]|\.\w)", re.IGNORECASE | re.ASCII), read)
    for pattern, read in (
        (f"{_YEAR}-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}})", _calendar),
        (f"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
        (f"{_MONTH} {_DAY}(?:, ?| ){_YEAR}", _calendar),
        (f"{_MONTH},? (?:of )?{_YEAR}", _calendar),
        (f"(?:on|since) (?:the )?{_DAY} (?:of )?{_MONTH}", _calendar),
        (f"(?:on|since) {_MONTH} {_DAY}", _calendar),
        (f"{_LEAD} {_MONTH}", _calendar),
        (f"{_COUNT} {_UNIT} ago", _ago),
        (f"(?:past|the last) (?:{_COUNT} )?{_UNIT}(?! of)", _past),
        ("(?P<which>this|last) (?P<unit>week|month|year)", _this_or_last),
        (f"(?:last|on|since) (?P<weekday>{'|'.join(_WEEKDAYS)}|weekend)", _weekday),
        ("(?:(?P<yesterday>yesterday|last night)|earlier today|this morning|today)", _recent_day),
        (f"(?:{_LEAD}|spring|summer|autumn|fall|winter) {_YEAR}", _calendar),
    )
]
