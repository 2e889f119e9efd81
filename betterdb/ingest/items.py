"""Reads the inbox's items: our own batches, and what others push. Both are redacted on the way out."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.decoding import Json, decode_json
from betterdb.core.errors import InputError
from betterdb.core.messages import (
    ChatMessage,
    PrivateWords,
    arguments_as_text,
    private_words_of,
    read_messages,
    write_item,
)
from betterdb.core.messages_meta import Meta, read_meta, shown, write_meta
from betterdb.core.private_echoes import NO_SALT, private_keys, without_private_echoes
from betterdb.core.records import Batch, Role, Turn
from betterdb.core.redaction import redact, redact_ends, redact_json
from betterdb.core.strings import printable

_SPEAKER = re.compile(r"^(User|Assistant|Tool): |^\[[^\]\n]{1,40}\] (tool_call) ?", re.MULTILINE)
_TRUNCATED = "[... middle of session truncated ...]"
_GAP = re.compile(rf"({re.escape(_TRUNCATED)}|^\[\.\.\.\]$)", re.MULTILINE)
_ROLES: dict[str, Role] = {"User": "user", "Assistant": "assistant", "Tool": "action", "tool_call": "action"}
_ARGUMENTS = ("arguments", "input", "args")


@dataclass(frozen=True)
class PushedItem:
    """A conversation, or a part of one, from any producer. Items of one conversation may overlap."""

    messages: Sequence[ChatMessage]
    meta: Meta
    ignored: Sequence[str] = ()
    """A phrase for each thing in it that is of no use."""
    transcript: str = ""
    """The flat text that the messages were read from, if it has that shape."""
    private_words: PrivateWords = field(default_factory=dict)

    @property
    def is_truncated(self) -> bool:
        """It is a whole conversation with its middle cut out, as the TypeScript version pushes a long one."""
        return _TRUNCATED in self.transcript

    def with_only(self, kept: Sequence[ChatMessage]) -> "PushedItem":
        """Return the item with only these of its messages."""
        return self if len(kept) == len(self.messages) else PushedItem(kept, self.meta, self.ignored)

    def with_texts(self, change: Callable[[str], str]) -> "PushedItem":
        """Return the item with each of its texts and paths changed."""
        messages = [replace(m, text=change(m.text), files=tuple(map(change, m.files))) for m in self.messages]
        return dataclasses.replace(self, messages=messages, transcript=change(self.transcript))


def parse_item(raw: bytes) -> Batch | PushedItem:
    """Return an item, redacted. What its private blocks say is kept out of the rest of it."""
    if len(raw) > limits.LINE_BYTES:
        raise InputError(f"The item is over {limits.LINE_BYTES // 2**20} MB. Push it in parts.")
    value = decode_json(raw)
    if not isinstance(value, dict):
        raise InputError(f"The item is not a JSON object, or is nested over {limits.JSON_DEPTH} deep.")
    return _batch(value) if value.keys().isdisjoint(("messages", "transcript")) else _pushed_item(value)


def was_redacted(raw: bytes, parsed: Batch | PushedItem | None = None) -> bool:
    """Tell whether an item held something that may not be kept, so that its bytes must be purged from the disk."""
    if isinstance(parsed, Batch) and msgspec.json.encode(parsed) == raw:
        return False
    value = decode_json(raw)
    return _holds_redactable(raw.decode(errors="replace") if value is None else value)


def redact_item(raw: bytes) -> bytes:
    """Return an item as it may be kept once it is set aside. If it can be read, its private words' echoes go too."""
    with contextlib.suppress(RecursionError):
        if (value := decode_json(raw)) is not None:
            with contextlib.suppress(InputError):
                item = parse_item(raw)
                if isinstance(item, PushedItem):
                    return encode_pushed(item)
                value = msgspec.to_builtins(item) if "private" in str(value).lower() else value
            return msgspec.json.encode(_with_arguments_redacted(redact_json(value)))
    return redact(raw.decode(errors="replace")).encode()


def encode_pushed(item: PushedItem) -> bytes:
    if item.transcript:
        return msgspec.json.encode({"transcript": item.transcript, "meta": write_meta(item.meta)})
    return write_item(item.messages, item.meta)


def named_meta(raw: bytes) -> Meta:
    """Return what an item says of its origin, even if the rest of it cannot be read."""
    with contextlib.suppress(InputError):
        if isinstance(value := decode_json(raw), dict):
            return _meta_of(value)[0]
    return Meta()


def _meta_of(value: Json) -> tuple[Meta, list[str]]:
    """Read an item's meta. Its fields are also taken from beside the messages, so that a `user_id` there counts."""
    meta: object = next((value[name] for name in ("meta", "metadata") if value.get(name) is not None), {})
    beside = {name: part for name, part in value.items() if name not in ("messages", "transcript", "meta", "metadata")}
    return read_meta(beside | meta if isinstance(meta, dict) else meta)


def _batch(value: Json) -> Batch:
    if "format" not in value:
        keys = ", ".join(map(shown, list(value)[:5])) or "nothing"
        raise InputError(f"The item has the wrong shape: it has {keys}, and needs `messages`. See docs/queue.md.")
    try:
        batch = msgspec.convert(value, Batch)
    except msgspec.ValidationError as error:
        raise InputError(f"The item has the wrong shape: {redact(str(error))[:200]}. See docs/queue.md.") from None
    if any(turn.conversation != batch.origin.conversation for turn in batch.turns):
        raise InputError("The item mixes turns of different conversations.")
    return replace(batch, turns=tuple(_redact_turns(batch.turns)))


def _pushed_item(value: Json) -> PushedItem:
    meta, ignored = _meta_of(value)
    transcript = value.get("transcript")
    if value.get("messages") is not None or "transcript" not in value:
        if transcript:
            raise InputError("The item has both `messages` and a `transcript`. Push one of them.")
        messages, ignored_in_messages, private_words = read_messages(value["messages"])
        return PushedItem(messages, meta, [*ignored, *ignored_in_messages], private_words=private_words)
    if not isinstance(transcript, str):
        raise InputError("The item has the wrong shape: its `transcript` is not text. See docs/queue.md.")
    private_words = private_words_of(_split(transcript))
    transcript = _redact_transcript(transcript)
    if not transcript:
        raise InputError("The item has no content.")
    return PushedItem(list(_split(transcript)), meta, ignored, transcript, private_words)


def _holds_redactable(value: Any) -> bool:
    if isinstance(value, dict):
        arguments = (arguments_as_text(value[name]) for name in _ARGUMENTS if isinstance(value.get(name), dict))
        return any(map(_holds_redactable, (*value, *value.values(), *arguments)))
    if isinstance(value, list):
        return any(map(_holds_redactable, value))
    return isinstance(value, str) and redact_ends(value) != printable(value).strip()


def _with_arguments_redacted(value: Any) -> Any:
    """Redact each tool call's arguments as one text, as only its name may show that a value is a secret."""
    if isinstance(value, dict):
        return {
            name: redact(arguments_as_text(part)) if name in _ARGUMENTS else _with_arguments_redacted(part)
            for name, part in value.items()
        }
    return list(map(_with_arguments_redacted, value)) if isinstance(value, list) else value


def _redact_transcript(transcript: str) -> str:
    """Redact a flat transcript. Its turns are read one by one too, or an echo would count as said in the open."""
    keys = [key for message in _split(transcript) for key in private_keys(message.text, NO_SALT)]
    return without_private_echoes(redact(transcript), keys + private_keys(transcript, NO_SALT), NO_SALT)


def _redact_turns(turns: Sequence[Turn]) -> Iterator[Turn]:
    keys: set[str] = set()
    for turn in turns:
        keys.update(private_keys(turn.text, NO_SALT))
        text, *files = (without_private_echoes(redact(each), keys, NO_SALT) for each in (turn.text, *turn.files))
        yield replace(turn, text=text, files=tuple(files))


def _split(transcript: str) -> Iterator[ChatMessage]:
    """Yield the turns of a flat transcript. A truncation cuts through turns, and `[...]` stands for whole ones."""
    parts = ["", *_GAP.split(transcript), ""]
    for before, stretch, after in zip(parts[::2], parts[1::2], parts[2::2], strict=False):
        lead, *rest = _SPEAKER.split(stretch)
        turns: list[tuple[Role, str]] = [("assistant", lead)]
        turns += [(_ROLES[a or b], text) for a, b, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)]
        for at, (role, text) in enumerate(turns):
            is_fragment = (at == 0 and before != "") or (at == len(turns) - 1 and after == _TRUNCATED)
            if text.strip():
                yield ChatMessage(role=role, text=text.strip(), is_fragment=is_fragment)
