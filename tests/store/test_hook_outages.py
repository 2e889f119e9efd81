"""What hooks capture while no worker runs."""

import msgspec

from betterdb.core.records import ProjectLocation
from betterdb.ingest.storing import store_next
from tests.support.transcripts import append, user


def test_the_end_of_a_conversation_does_not_overtake_its_turns_while_no_worker_runs(pipeline, tmp_path):
    def push(batch):
        pipeline.store.inbox.push(msgspec.json.encode(batch), first=batch.live)

    path = append(tmp_path / "talk.jsonl", [user("Put the invoice service on another port")])
    for ended in (False, True):
        pipeline.capture.read(path, push, project=None, fallback=ProjectLocation(name="shop"), ended=ended, live=True)
    pipeline.run(store_next)

    assert pipeline.store.backlogs["extract"].due() == 1
