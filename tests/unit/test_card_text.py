"""The words of a card: titles, conclusions, what is left, and references."""

import pytest

from betterdb.text.conclusions import conclusions_in, undoes
from betterdb.text.references import references_in
from betterdb.text.titles import request_in
from betterdb.text.unfinished import left_to_do


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("can you add a CSV export for refunds?", "Add a CSV export for refunds"),
        ("Implement the following plan:\n\n# Plan: Store money as cents\n\n## Context\nText.", "Store money as cents"),
        ("<ide_selection>x = 1</ide_selection>Rename the ledger module", "Rename the ledger module"),
        ("```\nKeyError: 'tax'\n```\nWhy does the export crash?", "Why does the export crash?"),
        ("/fix the totals of old invoices", "The totals of old invoices"),
        ("Review https://git.example/acme/shop/pull/52", "Review #52"),
        ("請求書の合計を直してください。", "請求書の合計を直してください。"),
        ("ok, go ahead", ""),
        ("/clear", ""),
    ],
)
def test_a_title_is_the_real_request(prompt, title):
    assert request_in(prompt) == title


@pytest.mark.parametrize(
    ("reply", "best"),
    [
        (
            "Let me sum up the invoice work.\n\nI moved the invoice totals to cents.",
            "I moved the invoice totals to cents.",
        ),
        ("Done, added a CSV export for refunds:\n- `export.py`\n- `cli.py`", "Added a CSV export for refunds."),
        ("Die Summen werden jetzt in Cent gespeichert. Alles läuft.", "Die Summen werden jetzt in Cent gespeichert."),
        ("合計を整数で保存するように変更しました。テストも通りました。", "合計を整数で保存するように変更しました。"),
    ],
)
def test_the_best_conclusion_is_a_whole_sentence_that_reports(reply, best):
    assert conclusions_in(reply, "", "")[0].text == best


@pytest.mark.parametrize(
    "reply",
    [
        "You're welcome! Good luck with the invoice launch.",
        "Let me read the ledger module.",
        "The prompt now reads:",
        "The branch matches the pull request, so I'll read the code around it.",
        "Delegating the investigation of the rounding fault to a subagent.",
    ],
)
def test_courtesy_narration_and_dangling_sentences_conclude_nothing(reply):
    assert conclusions_in(reply, "", "") == []


def test_a_later_sentence_undoes_only_what_it_is_about():
    assert undoes("Removed the Redis cache for prices.", "Added a Redis cache for prices.")
    assert not undoes("Removed the old CSV export.", "Added a Redis cache for prices.")


@pytest.mark.parametrize(
    ("reply", "left"),
    [
        ("## Next steps\n- Convert refunds\n- Backfill invoices", ["Convert refunds", "Backfill invoices"]),
        ("Committed it on main (not pushed).", ["Not pushed"]),
        ("Done. Is there anything else?", []),
        (
            "Die Summen stimmen. Soll ich die Erstattungen auch umstellen?",
            ["Soll ich die Erstattungen auch umstellen?"],
        ),
    ],
)
def test_what_is_left(reply, left):
    assert left_to_do(reply) == left


def test_references_are_not_list_numbers_or_colours():
    text = "Fix #2 and issue 3 for PR 7, #412 and acme/tax#9, with color: #333 and `#404`"
    assert references_in(text) == ["#7", "#412", "acme/tax#9"]
