"""Asking a chat model for a typed reply."""

import json
from unittest.mock import Mock

import msgspec
import pytest

from betterdb.core.errors import ModelReplyError
from betterdb.core.notes import Notes
from betterdb.providers.asking import ask
from tests.support.models import NOTES

LONG = NOTES | {"gist": "word " * 100, "patterns": ["a", "b", "c", "d"]}


def notes_from(reply):
    return ask(Mock(complete=lambda *_: reply), "Take notes", "Text", Notes)


def test_the_schema_has_bounds_and_closed_objects_and_no_references():
    chat = Mock(**{"complete.return_value": json.dumps(NOTES)})

    ask(chat, "Take notes", "Text", Notes)

    schema = chat.complete.call_args.args[2]
    assert "$" not in json.dumps(schema) and json.dumps(schema).count('"additionalProperties": false') == 3
    assert schema["required"] == list(NOTES)
    assert (schema["properties"]["gist"]["maxLength"], schema["properties"]["decisions"]["maxItems"]) == (200, 5)


@pytest.mark.parametrize(
    "form",
    [
        "%s",
        "Sure! %s Anything else?",
        "<think>{a}</think>%s",
        "```json\n%s\n```",
        'As {gist} and {"a": 1}: %s or {} :-}',
    ],
)
def test_the_json_is_taken_out_of_what_is_round_it(form):
    assert notes_from(form % json.dumps(NOTES)) == msgspec.convert(NOTES, Notes)


def test_a_retry_has_the_schema_in_its_prompt():
    chat = Mock(**{"complete.return_value": json.dumps(NOTES)})

    ask(chat, "Take notes", "Text", Notes, failures=1)

    assert "open_threads" in chat.complete.call_args.args[0]


def test_a_reply_may_speak_of_a_reasoning_tag():
    assert notes_from(json.dumps(NOTES | {"gist": "Strip </think>"})).gist == "Strip </think>"


def test_a_long_reply_is_clipped_and_long_stored_notes_are_read_whole():
    notes = notes_from(json.dumps(LONG))

    assert (len(notes.gist), notes.patterns) == (200, ("a", "b", "c"))
    assert msgspec.json.decode(json.dumps(LONG), type=Notes).gist == LONG["gist"]


def test_clipping_leaves_no_part_of_a_secret():
    key = "AKIA" + "Q7ZP" * 4

    assert "Q7ZP" not in notes_from(json.dumps(NOTES | {"gist": "word " * 37 + key})).gist


@pytest.mark.parametrize("reply", ["quagga", '{"gist": "quagga"', json.dumps(NOTES).replace("done", "quagga")])
def test_an_error_does_not_quote_the_reply(reply):
    with pytest.raises(ModelReplyError) as caught:
        notes_from(reply)

    assert "quagga" not in str(caught.value) and caught.value.__suppress_context__
