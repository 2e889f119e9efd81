"""The cutter."""

import random

from msgspec.structs import replace

from betterdb.core.records import ERASED, Turn
from betterdb.text.passages import cut


def turn(position, role, text):
    return Turn(id=str(position), conversation="c", position=position, exchange=0, role=role, text=text, said_at_ms=0)


def exchange(seed):
    draw = random.Random(seed)

    def text():
        words = draw.choice([1, 20, 200, 900])
        return "".join(draw.choice(["word ", "end. ", "\n\n", "x" * 30, "誤差"]) for _ in range(words)).strip() or "ok"

    roles = ["user", *draw.choices(["assistant", "assistant", "error"], k=6)]
    return [turn(position, role, text()) for position, role in enumerate(roles)]


def test_every_character_is_quoted_once_and_five_passages_fit_8000_characters():
    for turns in map(exchange, range(100)):
        passages = cut(turns)
        pieces = [piece for passage in passages for piece in passage.pieces]

        assert max(len(passage.text) for passage in passages) <= 1_600
        for each in turns:
            quoted = "".join(each.text[piece.start : piece.end] for piece in pieces if piece.turn is each)
            assert "".join(quoted.split()) == "".join(each.text.split())


def test_forgetting_a_passage_leaves_the_others_as_they_were():
    for seed in range(100):
        turns = exchange(seed)
        passages = cut(turns)
        gone = passages.pop(seed % len(passages))
        for piece in gone.pieces:
            text = piece.turn.text[: piece.start] + ERASED * (piece.end - piece.start) + piece.turn.text[piece.end :]
            turns[piece.turn.position] = replace(piece.turn, text=text)

        assert [(p.pieces[0].span, p.text) for p in cut(turns)] == [(p.pieces[0].span, p.text) for p in passages], seed


def test_a_prompt_stays_with_the_start_of_a_long_reply_and_is_the_context_of_the_rest():
    first, second = cut([turn(0, "user", "Why is it slow?"), turn(1, "assistant", "It scans every row. " * 120)])

    assert first.text.startswith("User: Why is it slow?\nAssistant: It scans")
    assert first.text.endswith("row.")
    assert (first.context, second.context) == ("", "Why is it slow?")
