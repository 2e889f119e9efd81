"""A repeat is the same message sent again, never the same words said again."""

import random

import pytest

from betterdb.core.messages import encode_item
from betterdb.ingest.storing import store_next
from betterdb.store.backlog import LEASE_MS
from tests.support.pushing import chat, enqueue, push, stored, stored_turns

TALK = ["Why is the build red?", "The lock is stale.", "yes", "Done.", "no", "Left it.", "yes", "Done."]


def flat(*texts):
    return "\n".join(f"{each['role'].title()}: {each['content']}" for each in chat(*texts))


both_shapes = pytest.mark.parametrize("shape", [chat, flat])


@both_shapes
@pytest.mark.parametrize(
    "exchanges",
    [
        [("yes", "Made the table."), ("no", "Kept the index."), ("yes", "Dropped the table.")],
        [("yes", "Done."), ("no", "Done."), ("yes", "Done."), ("yes", "Done.")],
        [("yes",), ("yes",), ("no",), ("yes",)],
        [("continue", "Done.")] * 3,
        [("Run the whole suite", "It passes."), ("Now tidy up", "Done."), *[("Run the whole suite", "It passes.")] * 2],
    ],
)
def test_the_same_words_said_again_are_kept(pipeline, shape, exchanges):
    for exchange in exchanges:
        push(pipeline, shape(*exchange), sessionId="s")

    assert stored(pipeline) == [text for exchange in exchanges for text in exchange]


@both_shapes
@pytest.mark.parametrize("ends", [[1, 2, 3, 4, 5, 6, 7, 8], [2, 2, 4, 8, 8, 4]])
def test_the_whole_list_may_be_sent_again(pipeline, shape, ends):
    for end in ends:
        push(pipeline, shape(*TALK[:end]), sessionId="s")

    assert stored(pipeline) == TALK


def test_a_list_whose_last_reply_was_generated_anew_keeps_both_replies_once(pipeline):
    for texts in (TALK[:4], [*TALK[:3], "Redone."], [*TALK[:3], "Redone.", *TALK[4:]]):
        push(pipeline, chat(*texts), sessionId="s")

    assert stored(pipeline) == [*TALK[:4], "Redone.", *TALK[4:]]


def test_an_items_time_or_segment_tells_a_retry_from_the_same_words(pipeline):
    for minute in (0, 0, 1, 1, 0):
        push(pipeline, flat("yes", "Done."), sessionId="s", timestamp=f"2026-03-05T10:0{minute}:00Z")
    for segment in (0, 1, 1, 2, 1):
        push(pipeline, flat("yes", "Done."), sessionId="t", segment=segment)

    for text in ("yes", "no", "yes"):
        push(pipeline, flat(text), sessionId="u", timestamp="2026-03-05")

    assert [len(stored(pipeline, session)) for session in "stu"] == [4, 6, 3]


@both_shapes
def test_chats_with_no_session_that_begin_alike_stay_apart(pipeline, shape):
    chats = [
        ("hi", "Hello!"),
        ("hi", "Hello!", "I am Ada", "Welcome."),
        ("hi", "Hello!", "I am Bob", "Welcome."),
        ("What can you do for me?", "Plenty.", "Book a train"),
        ("What can you do for me?", "Plenty.", "Book a room"),
    ]
    for texts in chats * 2:
        push(pipeline, shape(*texts))

    sessions = [each.session_id for each in pipeline.store.catalog.every_conversation()]
    assert sorted(tuple(stored(pipeline, session)) for session in sessions) == sorted(chats)


def test_a_reply_grows_under_its_id_and_an_id_that_is_used_twice_loses_nothing(pipeline):
    for text in ("The lock", "The lock is stale.", "The lock", "Something else.", "Something else."):
        push(pipeline, [{"role": "assistant", "content": text, "id": "m1"}], sessionId="s")

    assert stored(pipeline) == ["The lock is stale.", "Something else."]
    assert pipeline.search("stale")


def test_replies_with_ids_place_the_prompts_that_have_none(pipeline):
    messages = [each | {"id": at} if at % 2 else each for at, each in enumerate(chat(*["yes", "Done."] * 4))]
    for start, end in ((0, 2), (2, 4), (2, 5), (2, 6), (0, 8), (6, 8)):
        push(pipeline, messages[start:end], sessionId="s")

    assert stored(pipeline) == ["yes", "Done."] * 4


def test_several_workers_keep_the_order_and_take_no_two_items_for_one(pipeline):
    store = pipeline.store
    for text in ("yes", "yes", "no", "maybe", "yes"):
        enqueue(pipeline, chat(text), sessionId="s")
    store.database.call(*store.inbox.admission())
    assert store.backlogs["store"].claim(1)

    assert not store_next(store)
    pipeline.now_ms += LEASE_MS
    pipeline.run(store_next)

    assert stored(pipeline) == ["yes", "yes", "no", "maybe", "yes"]


def pieces(rng, count):
    """Cover a list with overlapping pieces in order, and send earlier ones again in between."""
    sent = 0
    while sent < count:
        start, end = rng.choice([0, sent, rng.randint(0, sent)]), min(count, sent + rng.randint(1, 4))
        yield range(start, end)
        sent = end
        if rng.random() < 0.4:
            start = rng.randrange(sent)
            yield range(start, rng.randint(start + 1, sent))


@pytest.mark.parametrize("marks", [["id"], ["timestamp"], ["id", "timestamp"]])
def test_any_splitting_of_messages_with_ids_or_times_stores_each_once_in_order(pipeline, marks):
    for seed in range(25):
        rng, messages = random.Random(seed), []
        for at in range(rng.randint(1, 12)):
            said = {
                "role": rng.choice(["user", "assistant"]),
                "content": rng.choice(["yes", "no", "Run the suite again"]),
            }
            own = {"id": f"m{at}", "timestamp": 1_772_704_800_000 + at}
            messages.append(said | {mark: own[mark] for mark in marks})
        sends = list(pieces(rng, len(messages)))
        if seed % 2:  # out of order: then ids alone say nothing of it, until one list has them all
            rng.shuffle(sends)
            sends += [] if "timestamp" in marks else [range(len(messages))]
        for piece in sends:
            pipeline.store.inbox.push(encode_item([messages[at] for at in piece], {"session_id": seed}))
        pipeline.run(store_next)

        turns = stored_turns(pipeline, str(seed))
        assert [(turn.role, turn.text) for turn in turns] == [(m["role"], m["content"]) for m in messages], seed
        passages = [each for each in pipeline.memories("passage") if each.session_id == str(seed)]
        quoted = [span.turn for each in sorted(passages, key=lambda each: each.position) for span in each.spans]
        assert quoted == [turn.id for turn in turns], seed


def test_exchanges_with_neither_ids_nor_times_are_all_kept(pipeline):
    for seed in range(10):
        rng = random.Random(seed)
        exchanges = [(rng.choice(["yes", "no"]), rng.choice(["Done.", "Left it."])) for _ in range(6)]
        for exchange in exchanges:
            push(pipeline, chat(*exchange), sessionId=seed)

        assert stored(pipeline, str(seed)) == [text for exchange in exchanges for text in exchange], seed


@pytest.mark.parametrize("time", [1_772_704_800, "2026-03-05"])
@pytest.mark.parametrize(("size", "step"), [(2, 2), (4, 2), (3, 1), (99, 2)])
def test_the_same_words_at_a_shared_time_are_told_apart_by_their_neighbours(pipeline, time, size, step):
    texts = ["yes", "Made the table.", "no", "Kept the index.", "yes", "Dropped the table.", "はい", "Made the table."]
    messages = [each | {"created_at": time} for each in chat(*texts)]
    for end in range(step, len(texts) + 1, step):
        for _ in range(2):
            push(pipeline, messages[max(0, end - size) : end], sessionId="s")
    push(pipeline, messages, sessionId="s")

    assert stored(pipeline) == texts


def test_any_splitting_of_exchanges_that_have_one_time_each_stores_each_message_once(pipeline):
    for seed in range(15):
        rng = random.Random(seed)
        messages = [each | {"ts": 1_772_704_800 + at // 2} for at, each in enumerate(chat(*["yes", "Done."] * 4))]
        sends = list(pieces(rng, len(messages)))
        for piece in [*rng.sample(sends, len(sends)), range(len(messages))] if seed % 2 else sends:
            push(pipeline, [messages[at] for at in piece], sessionId=seed)

        assert stored(pipeline, str(seed)) == ["yes", "Done."] * 4, seed


@pytest.mark.parametrize(("size", "sends"), [(3, 1), (4, 1), (5, 2)])
def test_a_sliding_window_is_known_by_its_replies_where_the_prompts_are_terse(pipeline, size, sends):
    reply = "第{}步已经完成。我检查了所有的表和索引，没有发现任何问题。需要我继续下一步吗？"
    texts = [text for step in range(5) for text in ("继续", reply.format(step))]
    for end in range(2, len(texts) + 1, 2):
        for _ in range(sends if end > 2 else 1):
            push(pipeline, chat(*texts)[max(0, end - size) : end], sessionId="s")

    assert stored(pipeline) == texts
