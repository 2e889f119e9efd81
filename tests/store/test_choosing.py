"""Which earlier conversation a prompt gets, and how it is said."""

from types import SimpleNamespace

import msgspec
import pytest

from betterdb.core.operations.hooks import Recalled, RecallRequest
from betterdb.memories.versions import correct
from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from betterdb.service.hooks.recalling import recall
from tests.support.transcripts import append, assistant, tool_result, tool_use, user

COUPONS = (
    "Coupons vanish from the cart after payment, see #4812",
    "Let me look at how coupons reach the cart:",
    "Fixed the lost coupon by saving it before the payment redirect.\n\n"
    "| file | coupon change |\n| --- | --- |\n| cart.py | coupon saved |\n\n"
    "```python\nsave_coupon(cart)  # The coupon is saved in the cart here.\n```\n\n"
    "The cause was that `resetCart` ran on every redirect from the payment page. "
    "Gift vouchers use a separate ledger and were never affected. "
    "Expired coupons are purged nightly by the sweeper job. "
    "Each voucher keeps its currency in the ledger row.",
)
OTHERS = {
    "fonts": ("Load the web fonts faster", "Added preloading for both web fonts, which halves the first paint."),
    "backup": ("Make the nightly backup smaller", "Switched the nightly backup to zstd, which saves forty percent."),
    "search": ("Rank product search by stock", "Changed product search so that sold-out items are ranked last."),
    "emails": ("Translate the receipt emails", "Added German and French templates for the receipt emails."),
}
ABOUT_COUPONS = "The coupon is lost again after the payment redirect. I suspect resetCart, as in #4812, so dig into it."


@pytest.fixture
def talk(pipeline, tmp_path):
    days = iter(range(1, 28))

    def talk(session, prompt, *replies, branch="main"):
        origin = {"session": session, "at": f"2026-03-{next(days):02}T10:00:00Z", "gitBranch": branch}
        records = [user(prompt, **origin), *(assistant(reply, **origin) for reply in replies)]
        pipeline.ingest(append(tmp_path / f"{session}.jsonl", records), "shop")
        pipeline.extract()

    return talk


@pytest.fixture
def history(talk):
    talk("coupons", *COUPONS, branch="fix/coupons")
    for session, said in OTHERS.items():
        talk(session, *said)


def keys_of(items):
    return {key for item in items for key in item.keys}


def test_a_revisited_conversation_comes_as_its_card_and_a_few_sentences(pipeline, history):
    [item] = pipeline.recalled(ABOUT_COUPONS)

    assert item.text.startswith("- [coupons, 4d, fix/coupons] Coupons vanish")
    assert "saving it before the payment redirect" in item.text and "`resetCart` ran" in item.text
    assert item.text.count("\n  > ") <= 3
    assert not any(each in item.text for each in ("|", "save_coupon", "Let me look"))


def test_a_sentence_that_only_repeats_the_prompt_is_not_quoted(pipeline, history):
    injected = pipeline.injected(f"{ABOUT_COUPONS} Expired coupons are purged nightly by the sweeper job.")

    assert "[coupons" in injected and "purged nightly" not in injected
    assert "purged nightly" in pipeline.injected(f"{ABOUT_COUPONS} Expired coupons may meet the sweeper job.")


def test_a_prompt_that_only_steers_recalls_nothing(pipeline, history):
    for prompt in ("yes", "commit this", "try again", "continue", "continue but use smaller fonts as well"):
        assert pipeline.injected(prompt, prompts=4, branch="fix/coupons") == ""
    assert pipeline.injected("thanks") == ""


def test_continue_as_a_first_prompt_gets_the_latest_on_the_branch(pipeline, history):
    assert "[coupons" in pipeline.injected("continue", branch="fix/coupons")
    assert "[emails" in pipeline.injected("Continue", branch="main")


def test_like_last_time_asks_for_a_conversation(pipeline, history):
    assert "zstd" in pipeline.injected("Shrink the backup like last time", prompts=6)
    assert "[emails" in pipeline.injected("Do it as we discussed", prompts=6)


def test_a_question_gets_its_answer_from_a_store_of_one_conversation(pipeline, talk):
    talk("coupons", *COUPONS)

    assert "purged nightly" in pipeline.injected("When are expired coupons purged?")
    assert "separate ledger" in pipeline.injected("Why were gift vouchers not affected?", prompts=5)
    assert pipeline.injected("When should I prune my roses?") == ""


def test_a_terse_reply_answers_its_question_before_there_is_a_card(pipeline, tmp_path):
    records = [user("Which port does the staging database use?"), assistant("Port 6543.")]
    pipeline.ingest(append(tmp_path / "port.jsonl", records), "shop")

    assert "> Port 6543." in pipeline.injected("What port did the staging database use?")


@pytest.mark.parametrize(
    ("asked", "answer", "again", "off_topic"),
    [
        (
            "Почему падает сборка образа на сервере?",
            "Сборка образа падает, потому что на сервере кончилось место.",
            "Почему падала сборка образа?",
            "Почему кошка не ест и как это на неё влияет?",
        ),
        (
            "결제 서버가 왜 느린가요?",
            "결제 서버는 인덱스가 없어서 느립니다.",
            "결제 서버가 왜 느린가요?",
            "고양이가 왜 밥을 안 먹나요?",
        ),
        (
            "ทำไมระบบชำระเงินถึงช้า?",
            "ระบบชำระเงินช้าเพราะฐานข้อมูลไม่มีดัชนี",
            "ทำไมระบบชำระเงินช้า?",
            "ทำไมแมวถึงไม่กินข้าว?",
        ),
    ],
)
def test_other_scripts_get_their_subject_and_nothing_else(pipeline, talk, asked, answer, again, off_topic):
    talk("abroad", asked, answer)

    assert answer in pipeline.injected(again)
    assert pipeline.injected(off_topic) == ""


def test_a_long_conversation_does_not_match_everything(pipeline, talk, history):
    words = ("coupon", "payment", "redirect", "lost", "fonts", "backup", "suspect", "dig")
    filler = " ".join(f"Widget {n} was tidied and its margins were aligned." for n in range(30))
    talk("endless", "Tidy the widgets", *(f"{filler} One label mentions {word}." for word in words * 3))

    injected = pipeline.injected(ABOUT_COUPONS)

    assert "[coupons" in injected and "endless" not in injected


def test_a_prompt_that_is_sent_again_does_not_walk_down_the_ranking(pipeline, talk, history):
    for number in range(4):
        talk(f"again{number}", "The coupon is lost after payment", f"Fixed the lost coupon for shop {number}.")
    shown = keys_of(pipeline.recalled(ABOUT_COUPONS))

    assert shown
    assert pipeline.recalled(ABOUT_COUPONS, prompts=2, shown=shown) == []


def test_a_conversation_that_the_brief_gave_comes_back_only_with_something_new(pipeline, history):
    opening = brief(pipeline.store, pipeline.visibility("shop"), "fix/coupons")
    assert "saving it before" in wrap(opening) and "Added German and French" in wrap(opening)

    back = pipeline.injected("When are expired coupons purged?", shown=keys_of(opening))

    assert "purged nightly" in back and "saving it before" not in back
    assert pipeline.injected("Which templates did the receipt emails get?", shown=keys_of(opening)) == ""


def test_a_conversation_that_still_runs_counts_and_the_one_in_hand_does_not(pipeline, tmp_path):
    records = [user(COUPONS[0], session="coupons"), assistant(COUPONS[2], session="coupons")]
    pipeline.ingest(append(tmp_path / "coupons.jsonl", records), "shop", ended=False)
    pipeline.extract()

    assert "purged nightly" in pipeline.injected("When are expired coupons purged?")
    assert pipeline.injected("When are expired coupons purged?", session_id="coupons", prompts=2) == ""


def test_what_compaction_dropped_comes_back(pipeline, history):
    in_hand = {"session_id": "coupons", "prompts": 9, "compacted_at_ms": pipeline.now_ms}

    injected = pipeline.injected("When are expired coupons purged?", **in_hand)

    assert "earlier in this conversation" in injected and "purged nightly" in injected


def test_a_quoted_error_gets_what_was_said_of_it(pipeline, tmp_path):
    error = "Unrecognized key in manifest: ignoreUnlisted"
    records = [
        user("Publish the package"),
        tool_use("Bash", {"command": "make publish"}),
        tool_result(error, is_error=True),
        assistant("The cause was an outdated linter, so I upgraded it to version 5."),
    ]
    pipeline.ingest(append(tmp_path / "publish.jsonl", records), "shop")

    assert "outdated linter" in pipeline.injected(error)


def test_a_sentence_that_a_replaced_fact_states_is_not_quoted(pipeline, history):
    old = pipeline.remember("Expired coupons are purged nightly by the sweeper job.")
    correct(pipeline.store, old.id, "Expired coupons are kept for a year.", "local")

    assert "nightly by the sweeper" not in pipeline.injected("When are expired coupons purged?")


def test_a_teams_server_knows_what_was_given_and_shows_only_ones_own(pipeline, history):
    context = SimpleNamespace(store=pipeline.store, searcher=pipeline.searcher, indexes=pipeline.indexes)
    pipeline.indexes.catch_up()

    def ask(owner, shown=()):
        sent = RecallRequest(folder="/", project="shop", session_id="new", prompt=ABOUT_COUPONS, shown=frozenset(shown))
        request = msgspec.json.decode(msgspec.json.encode(sent), type=RecallRequest)
        answer = msgspec.json.encode(recall(context, request, owner))
        return msgspec.json.decode(answer, type=Recalled).for_prompt

    [item] = ask("local")

    assert ask("local", item.keys) == []
    assert ask("someone") == []


def test_an_issue_brings_the_conversation_that_named_it_however_plain_the_prompt(pipeline, talk, history):
    talk("triage", "Sort the backlog", "I reviewed the backlog. Ticket 7301 was put off because it needs a new schema.")

    assert "needs a new schema" in pipeline.injected("Look at https://git.example/shop/web/issues/7301", prompts=5)
    assert "[coupons" in pipeline.injected("What about #4812?", prompts=5)
    assert pipeline.injected("Look at https://git.example/shop/web/pull/4813/files") == ""


def test_a_fork_is_not_told_of_the_conversation_that_it_holds(pipeline, history, tmp_path):
    original = (tmp_path / "coupons.jsonl").read_text()
    (tmp_path / "fork.jsonl").write_text(original.replace('"coupons"', '"fork"'))
    pipeline.ingest(tmp_path / "fork.jsonl", "shop")
    fork = {"session_id": "fork", "client": "claude-code"}

    assert pipeline.injected(ABOUT_COUPONS, **fork) == ""
    assert "[coupons" in pipeline.injected(ABOUT_COUPONS, compacted_at_ms=pipeline.now_ms, **fork)


def test_again_asks_for_an_earlier_conversation_only_with_a_subject(pipeline, history):
    asked = "Can you tell me again how the sweeper job purges expired coupons nightly?"

    assert "[coupons" in pipeline.injected(asked, prompts=7)
    assert pipeline.injected("Can you explain again what the cause was?", prompts=7) == ""


def test_an_answer_holds_no_small_talk_list_numbers_or_repeats(pipeline, talk):
    reply = (
        "Good question. Refunds are retried in two cases:\n- The bank timed out\n- The ledger was locked\n\n"
        "**2. Limits**: Refunds are retried three times. All tests pass."
    )
    talk("refunds", "When are refunds retried?", reply)

    answer = pipeline.injected("When were refunds retried?")

    assert answer.count("The bank timed out") == answer.count("three times") == 1
    assert not any(each in answer for each in ("Good question", "> 2.", "tests pass"))


def test_a_sentence_from_before_later_edits_says_so(pipeline, history, tmp_path):
    edit = tool_use("Edit", {"file_path": "/work/shop/sweeper.py", "old_string": "a", "new_string": "b"})
    later = {"sessionId": "coupons", "timestamp": "2026-03-01T11:00:00Z"}
    pipeline.ingest(append(tmp_path / "coupons.jsonl", [user("Change it") | later, edit | later]), "shop")
    pipeline.extract()

    injected = pipeline.injected(f"{ABOUT_COUPONS} Expired coupons may meet the sweeper job.")

    assert "by the sweeper job. (Before later edits.)" in injected
    assert "from the payment page.\n" in injected


def test_a_log_that_the_user_pasted_is_no_part_of_an_answer(pipeline, talk):
    asked = "Publishing the cart package failed.\n@shop/cart: dependencies.@shop/core pinned to 0.1.0-beta.2"
    talk("publish", asked, "Publishing the cart package failed because the registry token had expired.")

    answer = pipeline.injected("Why did publishing the cart package fail?")

    assert "token had expired" in answer and "User: @shop/cart" not in answer
