"""Which texts upkeep must not merge."""

import pytest

from betterdb.text.wording import may_differ


@pytest.mark.parametrize(
    ("one", "other", "differ"),
    [
        ("Always run the linter before committing.", "always run the linter before you commit", False),
        ("We use Postgres for orders", "We are using PostgreSQL for the orders", False),
        ("Do not log tokens", "Don't log tokens", False),
        ("We should retry payments", "We shouldnt retry payments", True),
        ("Allow all origins", "Allow some origins", True),
        ("Retry 3 times", "Retry 5 times", True),
        ("Retry three times", "Retry three or four times", True),
        ("Pin node 20.1", "Pin node 20.10", True),
        ("Cache the token", "Don’t cache the token", True),
        ("Deploy on Fridays", "Stop deploying on Fridays", True),
        ("Log ids, not names", "Don't log ids, names", True),
        ("Deploy on Fridays", "Deploy on Tuesdays", True),
        ("Use pnpm instead of yarn", "Use yarn instead of pnpm", True),
        ("Migrate before the deploy", "Migrate after the deploy", True),
        ("Keep the cache on", "Keep the cache off", True),
        ("The parser is safe", "The parser is unsafe", True),
        ("请求要缓存", "请求不要缓存", True),
    ],
)
def test_texts_that_may_claim_different_things_are_told_apart(one, other, differ):
    assert may_differ(one, other) == may_differ(other, one) == differ
