"""An item that was not useful at one prompt stays away from prompts like it."""

from betterdb.core.operations.hooks import ContextItem
from betterdb.service.hooks.not_useful import NotUseful
from tests.support.transcripts import SESSION, append, assistant, user

ITEM = ContextItem("0123456789abcdef", "- A card", "the prompt revisits it")


def test_it_is_kept_only_from_like_prompts_also_after_a_restart(pipeline, tmp_path):
    pipeline.ingest(append(tmp_path / f"{SESSION}.jsonl", [user("Speed up the invoice export"), assistant("Done.")]))
    prompt = pipeline.memories("passage")[0].spans[0].turn
    NotUseful(tmp_path).add(ITEM.id, prompt)
    restarted, turns = NotUseful(tmp_path), pipeline.store.turns

    assert restarted.filter_at_prompt(turns, [ITEM], "The invoice export is still slow") == []
    assert restarted.filter_at_prompt(turns, [ITEM], "Why do coupons vanish from the cart?") == [ITEM]
    assert restarted.filter_unprompted([ITEM]) == [ITEM]
