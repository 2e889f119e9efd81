"""Summaries, with and without a chat model."""

import json

import pytest

from betterdb.ingest.storing import QUIET_MS
from betterdb.memories.remembering import close
from tests.support.models import NOTES
from tests.support.transcripts import append, assistant, tool_use, user

BAD_REPLIES = [
    "",
    json.dumps(NOTES)[:60],
    f"<think>{json.dumps(NOTES)}</think>",
    '{"gist": ["wrong"]}',
    "Error: the model is overloaded",
    json.dumps(NOTES | {"gist": "I'm sorry, I cannot summarize this"}),
]


@pytest.fixture
def path(pipeline, tmp_path):
    tasks = [{"content": "Switch to cents", "status": "completed"}, {"content": "Fix refunds", "status": "pending"}]
    records = [
        user("Why are the invoice totals off?"),
        tool_use("Edit", {"file_path": "/work/shop/money.py"}),
        tool_use("TodoWrite", {"todos": tasks}),
        assistant("We use integer cents now.", at="2026-03-05T11:00:00Z"),
    ]
    pipeline.ingest(path := append(tmp_path / "talk.jsonl", records))
    return path


def texts(pipeline, kind):
    return [memory.text for memory in pipeline.memories(kind)]


def test_a_plain_summary_stands_in_until_a_model_has_read_the_conversation(pipeline, path):
    pipeline.extract()
    assert texts(pipeline, "summary") == [
        "Why are the invoice totals off?\nWe use integer cents now.\nNext: Fix refunds."
    ]

    pipeline.summarize()

    [summary], [decision] = pipeline.memories("summary"), pipeline.memories("decision")
    assert summary.text.startswith(NOTES["gist"])
    assert (summary.card.outcome, summary.card.written_by) == (NOTES["outcome"], pipeline.chat.name)
    assert texts(pipeline, "thread") == NOTES["open_threads"]
    assert (summary.files, summary.branch, summary.created_at_ms) == (("money.py",), "main", 1_772_708_400_000)
    assert set(summary.passages) == {memory.id for memory in pipeline.memories("passage")}
    assert "integer cents" in pipeline.store.memories.get(decision.passages)[decision.passages[0]].text


def test_a_long_conversation_is_read_whole_and_only_its_end_again_when_it_grows(pipeline, path):
    pipeline.ingest(append(path, [assistant(f"Part-{number} " + "word " * 200) for number in range(40)]))
    fact = {"turn": 1, "quote": "invoice totals", "text": "Invoice totals must add up.", "kind": "pattern"}
    pipeline.chat.replies = [json.dumps(NOTES | {"facts": [fact]})]
    pipeline.summarize()
    assert len(pipeline.chat.prompts) > 3
    assert all(f"Part-{number} " in "".join(pipeline.chat.prompts) for number in range(40))

    pipeline.chat.prompts.clear()
    pipeline.chat.replies = [json.dumps(NOTES | {"gist": "All done", "open_threads": []})] * 2
    pipeline.ingest(append(path, [user("The refunds are converted")]))
    pipeline.summarize()

    assert len(pipeline.chat.prompts) <= 2
    assert texts(pipeline, "summary")[0].startswith("All done")
    assert fact["text"] in texts(pipeline, "pattern")
    assert texts(pipeline, "thread") == []


@pytest.mark.parametrize("reply", BAD_REPLIES, ids=range(len(BAD_REPLIES)))
def test_a_bad_reply_is_tried_again_a_few_times_and_never_stored(pipeline, path, reply):
    pipeline.chat.replies = [reply] * 10
    before = pipeline.memories()

    pipeline.summarize()

    assert (len(pipeline.chat.prompts), pipeline.store.backlogs["summarize"].failed()) == (3, 1)
    assert pipeline.memories() == before
    assert pipeline.search("integer cents")


def test_a_closed_thread_stays_closed_when_the_summary_rewords_it(pipeline, path):
    pipeline.summarize()
    close(pipeline.store, pipeline.memories("thread")[0].id)
    pipeline.chat.replies = [json.dumps(NOTES | {"open_threads": ["Convert the refunds table soon"]})]

    pipeline.ingest(append(path, [user("Anything else?")]))
    pipeline.summarize()

    assert [memory.closed for memory in pipeline.memories("thread")] == [True]


def test_a_conversation_that_has_not_ended_is_summarized_when_it_goes_quiet(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / "live.jsonl", [user("Why are the totals off?")]), ended=False)
    assert pipeline.store.backlogs["summarize"].due() == 0

    pipeline.now_ms += QUIET_MS

    assert pipeline.store.backlogs["summarize"].due() == 1
