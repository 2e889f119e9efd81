"""Plain transcripts, for any other tool: objects of `role`, `content` and perhaps `timestamp`."""

from collections.abc import Iterator
from pathlib import PurePath

from betterdb.clients.formats import BadRecordError, Message, TranscriptFormat, TranscriptState, text_of
from betterdb.core.decoding import Json
from betterdb.core.records import Role

_ASSISTANTS = {"assistant", "ai", "model", "bot", "agent"}
_MACHINES = {"system", "developer", "tool", "function"}


def _fields(record: Json) -> Json:
    return {name.strip().lower(): value for name, value in record.items()}


def _recognizes(record: Json) -> bool:
    return {"role", "content"} <= _fields(record).keys()


def _messages(record: Json, state: TranscriptState) -> Iterator[Message]:
    fields = _fields(record)
    speaker, content = fields.get("role"), fields.get("content", False)
    if not isinstance(speaker, str) or not isinstance(content, str | list | None):
        raise BadRecordError("it needs a role and a content that are text")
    state.session_id = PurePath(state.path).stem
    speaker, text = speaker.strip(), text_of(content)
    if speaker.lower() in _MACHINES:
        return
    role: Role = "assistant" if speaker.lower() in _ASSISTANTS else "user"
    if role == "user" and text.strip() and speaker.lower() not in ("user", "human", ""):
        text = f"{speaker}: {text}"  # a person's name
    yield Message(role=role, text=text, time=fields.get("timestamp"))


PLAIN = TranscriptFormat("plain", _recognizes, _messages, has_ids=False)
