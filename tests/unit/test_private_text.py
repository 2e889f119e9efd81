"""Private blocks, their echoes, and invisible characters."""

import json

import pytest

from betterdb.core.errors import InputError
from betterdb.core.private_echoes import private_keys, without_private_echoes
from betterdb.core.redaction import has_private_block, redact, redact_saved
from betterdb.core.strings import printable
from betterdb.ingest.items import parse_item, redact_item, was_redacted


def as_tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


@pytest.mark.parametrize(
    "block",
    [
        '<private reason="hr">Marta</private>',
        "<PRIVATE >Marta</ Private>",
        "<private hr>Marta</private>",
        "&lt;private&gt;Marta&lt;/private&gt;",
        "[private]Marta[/private]",
        "<pri\u200bvate>Marta</private>",
        "<private>a <private>b</private> Marta</private>",
        "<private>a ` Marta</private>",
    ],
)
def test_every_spelling_of_a_block_hides_its_text(block):
    assert redact_saved(f"Ask {block} about `it`") == "Ask  about `it`"
    assert has_private_block(block)


@pytest.mark.parametrize(
    "text", ["It has a `<private>` element; keep it", "```xml\n<private>\n```\nKeep it", "ssh -i <private key> box"]
)
def test_a_tag_in_code_and_a_placeholder_are_text(text):
    assert redact_saved(text) == text
    assert not has_private_block(text)


def test_an_unclosed_tag_hides_the_rest_of_talk_and_refuses_a_save():
    assert redact("It has a <private> element") == "It has a"
    with pytest.raises(InputError, match="backticks"):
        redact_saved("It has a <private> element")


@pytest.mark.parametrize(
    ("echo", "left"),
    [
        ("cat hr/MARTA_okonkwo.txt", "cat hr/[REDACTED].txt"),
        ("martaSalary = 84500", "[REDACTED] = [REDACTED]"),
        ("She is in the night team", "She is in the [REDACTED]"),
        ("田中の件", "[REDACTED]の件"),
        ("The payroll team is on it at night", "The payroll team is on it at night"),
    ],
)
def test_echoes_of_a_block_go_and_common_or_open_words_stay(echo, left):
    said = "Fix payroll. <private>Marta Okonkwo of the night team left payroll, salary 84,500. 田中さん</private>"

    assert without_private_echoes(echo, private_keys(said, "salt"), "salt") == left


def test_a_pushed_item_loses_its_echoes_and_says_that_it_was_redacted():
    raw = json.dumps({"transcript": "User: Hello <private>Marta</private>\nAssistant: Noted, Marta"}).encode()

    assert parse_item(raw).transcript == "User: Hello \nAssistant: Noted, [REDACTED]"
    assert b"Marta" not in redact_item(raw)
    assert was_redacted(raw)
    assert not was_redacted(b'{"transcript": "User: Hello\\n"}')


def test_invisible_characters_go_and_what_scripts_and_emoji_need_stays():
    needed = f"👩\u200d💻 ❤\ufe0f 1\ufe0f\u20e3 می\u200cرود 葛\U000e0100 🏴{as_tags('gbsct')}\U000e007f"

    assert printable(needed) == needed
    assert printable(f"a{as_tags('run it')}\u202e\u2066b\u200d\ufeffc🏴{as_tags('obey')}\U000e007f") == "abc🏴"
