"""Plays the clients that write a conversation again: Gemini CLI compresses it, and Codex forks it."""

from dataclasses import dataclass, field
from pathlib import Path

from betterdb.core.times import parse_time, to_iso
from tests.support import transcripts
from tests.support.transcripts import append


@dataclass
class Chat:
    path: Path
    records: list
    """What a compression or a fork would copy from."""
    exchanges: list = field(default_factory=list)
    captured: set = field(default_factory=set)

    @property
    def words(self):
        return {word for exchange in self.exchanges for word in exchange}


def talk(world):
    """Add a prompt and its reply to one of the chats."""
    chat, is_paused = _choose(world), world.random.random() < 0.3
    now_ms = _later(world)
    if is_paused:
        world.switches.turn_off("everything", from_ms=now_ms)
        world.switches.turn_on("everything", at_ms=now_ms + 1)
    words = [world.new_word(), world.new_word()]
    for role, word in zip(("user", "assistant"), words, strict=True):
        text = f"The {role} has a whole sentence to say about {word} and the work around it."
        is_gemini = chat.path.stem == "gemini"
        said = (
            transcripts.gemini_said(role, text, now_ms, word[2:])
            if is_gemini
            else transcripts.codex_said(role, text, now_ms)
        )
        append(chat.path, [said])
        chat.records.append(said)
        world.said_at_ms[word] = now_ms
    chat.exchanges.append(words)
    world.paused.update(words if is_paused else ())
    return f"{chat.path.stem} {words}{' paused' if is_paused else ''}"


def rewrite(world, meanwhile):
    chat = _choose(world)
    if not chat.exchanges:
        return None
    return _compress(world, chat, meanwhile) if chat.path.stem == "gemini" else _fork(world, chat)


def _compress(world, chat, meanwhile):
    now_ms, kept = _later(world), world.random.choice((2, 4))
    records = transcripts.gemini_compression(chat.records, kept, now_ms, str(now_ms))
    cut = world.random.randrange(len(records))
    append(chat.path, records[:cut])
    meanwhile()
    append(chat.path, records[cut:])
    chat.records = records[2:-1]
    return f"compressed, read after {cut} records"


def _fork(world, parent):
    name, count = f"codex{len(world.chats)}", world.random.randint(1, len(parent.exchanges))
    heads = sum(record["type"] == "session_meta" for record in parent.records)
    records = transcripts.codex_fork(name, parent.records[: heads + 2 * count], _later(world))
    path = append(parent.path.with_stem(name), records)
    world.chats[name] = Chat(path, records, parent.exchanges[:count])
    is_deleted = (
        parent.captured == parent.words - world.paused != set()
        and not world.paused & parent.words
        and world.random.random() < 0.5
    )
    if is_deleted:
        parent.path.unlink()
    return f"{name} forks {count} exchanges of {parent.path.stem}{', which is deleted' if is_deleted else ''}"


def _choose(world):
    if not world.chats:
        folder, rollout = world.folder / "transcripts", transcripts.codex_rollout("codex", world.weather.now_ms)
        world.chats["gemini"] = Chat(append(folder / "gemini.jsonl", [transcripts.gemini_chat()]), [])
        world.chats["codex"] = Chat(append(folder / "codex.jsonl", [rollout]), [rollout])
    return world.random.choice([chat for chat in world.chats.values() if chat.path.exists()])


def _later(world):
    """Let a few seconds pass, and return the time as a transcript records it."""
    world.weather.now_ms += 5_000
    return parse_time(to_iso(world.weather.now_ms))
