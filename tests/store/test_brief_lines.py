"""Which conversations and threads a brief names, and what their lines say."""

import pytest

from betterdb.derive.storing_decisions import decisions_next
from betterdb.memories.versions import correct
from betterdb.text.symbols import symbols_in
from tests.store.test_using_cards import Shop, edit, tasks
from tests.support.forgetting import forget_where, holds
from tests.support.transcripts import assistant, user


@pytest.fixture
def shop(pipeline, tmp_path):
    return Shop(pipeline, tmp_path)


def test_only_names_written_as_code_count():
    reply = "GitHub: `cart.roundTotal()` in `src/cart_utils.py`; see `test_round_total`.\n```\nMAX_ROWS = 1\n```"

    assert symbols_in(reply) == ["roundTotal", "MAX_ROWS"]


def test_a_line_names_the_code_that_its_conversation_dwelt_on_until_that_is_forgotten(shop, pipeline):
    reading = [assistant("It calls `loadRows` and `onceOnly`."), user("Go on"), assistant("So `loadRows` is slow.")]
    shop.talk("cart", 1, "cart", *reading, user("Mend it"))
    assert "Code: loadRows\n" in shop.brief()

    shop.talk("login", 2, "login")
    assert "(code: loadRows)" in shop.brief() and "onceOnly" not in shop.brief()

    forget_where(pipeline, "loadRows")
    assert not holds(pipeline, "loadrows")
    assert "[cart" in shop.brief()


def test_a_long_conversation_outlasts_short_ones(shop):
    shop.talk("short", 1, "invoice")
    shop.talk("long", 2, "cart", *(each for n in range(12) for each in (assistant(f"Step {n}."), user(f"Next {n}"))))
    shop.talk("shorter", 3, "basket")
    for day in range(4, 19):
        shop.talk(f"day{day}", day, f"number {day}")

    brief = shop.brief()

    assert "[long" in brief and "[day17" in brief and "[short" not in brief


def test_a_line_does_not_repeat_the_one_above(shop):
    shared = "Fixed the cart page, which now loads its rows once."
    shop.talk("first", 1, "cart", reply=f"{shared} Removed the spinner from the coupon form.")
    shop.talk("second", 2, "cart", reply=shared)

    assert shop.brief().count(shared) == 1 and "Removed the spinner" in shop.brief()


def test_a_replaced_statement_takes_its_sentence_off_a_card_and_leaves_the_rest(shop, pipeline):
    talk = [assistant("Fixed the cart page, which now loads its rows once."), user("Always use tabs for exports.")]
    reply = "Switched the CSV exports of orders and invoices to always use tabs."
    shop.talk("cart", 1, "cart", *talk, edit("exports.py"), reply=reply)
    pipeline.run(decisions_next)
    [decision] = pipeline.memories("decision")
    assert "Switched the CSV" in shop.brief()

    correct(pipeline.store, decision.id, "Exports are separated by commas.", "local")

    assert "loads its rows once" in shop.brief() and "tabs" not in shop.brief()


def test_threads_leave_the_brief_when_work_goes_on_without_them(shop):
    shop.talk("tasks", 1, "cart", tasks("Round the totals"), gitBranch="cart")
    shop.talk("asks", 1, "coupon", reply="Fixed the coupon page. Should I also archive the expired gift vouchers?")
    shop.talk("one", 2, "login")
    assert "Round the totals" in shop.brief() and "gift vouchers" in shop.brief()

    shop.talk("two", 3, "search")
    assert "Round the totals" in shop.brief() and "gift vouchers" not in shop.brief()

    for name in ("three", "four", "five"):
        shop.talk(name, 4, name)
    assert "Round the totals" not in shop.brief() and "Round the totals" in shop.brief("cart")
