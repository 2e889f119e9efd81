"""A very long message is redacted only at its ends, with the same result as if all of it were."""

import pytest

from betterdb.core import limits, redaction
from betterdb.core.redaction import redact, redact_ends
from betterdb.core.strings import shorten
from tests.support.secrets import ADDRESS, AWS, CORE, PEM

KEPT = 2_000
FILLER = "The totals add up. "
SIZE = 40 * KEPT
LONG = CORE * (SIZE // len(CORE))


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(limits, "SPEECH_CHARS", KEPT)
    monkeypatch.setattr(redaction, "_MARGIN_CHARS", 500)


def prose(chars):
    return (FILLER * (chars // len(FILLER) + 1))[:chars]


def check(text):
    ends = redact_ends(text)
    assert shorten(ends, KEPT) == shorten(redact(text), KEPT)
    assert CORE[:6] not in ends and AWS[4:10] not in ends
    return ends


@pytest.mark.parametrize("secret", [AWS, PEM, ADDRESS, f"password: {CORE}", f"<private>{CORE}</private>"])
def test_no_secret_survives_at_a_cut(secret):
    for cut in (KEPT // 2, KEPT, KEPT + 1_000, 2 * KEPT + 2_000):
        for chars in (cut - 2, cut - len(secret) // 2, cut - len(secret) + 2):
            assert len(check(f"{prose(chars)} {secret} {prose(SIZE // 5)} {secret} {prose(chars)}")) < 3 * KEPT


@pytest.mark.parametrize(
    "secret",
    [
        f"<private>{f'{CORE} ' * (SIZE // 12)}</private>",
        f"<pri\u200bvate>{f'{CORE} ' * (SIZE // 12)}",
        PEM.partition("\n")[0] + f"\n{CORE * 5}" * (SIZE // 60),
        f"ghp_{LONG}",
        f"Bearer {LONG}",
        "Cookie: " + "; ".join([f"id={CORE}"] * (SIZE // 17)),
    ],
    ids=["block", "open block", "key", "token", "header", "cookies"],
)
@pytest.mark.parametrize(("before", "after"), [(SIZE // 4, 100), (100, SIZE // 4)])
def test_a_secret_that_reaches_from_the_middle_into_an_end_is_found(secret, before, after):
    check(f"{prose(before)} {secret} {prose(after)}")


def test_only_the_ends_are_searched_for_secrets(monkeypatch):
    searched = []
    monkeypatch.setattr(redaction, "secret_spans", lambda text: searched.append(len(text)) or [])

    redact_ends(prose(1_000 * KEPT))

    assert sum(searched) < 10 * KEPT
