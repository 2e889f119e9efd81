"""The titles, summaries, tool calls and results in Claude Code's records."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from betterdb.clients.formats import TranscriptState, text_of
from betterdb.clients.work import Note, Result, Work, call_of
from betterdb.core import annotations
from betterdb.core.decoding import Json

_RECORD_ID = re.compile(rb'"uuid":\s*"([^"]+)"')
_BEFORE_SUMMARY = re.compile(r"\AThis session is being continued from a previous[^\n]*\s*(?:Summary:\s*)?")
_AFTER_SUMMARY = re.compile(
    r"^(?:If you need specific details from before|(?:Please c|C)ontinue the conversation from where)", re.MULTILINE
)
_IN_BACKGROUND = ("Command running in background", "Command was manually backgrounded")


def work(record: Json, state: TranscriptState) -> Iterator[Work]:
    kind, key, time = record.get("type"), text_of(record.get("uuid")), record.get("timestamp")
    if kind == "custom-title":
        yield Note(annotations.CHOSEN_TITLE, text_of(record["customTitle"]))
    elif kind == "ai-title":
        yield Note(annotations.TITLE, text_of(record["aiTitle"]))
    elif kind == "summary":  # the client also files the titles of other conversations here
        if record["leafUuid"].encode() in _record_ids(state.path, Path(state.path).stat().st_mtime_ns):
            yield Note(annotations.TITLE, text_of(record["summary"]))
    elif kind == "pr-link":
        yield Note(annotations.PULL_REQUEST, text_of(record["prUrl"]), time=time)
    elif kind == "system" and record.get("subtype") == "away_summary":
        text = text_of(record["content"]).removesuffix("(disable recaps in /config)")
        yield Note(annotations.SUMMARY, text, key, time)
    elif record.get("isCompactSummary"):
        text = _BEFORE_SUMMARY.sub("", text_of(record["message"]["content"]))
        yield Note(annotations.SUMMARY, _AFTER_SUMMARY.split(text)[0], key, time)
    elif kind in ("user", "assistant") and isinstance(content := record["message"]["content"], list):
        for block in content:
            if block.get("type") == "tool_use":
                yield call_of(str(block.get("id", "")), block.get("input") or {})
            elif block.get("type") == "tool_result":
                yield _result(block, record.get("toolUseResult"))


def _result(block: Json, details: object) -> Result:
    details = details if isinstance(details, dict) else {}
    output = text_of(block.get("content"))
    is_unfinished = details.get("interrupted") or output.startswith(_IN_BACKGROUND)
    has_succeeded = not (block.get("is_error") or is_unfinished)
    return Result(str(block.get("tool_use_id", "")), output, has_succeeded, text_of(details.get("originalFile")))


@functools.lru_cache(1)
def _record_ids(path: str, modified_ns: int) -> set[bytes]:
    with Path(path).open("rb") as file:
        return {id for line in file for id in _RECORD_ID.findall(line)}
