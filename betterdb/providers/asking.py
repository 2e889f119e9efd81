"""Asks a chat model for a reply of a given type."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from betterdb.core.errors import ModelReplyError
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.providers.models import ChatModel, Json

T = TypeVar("T", bound=msgspec.Struct)


def ask(chat: ChatModel, instructions: str, text: str, reply_type: type[T], *, failures: int = 0) -> T:
    """Return the model's reply, clipped to the bounds of `reply_type`. An error never quotes the reply.

    Earlier `failures` raise the temperature, since at 0 a retry would bring the same bad reply. They also put
    the schema in the prompt, since some servers ignore the one that comes beside it.
    """
    generated = msgspec.json.schema(reply_type)
    schema = _strict(generated, generated["$defs"])
    if failures:
        instructions = with_schema(instructions, schema)
    reply = chat.complete(instructions, text, schema, 0.4 * failures).strip()
    if not reply.startswith("{"):
        reply = reply.rpartition("</think>")[2]
    for found in sorted(_json_objects(reply), key=len, reverse=True):
        with contextlib.suppress(msgspec.DecodeError, RecursionError):
            if fitted := _fit(msgspec.json.decode(found.encode(errors="replace")), schema):
                return msgspec.convert(fitted, reply_type)
    raise ModelReplyError("The model's reply is not JSON of the shape that was asked for.") from None


def ask_twice(chat: ChatModel, instructions: str, text: str, reply_type: type[T]) -> T:
    """As `ask`, with one more try after an unusable reply: for a caller who waits, and has no backlog to retry it."""
    try:
        return ask(chat, instructions, text, reply_type)
    except ModelReplyError:
        return ask(chat, instructions, text, reply_type, failures=1)


def with_schema(instructions: str, schema: Json) -> str:
    return f"{instructions}\n\nReply with one JSON object that fits this schema: {json.dumps(schema)}"


def _json_objects(text: str) -> Iterator[str]:
    """Yield the outermost JSON objects in a text. The prose round them may have braces of its own."""
    decoder, end = json.JSONDecoder(), 0
    while (start := text.find("{", end)) >= 0:
        try:
            end = decoder.raw_decode(text, start)[1]
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield text[start:end]


def _strict(schema: Json, definitions: Json) -> Json:
    """Return the schema as every provider takes it: no references, objects closed, and all their fields required."""
    match schema:
        case {"$ref": reference}:
            return _strict(definitions[reference.rpartition("/")[2]], definitions)
        case {"properties": properties}:
            fields = {name: _strict(each, definitions) for name, each in properties.items()}
            return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}
        case {"items": items}:
            schema = schema | {"items": _strict(items, definitions)}
        case {"enum": [str(), *_]}:
            schema = schema | {"type": "string"}
    return {key: value for key, value in schema.items() if key != "default"}


def _fit(value: Any, schema: Json) -> Any:
    """Clip lists and texts to their bounds, and correct the case of enum values, which Anthropic may change."""
    match value, schema:
        case dict(), {"properties": fields}:
            return {name: _fit(each, fields[name]) for name, each in value.items() if name in fields}
        case list(), {"items": items}:
            return [_fit(each, items) for each in value[: schema.get("maxItems")]]
        case str(), {"enum": choices}:
            return {str(each).casefold(): each for each in choices}.get(value.casefold(), value)
        case str(), {"maxLength": chars}:
            return one_line(redact(value), chars)  # redacted first, as half of a secret would not be recognized
    return value
