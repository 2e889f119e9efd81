"""One conversation does not fill a page of hits."""

import pytest

from betterdb.core.records import Memory
from betterdb.recall.ranking import Ranked
from betterdb.recall.variety import diversify


def hit(id, score):
    memory = Memory(id=id, kind="passage", text=id, project="shop", created_at_ms=0, stored_at_ms=0, conversation=id[0])
    return Ranked(memory, {"words": score}, {})


RANKED = [*(hit(f"a{n}", 1 - n / 100) for n in range(6)), hit("b0", 0.3), hit("c0", 0.2)]


@pytest.mark.parametrize(
    ("limit", "relevant", "expected"),
    [
        (5, "abc", "a0 a1 a2 a3 b0"),
        (5, "ac", "a0 a1 a2 a3 c0"),
        (5, "a", "a0 a1 a2 a3 a4"),
        (3, "abc", "a0 a1 b0"),
        (1, "abc", "a0"),
        (8, "ac", "a0 a1 a2 a3 c0 a4 a5 b0"),
    ],
)
def test_the_last_place_goes_to_another_conversation_that_is_relevant(limit, relevant, expected):
    chosen = diversify(RANKED, limit, lambda memory: float(memory.conversation in relevant))
    scores = [round(each.score, 4) for each in chosen]

    assert [each.memory.id for each in chosen] == expected.split()
    assert scores == sorted(scores, reverse=True)
