"""Replays a history prompt by prompt, prints what would have been injected, and scores it if there are labels.

    python scripts/benchmarks/replay.py ~/.claude/projects/PROJECT

A history is a folder with one project's Claude Code transcripts, loose or in `transcripts.tar.xz`. Its labels, if any,
are in `prompts.jsonl`. The hooks run in this process on a temporary store, with no embedder and no chat model.
"""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import msgspec
from workbench import data_folder, in_process

from betterdb.clients.claude_code.transcript import typed_text
from betterdb.core.records import Visibility
from betterdb.derive.extracting import extract_next
from betterdb.derive.linking import link_next
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.git.locations import locate
from betterdb.ingest.storing import store_next
from betterdb.recall.choice_weights import WEIGHTS
from betterdb.recall.choosing import InHand, PromptMatch, rate_conversations
from betterdb.service.context import Context
from betterdb.service.hooks.responder import Responder
from betterdb.text.prompt_cues import cues_in

CHARS_PER_TOKEN = 3.5
NEVER = datetime.min.replace(tzinfo=UTC)
Record = dict[str, Any]


class Prompt(msgspec.Struct):
    conversation: str
    """The first eight characters of its session id."""
    at: datetime
    text: str
    helps: list[str] = []
    """The earlier conversations that the agent would have gained from."""
    keys: list[str] = []
    """Short strings that show that it was told what mattered."""
    why: str = ""


@dataclass
class Conversation:
    session_id: str
    folder: str
    branch: str
    unwritten: deque[tuple[datetime, Record]]
    started: datetime = NEVER
    """The time of its first own prompt. A fork repeats records from before that."""
    prompts: int = 0
    given: str = ""


@dataclass
class Score:
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, prompt: Prompt, injected: str, given: str, *, names_any: bool) -> None:
        is_pointed = any(each in given for each in prompt.helps)
        self.counts.update(
            prompts=1,
            helpable=int(bool(prompt.helps)),
            spoke=int(names_any),
            useful=int(any(each in injected for each in prompt.helps)),
            pointed=int(is_pointed),
            told=int(is_pointed and any(plain(key) in plain(given) for key in prompt.keys)),
            intruded=int(names_any and not prompt.helps),
            asides=int(bool(injected) and not names_any),
        )

    def figures(self) -> str:
        counts = self.counts
        tokens = counts["characters"] / CHARS_PER_TOKEN / max(1, counts["conversations"])
        if not counts["helpable"]:
            return f"spoke at {counts['spoke']} of {counts['prompts']} prompts, tokens={tokens:.0f}"
        return (
            f"precision={counts['useful'] / max(1, counts['spoke']):.2f} ({counts['useful']}/{counts['spoke']}) "
            f"pointed={counts['pointed'] / counts['helpable']:.2f} told={counts['told'] / counts['helpable']:.2f} "
            f"(of {counts['helpable']}) "
            f"silent={1 - counts['intruded'] / max(1, counts['prompts'] - counts['helpable']):.2f} "
            f"asides={counts['asides'] / counts['prompts']:.2f} tokens={tokens:.0f}"
        )


def plain(text: str) -> str:
    return " ".join(text.replace("\n  > ", " ").replace("`", "").replace("*", "").casefold().split())


def transcripts_in(history: Path) -> Iterator[tuple[str, bytes]]:
    if (history / "transcripts.tar.xz").exists():
        with tarfile.open(history / "transcripts.tar.xz") as archive:
            for member in archive:
                if member.name.endswith(".jsonl") and (file := archive.extractfile(member)):
                    yield Path(member.name).stem, file.read()
    else:
        yield from ((path.stem, path.read_bytes()) for path in sorted(history.glob("*.jsonl")))


def timed_records(content: bytes) -> Iterator[tuple[datetime, Record]]:
    said = NEVER
    for line in content.splitlines():
        try:
            record = msgspec.json.decode(line, type=Record)
        except msgspec.DecodeError:  # a line that is still being written
            continue
        if isinstance(record.get("timestamp"), str):
            said = datetime.fromisoformat(record["timestamp"])
        yield said, record


def read_conversations(history: Path) -> dict[str, Conversation]:
    conversations = {}
    for session_id, content in transcripts_in(history):
        records = deque(timed_records(content))
        branches = (record.get("gitBranch") for _, record in records)
        branch = next((each for each in branches if each and each != "HEAD"), "main")
        if folder := next((record["cwd"] for _, record in records if record.get("cwd")), ""):
            conversations[session_id[:8]] = Conversation(session_id, folder, branch, records)
    return conversations


def typed_prompts(conversations: dict[str, Conversation]) -> list[Prompt]:
    """Return what the user typed, in time order. A prompt that a fork repeats counts once."""
    prompts: dict[tuple[datetime, str], Prompt] = {}
    for name, conversation in conversations.items():
        for at, record in conversation.unwritten:
            if record.get("type") == "user" and not any(map(record.get, ("isMeta", "isSidechain", "isCompactSummary"))):
                content = record["message"]["content"]
                blocks = [{"text": content}] if isinstance(content, str) else content
                if text := typed_text("\n".join(block.get("text", "") for block in blocks)).strip():
                    prompts.setdefault((at, text), Prompt(name, at, text))
    return sorted(prompts.values(), key=lambda prompt: prompt.at)


class Player:
    """Feeds transcripts to a store as they grew, and fires the hooks."""

    def __init__(self, context: Context, root: Path) -> None:
        self.context, self.root, self.repository = context, root, root / "repository"
        subprocess.run(["git", "init", "-q", self.repository], check=True)
        self.location = locate(str(self.repository))
        self.responder = Responder(context)

    def store_until(self, moment: datetime, conversations: dict[str, Conversation]) -> None:
        store = self.context.store
        for each in conversations.values():
            lines = []
            while each.started <= moment and each.unwritten and each.unwritten[0][0] < moment:
                line = json.dumps(each.unwritten.popleft()[1])
                lines.append(line.replace(json.dumps(each.folder)[1:-1], str(self.repository)) + "\n")
            if lines:
                path = self.root / f"{each.session_id}.jsonl"
                with path.open("a") as transcript:
                    transcript.writelines(lines)
                self.context.capture.read(
                    path,
                    lambda batch: store.inbox.push(msgspec.json.encode(batch)),
                    project=self.location,
                    fallback=self.location,
                    ended=True,
                )
        steps = (store_next, extract_next, mistakes_next, decisions_next, link_next)
        while any(step(store) for step in steps):
            pass
        self.context.indexes.catch_up()

    def fire(self, conversation: Conversation, event: str, **fields: str) -> str:
        (self.repository / ".git/HEAD").write_text(f"ref: refs/heads/{conversation.branch}\n")
        payload = {"session_id": conversation.session_id, "cwd": str(self.repository), "hook_event_name": event}
        parts = ("claude-code", "inf", "", str(self.repository), "", json.dumps(payload | fields))
        reply = json.loads(self.responder.respond("\0".join(parts).encode()) or "{}")
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def features(self, conversation: Conversation, prompt: Prompt) -> dict[str, dict[str, float]]:
        """Return the features of each conversation that the prompt might revisit."""
        project, cues = self.context.store.catalog.find(self.location), cues_in(prompt.text)
        in_hand = InHand(conversation.session_id, conversation.branch, conversation.prompts, client="claude-code")
        if project is None or (cues.only_steers and not in_hand.is_at_start):
            return {}
        visibility = Visibility(project=project.pk)
        reader = self.context.indexes.keywords.reader(visibility)
        rated = rate_conversations(PromptMatch(self.context.store, reader, visibility, cues, in_hand))
        return {each.card.session_id[:8]: each.features for each in rated}


def replay(history: Path, log: TextIO, features: TextIO | None) -> Score:
    conversations, labels = read_conversations(history), history / "prompts.jsonl"
    if not conversations:
        raise SystemExit(f"{history} holds no transcript. Name one project's folder, such as in ~/.claude/projects.")
    if labels.exists():
        prompts = msgspec.json.Decoder(Prompt).decode_lines(labels.read_bytes())
    else:
        prompts = typed_prompts(conversations)
    for prompt in reversed(prompts):
        conversations[prompt.conversation].started = prompt.at
    score = Score()
    with tempfile.TemporaryDirectory() as root, data_folder(Path(root, "data")) as home, in_process(home) as context:
        player = Player(context, Path(root))
        for prompt in prompts:
            player.store_until(prompt.at, conversations)
            conversation = conversations[prompt.conversation]
            if not conversation.prompts:
                conversation.given = player.fire(conversation, "SessionStart", source="startup")
                print(f"\n======== {prompt.conversation} on {conversation.branch}\n{conversation.given}", file=log)
            conversation.prompts += 1
            if features:
                row = {"history": history.name, "conversation": prompt.conversation, "helps": prompt.helps}
                print(json.dumps(row | {"candidates": player.features(conversation, prompt)}), file=features)
            injected = player.fire(conversation, "UserPromptSubmit", prompt=prompt.text)
            conversation.given += f"\n{injected}"
            score.add(prompt, injected, conversation.given, names_any=any(name in injected for name in conversations))
            wanted = f"wanted from {', '.join(prompt.helps)}: {prompt.why}\n" if prompt.helps else ""
            print(f"\n---- {prompt.conversation} {prompt.text[:400]!r}\n{wanted}{injected}", file=log)
    sizes = [len(each.given.strip()) for each in conversations.values() if each.prompts]
    score.counts.update(conversations=len(sizes), characters=sum(sizes))
    return score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("histories", nargs="+", type=Path)
    parser.add_argument("--log", type=argparse.FileType("w"), default=sys.stdout, help="gets prompts and injections")
    parser.add_argument("--features", type=argparse.FileType("w"), help="gets what fit_choice.py reads")
    parser.add_argument("--weights", type=Path, help="replaces the product's weights with those from fit_choice.py")
    arguments = parser.parse_args()
    if arguments.weights:
        WEIGHTS.update(json.loads(arguments.weights.read_text()))
    total = Score()
    for history in arguments.histories:
        score = replay(history, arguments.log, arguments.features)
        print(f"{history.name}: {score.figures()}", flush=True)
        total.counts.update(score.counts)
    if len(arguments.histories) > 1:
        print(f"all: {total.figures()}")


if __name__ == "__main__":
    main()
