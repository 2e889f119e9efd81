"""A hit names its conversation, but not to a teammate."""

from msgspec.structs import replace

from betterdb.derive.extracting import extract_next
from betterdb.recall import reading
from tests.support.transcripts import append, plain


def test_only_the_owner_is_told_the_title_of_a_shared_memorys_conversation(pipeline):
    said = plain("Why are the cart totals rounded wrongly?", "The totals used floats.")
    pipeline.ingest(append(pipeline.folder / "a.jsonl", said))
    pipeline.run(extract_next)
    shared = replace(pipeline.search("cart totals")[0], scope="shared")

    (own,) = reading.titled_hits(pipeline.store, [shared], [1.0])
    with reading.read_by("somebody else"):
        (teammates,) = reading.titled_hits(pipeline.store, [shared], [1.0])

    assert "cart totals" in own.conversation_title
    assert teammates.conversation_title == ""
