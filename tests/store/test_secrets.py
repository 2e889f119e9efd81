"""Secrets are gone before anything is kept."""

import json

from betterdb.ingest.storing import store_next
from tests.support.models import NOTES
from tests.support.secrets import ADDRESS, AWS, PEM
from tests.support.transcripts import append, assistant, tool_result, tool_use, user


def test_no_write_path_lets_a_secret_reach_the_queue_the_store_the_model_or_the_disk(pipeline, tmp_path):
    records = [
        user(f"Use {AWS} for the upload"),
        assistant(f"It connects to {ADDRESS}"),
        tool_use("Bash", {"command": f"psql {ADDRESS}"}),
        tool_result("x " * 980 + PEM + " y" * 3_000, is_error=True),  # the key lies where a long error is cut
    ]
    pipeline.send(append(tmp_path / "talk.jsonl", records))
    assert b"zq7" not in pipeline.dump().lower()

    pipeline.remember(f"The key is {PEM}", tags=[AWS])
    pipeline.store.inbox.push(json.dumps({"transcript": f"User: {PEM}", "meta": {"branch": AWS}}).encode())
    pipeline.store.inbox.push(json.dumps({"poison": PEM}).encode())
    pipeline.chat.replies = [json.dumps(NOTES | {"gist": f"Uses {AWS}"})]
    pipeline.run(store_next)
    pipeline.summarize()
    pipeline.embed()

    assert pipeline.search("upload")
    assert pipeline.store.backlogs["store"].failed() == 1
    on_disk = b"".join(file.read_bytes() for file in pipeline.folder.rglob("*") if file.is_file())
    assert b"zq7" not in (pipeline.dump() + on_disk + "".join(pipeline.chat.prompts).encode()).lower()
