"""What `forget --matching` counts as a word."""

import pytest

from betterdb.memories.forget.words import words_pattern


@pytest.mark.parametrize(
    ("words", "taken", "left"),
    [
        ("rust", ["Rust.", "rust-lang", "用rust写", "RUST_LOG"], ["trust", "rusty", "TRUSTED"]),
        ("heron", ["heron_client", "HeronClient", "myHeron", "HTTPHeron", "src/heron/a.py", "heron2"], ["Acheron"]),
        ("project heron", ["Project\n Heron", "ProjectHeron", "feat/project-heron"], ["project herons"]),
        ("苍鹭", ["我们的苍鹭项目"], ["苍天"]),
        ("кот", ["Кот спит"], ["который"]),
        ("caf\u00e9", ["Caf\u00e9.", "Cafe\u0301 Nord"], ["cafe", "cafe\u0301s"]),
        ("cafe\u0301", ["Caf\u00e9.", "Cafe\u0301 Nord"], ["cafe", "caf\u00e9s"]),
        ("42", ["port 42."], ["142", "a42f"]),
        ("c++", ["in C++17"], ["abc++"]),
    ],
)
def test_words_match_whole(words, taken, left):
    assert [text for text in (*taken, *left) if words_pattern(words).search(text)] == taken
