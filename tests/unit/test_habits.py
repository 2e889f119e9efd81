"""What people type as a matter of course: their own days, no accents, long hashes, capitals."""

import contextvars
import time

import pytest

from betterdb.core.times import day_of, parse_time, parse_time_range, to_day, to_iso, use_callers_zone
from betterdb.guard.rule_files import parse
from betterdb.text.periods import find_period
from betterdb.text.terms import terms

LATE = parse_time("2026-03-04T22:00Z")


@pytest.fixture
def zone():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda name: (patch.setenv("TZ", name), time.tzset())
    time.tzset()


@pytest.mark.parametrize(("name", "day"), [("JST-9", "2026-03-05"), ("UTC0", "2026-03-04"), ("HST10", "2026-03-04")])
def test_a_day_is_shown_and_typed_in_the_users_zone(zone, name, day):
    zone(name)
    first, last = parse_time_range(day)
    today = find_period("what did we do today", LATE)

    assert to_day(LATE) == day_of(to_iso(LATE)) == day
    assert first <= LATE <= last
    assert (today.start_ms, today.end_ms) == (first, last + 1)


def test_a_typed_time_is_local_unless_it_has_a_zone_and_a_transcripts_is_utc(zone):
    zone("JST-9")

    assert parse_time_range("2026-03-05 07:00") == parse_time_range("2026-03-04T22:00Z") == (LATE, LATE)
    assert parse_time("2026-03-04 22:00") == LATE
    assert parse_time_range("1970-01-01")[0] == 0


def test_the_day_on_which_clocks_go_forward_is_short(zone):
    zone("CET-1CEST,M3.5.0,M10.5.0/3")
    first, last = parse_time_range("2026-03-29")

    assert last + 1 - first == 23 * 3_600_000


def test_a_request_counts_days_as_its_caller_does(zone):
    zone("UTC0")

    def answer(minutes):
        use_callers_zone(minutes)
        return to_day(LATE)

    days = [contextvars.copy_context().run(answer, minutes) for minutes in (540, None, "x", 10**9)]

    assert days == ["2026-03-05", "2026-03-04", "2026-03-04", "2026-03-04"]


@pytest.mark.parametrize("value", ["9" * 310, "9" * 30, 10**400, 1e308, "1" * 5_000 + ".5", float("inf")])
def test_an_absurd_time_is_unreadable(value):
    assert parse_time(value) is None


@pytest.mark.parametrize(
    ("typed", "written"),
    [
        ("migracion contrasenas", "migración contraseñas"),
        ("lodz", "Łódź"),
        ("istanbul isik", "İstanbul ışık"),
        ("strasse", "Straße"),
        ("tieng viet", "tiếng Việt"),
        ("café", "cafe\u0301"),
        ("αθηνα", "Αθήνα"),
    ],
)
def test_words_match_without_their_accents(typed, written):
    assert terms(typed) == terms(written) != []


@pytest.mark.parametrize(
    "full", ["3f2b8c1e5a474d09aa10c2d4e6f8091b3d5f7a9c", "1234567890ab4d09aa10c2d4e6f8091b3d5f7a9c"]
)
@pytest.mark.parametrize("length", [7, 8, 10, 12])
def test_a_commits_hash_matches_its_abbreviations(full, length):
    assert set() < set(terms(full[:length])) <= set(terms(full.upper()))
    assert not set(terms(full)) & set(terms("e" + full[1:]))


def test_a_rules_level_is_taken_in_any_case():
    rules = parse(
        b'[[rules]]\nlevel = "MUST"\ntext = "Keep It"\n[[rules]]\nlevel = "Should "\ntext = "Be brief"\n'
    ).rules

    assert [(rule.level, rule.text) for rule in rules] == [("must", "Keep It"), ("should", "Be brief")]


@pytest.mark.parametrize("other", ["", "→ 🎉", "café", "中"])
def test_a_words_terms_do_not_depend_on_the_script_of_its_neighbours(other):
    text = "C++ and C# parse_config—readFile’s #12"

    assert terms(f"{text} {other}") == terms(f"é {text}")[1:] + terms(other)
