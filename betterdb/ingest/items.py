"""Reads the inbox's items: our own batches, and the TypeScript version's. Both are redacted on the way out."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from betterdb.core import limits
from betterdb.core.decoding import decode_json
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.private_echoes import private_keys, without_private_echoes
from betterdb.core.records import ERASED, Batch, Origin, ProjectLocation, Role, Turn
from betterdb.core.redaction import REDACTED, redact, redact_json
from betterdb.core.strings import printable, shorten
from betterdb.core.times import parse_time
from betterdb.store.store import Store

_SPEAKER = re.compile(r"^(User|Assistant|Tool): |^\[[^\]\n]{1,40}\] (tool_call) ?", re.MULTILINE)
_GAP = re.compile(r"\[\.\.\. middle of session truncated \.\.\.\]|^\[\.\.\.\]$", re.MULTILINE)
_ROLES: dict[str, Role] = {"User": "user", "Assistant": "assistant", "Tool": "action", "tool_call": "action"}
_TURNS_COMPARED = 1_000
_SALT = ""
"""The keys of an item's private words are never stored, so they need none."""


class _Meta(msgspec.Struct, rename="camel"):
    project: str | None = None
    branch: str | None = None
    timestamp: Any = None
    session_id: str | int | None = None
    segment: int | None = None


class TextItem(msgspec.Struct):
    """A conversation, or a part of one, as plain text. Items of one conversation may overlap."""

    transcript: str
    meta: _Meta | None = None


def parse_item(raw: bytes) -> Batch | TextItem:
    """Return an item, redacted. What its private blocks say is kept out of the rest of it."""
    item = _decode_item(raw)
    if isinstance(item, Batch):
        return replace(item, turns=tuple(_redact_turns(item.turns)))
    meta = msgspec.convert(redact_json(msgspec.to_builtins(item.meta)), _Meta | None)
    if not (transcript := _redact_transcript(item.transcript)):
        raise InputError("The item has no content.")
    return TextItem(transcript, meta)


def was_redacted(raw: bytes) -> bool:
    """Tell whether an item held something that may not be kept, so that its bytes must be purged from the disk."""
    value = decode_json(raw)
    return _holds_redactable(raw.decode(errors="replace") if value is None else value)


def _holds_redactable(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_redactable(name) or _holds_redactable(part) for name, part in value.items())
    if isinstance(value, list):
        return any(map(_holds_redactable, value))
    return isinstance(value, str) and redact(value) != printable(value).strip()


def _redact_transcript(transcript: str) -> str:
    """Redact a flat transcript. Its turns are read one by one too, or an echo would count as said in the open."""
    text = redact(transcript)
    keys: list[str] = []
    for _, said, _ in _split(transcript):
        keys += private_keys(said, _SALT)
    return without_private_echoes(text, keys + private_keys(transcript, _SALT), _SALT)


def _redact_turns(turns: Sequence[Turn]) -> Iterator[Turn]:
    keys: set[str] = set()
    for turn in turns:
        keys.update(private_keys(turn.text, _SALT))
        text, *files = (without_private_echoes(redact(each), keys, _SALT) for each in (turn.text, *turn.files))
        yield replace(turn, text=text, files=tuple(files))


def _decode_item(raw: bytes) -> Batch | TextItem:
    if len(raw) > limits.LINE_BYTES:
        raise InputError(f"The item is over {limits.LINE_BYTES // 2**20} MB. Push it in parts.")
    value = decode_json(raw)
    if not isinstance(value, dict):
        raise InputError(f"The item is not a JSON object, or is nested over {limits.JSON_DEPTH} deep.")
    try:
        item = msgspec.convert(value, TextItem) if "transcript" in value else msgspec.convert(value, Batch)
    except msgspec.ValidationError as error:
        raise InputError(f"The item has the wrong shape: {redact(str(error))[:200]}. See docs/queue.md.") from None
    if isinstance(item, Batch) and any(turn.conversation != item.origin.conversation for turn in item.turns):
        raise InputError("The item mixes turns of different conversations.")
    return item


def redact_item(raw: bytes) -> bytes:
    """Return an item as it may be kept once it is set aside. If it can be read, its private words' echoes go too."""
    with contextlib.suppress(RecursionError):
        if (value := decode_json(raw)) is not None:
            with contextlib.suppress(InputError):
                value = msgspec.to_builtins(parse_item(raw)) if "private" in str(value).lower() else value
            return msgspec.json.encode(redact_json(value))
    return redact(raw.decode(errors="replace")).encode()


def origin_of(item: TextItem) -> Origin:
    meta = item.meta or _Meta()
    project = (meta.project or "unknown")[: limits.NAME_CHARS]
    session_id = str(meta.session_id or derive_id(meta.branch, next(_split(item.transcript), "")))
    return Origin(
        conversation=derive_id("queue", project, session_id),
        session_id=session_id,
        client="queue",
        source="betterdb:ingest_queue",
        location=ProjectLocation(name=project),
    )


def as_batch(item: TextItem, store: Store) -> Batch:
    origin = origin_of(item)
    return Batch(format=1, origin=origin, turns=tuple(_new_turns(item, origin.conversation, store)), ended=True)


def _new_turns(item: TextItem, conversation: str, store: Store) -> list[Turn]:
    """Place the item's unseen turns after those that the conversation has."""
    meta = item.meta or _Meta()
    branch = "" if meta.branch == "unknown" else meta.branch or ""
    offered = list(unplaced_turns(item, conversation, store.clock()))
    stored = store.turns.get([turn.id for turn, _ in offered])
    earlier = store.turns.last(conversation, _TURNS_COMPARED)
    # What is left of a cut turn cannot be compared with forgotten text, and so could bring it back.
    has_erasures = any(ERASED in turn.text for turn in earlier)
    position, exchange = (earlier[-1].position + 1, earlier[-1].exchange) if earlier else (0, 0)
    repeats = _stored_under_other_ids([turn for turn, _ in offered], stored, earlier, is_first=not meta.segment)
    turns: list[Turn] = []
    for turn, is_fragment in offered:
        if turn.id in repeats:
            continue
        if turn.id in stored or (is_fragment and (has_erasures or any(turn.text in each.text for each in earlier))):
            continue
        if turn.role == "user" or position - exchange >= limits.EXCHANGE_TURNS:
            exchange = position
        text = shorten(turn.text, limits.SPEECH_CHARS)
        turns.append(replace(turn, position=position, exchange=exchange, text=text, branch=branch))
        position += 1
    return turns


def _stored_under_other_ids(
    offered: Sequence[Turn], stored: Mapping[str, Turn], earlier: Sequence[Turn], *, is_first: bool
) -> set[str]:
    """Return the turns that were stored while redaction left more of them, and so have another id.

    Such a turn is known by its place beside the turns that kept their ids. There it has the same words, or erased ones.
    """
    unmatched = {turn.position: turn for turn in earlier if turn.id not in stored}
    offsets = {stored[turn.id].position - at for at, turn in enumerate(offered) if turn.id in stored}
    repeats = set()
    for at, turn in enumerate(offered):
        for offset in offsets or ([0] if is_first else []):
            twin = unmatched.get(at + offset)
            if twin and twin.role == turn.role:
                is_erased_twin = ERASED in twin.text and REDACTED in turn.text and bool(offsets)
                if is_erased_twin or redact(twin.text) == turn.text:
                    repeats.add(turn.id)
    return repeats


def unplaced_turns(item: TextItem, conversation: str, now_ms: int) -> Iterator[tuple[Turn, bool]]:
    """Yield each turn, and whether it borders on a gap. Its id comes from its words, so that overlaps match."""
    meta = item.meta or _Meta()
    at_ms = parse_time(meta.timestamp) or now_ms
    seen: Counter[tuple[Role, str]] = Counter()
    for role, text, is_fragment in _split(item.transcript):
        seen[role, text] += 1
        id = derive_id(conversation, meta.segment or 0, role, text, seen[role, text])
        turn = Turn(id=id, conversation=conversation, position=0, exchange=0, role=role, text=text, said_at_ms=at_ms)
        yield turn, is_fragment


def _split(transcript: str) -> Iterator[tuple[Role, str, bool]]:
    """Yield each turn's role and text, and whether it borders on a gap."""
    stretches = _GAP.split(transcript)
    for number, stretch in enumerate(stretches):
        lead, *rest = _SPEAKER.split(stretch)
        turns: list[tuple[Role, str]] = [("assistant", lead)]
        turns += [(_ROLES[a or b], text) for a, b, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True)]
        for at, (role, text) in enumerate(turns):
            at_gap = (at == 0 and number > 0) or (at == len(turns) - 1 and number < len(stretches) - 1)
            if text.strip():
                yield role, text.strip(), at_gap
