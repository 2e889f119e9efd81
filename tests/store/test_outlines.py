"""A receipt holds no remembered words, and yet what was injected can be shown again."""

import pytest

from betterdb.core.operations.hooks import AdviceRequest
from betterdb.core.operations.viewer import GivenRequest
from betterdb.guard.advice import advise
from betterdb.guard.injected_words import find_injected
from betterdb.memories.forget.erasing import erase_memories
from betterdb.recall.brief import brief
from betterdb.recall.outlines import GAP, filled_in, find_keys, keys_in, outline_of
from betterdb.store.session_lookup import find_session
from tests.support.transcripts import append, assistant, tool_use, user

CAUSE = "Expired coupons were deleted twice because `sweepCoupons` ran in both workers."
HOLDS = "Redeemed coupons stay in the archive table for a day before the nightly sweeper job drops them."


@pytest.fixture
def say(pipeline, tmp_path):
    def say(session, hour, *records):
        origin = {"sessionId": session, "timestamp": f"2026-03-01T{hour:02}:00:00Z"}
        pipeline.ingest(append(tmp_path / f"{session}.jsonl", [each | origin for each in records]), "shop")
        pipeline.extract()
        pipeline.link()

    say("coupons", 10, user("Why do expired coupons vanish from the sweeper job?"), assistant(f"{CAUSE} {HOLDS}"))
    say("coupons", 11, user("Go on"), assistant("I checked `sweepCoupons` and `couponQueue`."))
    say("coupons", 11, user("And then"), assistant("Let me read `couponQueue`."))
    return say


def shown(pipeline, item, at_ms=None):
    request = GivenRequest(
        ids=(item.id.partition("+")[0],),
        sources=item.sources,
        handoff_of="coupons",
        keys=tuple(keys_in(item.outline)),
        at_ms=at_ms or pipeline.now_ms,
    )
    assert "coupon" not in item.outline.lower()
    return filled_in(item.outline, find_injected(pipeline.store, request, "local"))


@pytest.mark.parametrize(
    "text", ["One. Two, e.g. This. Thr…", "{a} <b> \\1 […]", "用整数。不用浮点…", "Done. …", "…", ""]
)
def test_an_outline_is_filled_in_from_the_uncut_text(text):
    outline = outline_of(text)

    assert filled_in(outline, find_keys(keys_in(outline), [text.replace("…", "ee") + "  ", text])) == text
    assert set(filled_in(outline, {})) <= set(f"{GAP} ")


def test_the_brief_is_shown_as_it_was_though_its_conversations_went_on(pipeline, say):
    say("tax", 12, user("Round the tax once"), assistant(f"I fixed the tax, which {'was rounded twice and ' * 9}rose."))
    say("cart", 13, user("Mend the cart total"), assistant("I fixed the cart total in `addLine`."))
    then_ms = find_session(pipeline.store, "cart", "local")[0].last_said_at_ms
    items = brief(pipeline.store, pipeline.visibility("shop"), "main")
    edit = tool_use("Edit", {"file_path": "/work/shop/tax.py"})
    say("tax", 14, user("Use the new rates"), edit, assistant("I replaced the tax rates with those of 2026."))

    texts = [shown(pipeline, item, then_ms) for item in items]

    assert all(item.text.endswith(text) for item, text in zip(items, texts, strict=True))
    assert any(text.startswith("I fixed the tax") and text.endswith("…") for text in texts)
    assert any("(code: couponQueue" in text for text in texts)


def test_a_prompts_sentences_keep_their_caveats_and_a_forgotten_one_leaves_a_gap(pipeline, say):
    edit = tool_use("Edit", {"file_path": "/work/shop/sweeper.py"})
    say("coupons", 12, user("Change it"), edit, assistant("I moved the schedule to midnight."))
    (item,) = pipeline.recalled("Keep working on the sweeper job for expired and redeemed coupons.", branch="main")

    text = shown(pipeline, item)

    assert item.text.endswith(text)
    assert "(Before later edits.)" in text and "\n  Code: " in text
    erase_memories(pipeline.store, [each for each in pipeline.memories("passage") if HOLDS in each.text])
    assert GAP in shown(pipeline, item) and "for a day" not in shown(pipeline, item)


def test_a_fact_is_shown_with_the_later_statement_that_came_with_it(pipeline, say):
    pipeline.now_ms = 1_700_000_000_000
    pipeline.remember("Always use npm in this repo.")
    pipeline.now_ms = 1_800_000_000_000
    say("tools", 12, user("npm keeps mangling the lockfile so we went over to pnpm"), assistant("Understood."))

    (item,) = (each for each in brief(pipeline.store, pipeline.visibility("shop"), "main") if "+" in each.id)

    later, earlier = shown(pipeline, item).splitlines()
    assert later.endswith('"npm keeps mangling the lockfile so we went over to pnpm"')
    assert earlier == "Earlier, and may no longer hold: Always use npm in this repo."


def test_a_handoff_is_shown_as_it_was_at_the_compaction(pipeline, say):
    request = AdviceRequest(folder="/", session_id="coupons", wants_checkpoint=True)
    (item,) = advise(pipeline.store, pipeline.indexes, pipeline.visibility("shop"), request)
    then_ms = find_session(pipeline.store, "coupons", "local")[0].last_said_at_ms
    edit = tool_use("Edit", {"file_path": "/work/shop/sweeper.py"})
    say("coupons", 12, user("Now run the sweeper in one worker"), edit, assistant("I moved the sweeper to one worker."))

    assert CAUSE in item.text
    assert shown(pipeline, item, then_ms) == item.text
