"""Reads messages as the OpenAI and Anthropic APIs write them, and encodes them as an item of the queue."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from typing import Any
from uuid import UUID

import msgspec
from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.decoding import Json, decode_json
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.messages_meta import TIME_NAMES, Meta, plain_name, read_id, read_meta, shown, write_meta, write_time
from betterdb.core.private_echoes import NO_SALT, private_keys, without_private_echoes
from betterdb.core.records import Record, Role
from betterdb.core.redaction import redact_ends, redact_json
from betterdb.core.strings import shorten
from betterdb.core.times import parse_time

PrivateWords = dict[str, list[str]]
"""By a digest of each message that has private blocks, the keys of their words. They have no salt: never store them."""

_SPEAKERS: dict[str, Role] = {"user": "user", "human": "user", "assistant": "assistant", "ai": "assistant"}
_TEXT_BLOCKS = {"text": "text", "input_text": "text", "output_text": "text", "refusal": "refusal"}
_NOT_SPOKEN = ("system", "developer", "tool", "function", "reasoning")
_CALL_ENDINGS = ("_call", "tool_use")
_RESULT_ENDINGS = ("_output", "tool_result")
_PATH_ARGUMENTS = ("file_path", "path", "filename", "file")
_BESIDE_NO_WORDS = {"role", "id", "type", "name", "status", "annotations", "thinking", "reasoning", "reasoningcontent"}
"""What is left of an empty reply once its nulls are dropped. Any other field may be words under a wrong name."""
_CHARS = {"action": limits.COMMAND_CHARS, "error": limits.ERROR_CHARS}


class ChatMessage(Record, frozen=True, kw_only=True):
    """What is kept of a pushed message: its words, one of its tool calls, or a tool's failure."""

    role: Role
    text: str
    """Of a tool call: its arguments."""
    id: str = ""
    time_ms: int = 0
    tool: str = ""
    call: str = ""
    files: tuple[str, ...] = ()
    is_fragment: bool = False
    """It borders on a cut in a flat transcript, and may be only a part of what was said."""


def encode_item(messages: object, meta: Mapping[str, object] | None = None) -> bytes:
    """Check, redact and encode one item for the queue."""
    return encode_with_private_words(messages, meta)[0]


def encode_with_private_words(messages: object, meta: Mapping[str, object] | None) -> tuple[bytes, PrivateWords]:
    """Return an item, and the keys of what its private blocks said. The SDKs' own message objects are taken too.

    What a worker could only log, such as an unknown key in `meta`, is an InputError here, where the caller sees it.
    """
    try:
        messages, meta = _as_json([messages, meta])
    except (TypeError, ValueError, RecursionError):
        raise InputError("Nothing was added: the messages and `meta` must be JSON values, or an SDK's.") from None
    checked, ignored_in_meta = read_meta(meta)
    kept, ignored, private_words = read_messages(messages)
    if problems := [*ignored_in_meta, *ignored]:
        raise InputError(f"Nothing was added: {'; '.join(problems[:5])}. See docs/queue.md.")
    raw = write_item(kept, checked)
    if len(raw) > limits.LINE_BYTES:
        raise InputError(f"Nothing was added: the messages are over {limits.LINE_BYTES // 2**20} MB. Send fewer.")
    return raw, private_words


def write_item(messages: Sequence[ChatMessage], meta: Meta) -> bytes:
    """Encode messages so that `read_messages` gives them back. If there are none, the item says nothing."""
    written = [_write(message) for message in messages] or [{"role": "system", "content": ""}]
    return msgspec.json.encode({"messages": written, "meta": write_meta(meta)})


def read_messages(messages: object) -> tuple[list[ChatMessage], list[str], PrivateWords]:
    """Return what is kept of the messages, redacted, a phrase for each thing of no use, and their private words."""
    if not isinstance(messages, list) or not messages:
        raise InputError('`messages` must be a list of one or more, such as [{"role": "user", "content": "Hi"}].')
    found: list[ChatMessage] = []
    ignored: list[str] = []
    for number, message in enumerate(messages):
        where = f"messages[{number}]"
        if not isinstance(message, dict):
            raise InputError(f"The item's {where} is not an object with a `role` and a `content`.")
        fields = {plain_name(name): value for name, value in message.items() if value not in (None, "")}
        id = read_id(fields.get("id", fields.get("messageid", fields.get("uuid"))), f"{where}.id")
        time = next((fields[name] for name in TIME_NAMES if name in fields), None)
        time_ms = 0 if time is None else parse_time(time) or 0
        if time is not None and not time_ms:
            ignored.append(f"the time of {where} is not one such as 2026-03-05T10:00:00Z")
        found += (replace(part, id=id, time_ms=time_ms) for part in _parts(message, where))
    return list(_redacted(found)), ignored, private_words_of(found)


def private_words_of(messages: Iterable[ChatMessage]) -> PrivateWords:
    found = ((message, private_keys(message.text, NO_SALT)) for message in messages)
    return {derive_id(each.id, each.time_ms, each.text): keys for each, keys in found if keys}


def arguments_as_text(arguments: object) -> str:
    """Return a call's arguments as one text, in which redaction sees each value beside its name."""
    if isinstance(arguments, str):
        return arguments
    return "" if arguments in (None, {}) else json.dumps(arguments, ensure_ascii=False, sort_keys=True)


def _as_json(value: object) -> Any:
    def convert(other: Any) -> object:
        if isinstance(other, date | UUID):
            return str(other)
        return other.model_dump(mode="json", exclude_none=True) if hasattr(other, "model_dump") else dict(other)

    return json.loads(json.dumps(value, default=convert))


def _parts(message: Json, where: str) -> Iterator[ChatMessage]:
    """Yield nothing of reasoning, pictures and files, nor the output of a tool that worked.

    Instructions come as annotations, which are read only for their private blocks.
    """
    role, kind = message.get("role"), message.get("type")
    if role is None and isinstance(kind, str) and not _may_be_speech(kind, message.get("content")):
        yield from _tool_parts(message, where)  # an item of the Responses API
        return
    speaker = role.strip().lower() if isinstance(role, str) else ""
    if speaker in ("tool", "function"):
        yield from _failure(message, where)
    elif speaker in _SPEAKERS:
        yield from _spoken(message, _SPEAKERS[speaker], where)
    elif speaker in ("system", "developer"):
        yield ChatMessage(role="annotation", text=arguments_as_text(message.get("content")))
    else:
        has = "no `role`" if role is None else f"the role `{shown(role)}`"
        raise InputError(f"The item's {where} has {has}. Give user, assistant, system, developer or tool.")


def _may_be_speech(kind: str, content: object) -> bool:
    """Say whether something with a `type` and no role may hold someone's words, which must not be dropped unnoticed."""
    has_text = isinstance(content, str) and kind not in _NOT_SPOKEN and not kind.endswith(_RESULT_ENDINGS)
    return has_text or kind in ("message", *_SPEAKERS, *_TEXT_BLOCKS)


def _spoken(message: Json, role: Role, where: str) -> Iterator[ChatMessage]:
    is_empty_reply = role == "assistant" and _BESIDE_NO_WORDS.union(TIME_NAMES) >= set(map(plain_name, message))
    if message.keys().isdisjoint(("content", "tool_calls", "function_call", "refusal", "audio")) and not is_empty_reply:
        raise InputError(f"The item's {where} has no `content`. Give text or a list of content blocks.")
    blocks = _blocks(message.get("content"), where)
    tools = [part for block in blocks for part in _tool_parts(block, where)]
    calls = message.get("tool_calls") or ([message["function_call"]] if message.get("function_call") else [])
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise InputError(f"The item's {where}.tool_calls is not a list of objects.")
    audio = message.get("audio")
    spoken = (_text(blocks, where), message.get("refusal"), isinstance(audio, dict) and audio.get("transcript"))
    words = [ChatMessage(role=role, text=text) for text in spoken if text and isinstance(text, str)]
    yield from [*tools, *words] if role == "user" else [*words, *tools]
    yield from (_call(call, where) for call in calls)


def _blocks(content: object, where: str) -> list[Json]:
    listed = content if isinstance(content, list) else [] if content is None else [content]
    blocks: list[Any] = [{"type": "text", "text": each} if isinstance(each, str) else each for each in listed]
    if not all(isinstance(block, dict) and isinstance(block.get("type"), str) for block in blocks):
        raise InputError(f"The item's {where}.content is neither text nor a list of blocks that have a `type`.")
    return blocks


def _text(blocks: Sequence[Json], where: str) -> str:
    texts: list[Any] = [block.get(_TEXT_BLOCKS[block["type"]]) for block in blocks if block["type"] in _TEXT_BLOCKS]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"The item's {where}.content has a text block with no `text`.")
    is_cited = any(block.get("citations") for block in blocks)  # then one sentence is cut into several blocks
    return ("" if is_cited else "\n").join(texts)


def _tool_parts(block: Json, where: str) -> Iterator[ChatMessage]:
    if block["type"].endswith(_CALL_ENDINGS):
        yield _call(block, where)
    elif block["type"].endswith(_RESULT_ENDINGS):
        yield from _failure(block, where)


def _call(call: Json, where: str) -> ChatMessage:
    inner = next((each for name in ("function", "custom") if isinstance(each := call.get(name), dict)), call)
    arguments = next((inner[name] for name in ("arguments", "input", "args", "action") if name in inner), None)
    if isinstance(arguments, str) and isinstance(decoded := decode_json(arguments.encode(errors="replace")), dict):
        arguments = decoded
    paths = call.get("files") or [arguments.get(name) for name in _PATH_ARGUMENTS if isinstance(arguments, dict)]
    return ChatMessage(
        role="action",
        text=arguments_as_text(arguments),
        tool=shown(inner.get("name") or str(call.get("type", "tool")).removesuffix("_call")),
        call=read_id(call.get("call_id", call.get("id")), f"{where}.call_id"),
        files=tuple(path for path in paths if isinstance(path, str)) if isinstance(paths, list) else (),
    )


def _failure(result: Json, where: str) -> Iterator[ChatMessage]:
    if result.get("is_error") or result.get("status") in ("error", "failed"):
        output = result.get("content", result.get("output"))
        is_blocks = isinstance(output, list) and all(isinstance(each, dict) and "type" in each for each in output)
        text = _text(_blocks(output, where), where) if is_blocks else arguments_as_text(output)
        call = next((result[name] for name in ("tool_use_id", "tool_call_id", "call_id") if name in result), None)
        yield ChatMessage(role="error", text=text, call=read_id(call, f"{where}.tool_call_id"))


def _redacted(messages: Iterable[ChatMessage]) -> Iterator[ChatMessage]:
    """Redact each message, and keep the words of a private block out of those that follow it."""
    keys: set[str] = set()
    for message in messages:
        text = message.text
        keys.update(private_keys(text, NO_SALT))
        if message.role == "annotation":
            continue
        if message.role == "action" and isinstance(arguments := decode_json(text.encode(errors="replace")), dict):
            text = arguments_as_text(redact_json(arguments))  # JSON's escapes would hide a secret's bounds
        text, *files = (without_private_echoes(redact_ends(each), keys, NO_SALT) for each in (text, *message.files))
        if text or message.tool:
            text = shorten(text, _CHARS.get(message.role, limits.SPEECH_CHARS))
            yield replace(message, text=text, files=tuple(file[: limits.NAME_CHARS] for file in files if file))


def _write(message: ChatMessage) -> Json:
    written: Json = {"role": message.role, "content": message.text}
    if message.role == "error":
        written |= {"role": "tool", "is_error": True, "tool_call_id": message.call}
    elif message.role == "action":
        written = {"type": "function_call", "name": message.tool, "arguments": message.text}
        written |= {"call_id": message.call, "files": message.files}
    extras = {"id": message.id, "timestamp": message.time_ms and write_time(message.time_ms)}
    return written | {name: value for name, value in extras.items() if value}
