"""A line or a queued item past a limit is set aside with its cause."""

import pytest

from betterdb.core import limits
from betterdb.ingest.storing import store_next
from tests.support.transcripts import append, plain


def nested(depth):
    return "[" * depth + "]" * depth


def test_a_line_over_the_limit_is_skipped_with_its_cause(pipeline, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 1_000)

    counts = pipeline.ingest(append(tmp_path / "chat.jsonl", plain("Before", "x" * 5_000, "After")))

    assert counts.first_skip.startswith("line 2 of") and "it is over" in counts.first_skip
    assert len(pipeline.memories()) == 2


@pytest.mark.parametrize("depth", [600, 100_000])
def test_a_queued_item_that_is_too_deep_is_set_aside_at_once(pipeline, depth):
    pipeline.store.inbox.push(f'{{"transcript": "User: hi", "x": {nested(depth)}}}'.encode())

    store_next(pipeline.store)

    assert "nested over 100 deep" in next(iter(pipeline.store.backlogs["store"].failures(1).values()))
