"""Replays Gemini CLI's log of changes, and marks the messages that it only wrote again.

To compress a chat, the client appends a summary, a stock reply and a copy of the latest messages, all with new ids and
times. Then it removes the old ids.
"""

import itertools
import re
from collections.abc import Iterator

from betterdb.clients.formats import text_of
from betterdb.core.decoding import Json
from betterdb.core.strings import cut_blocks

HOOK_CONTEXT = (re.compile("<hook_context>"), re.compile("</hook_context>"))
ATTACHED_FILES = "--- Content from referenced files ---"
IS_COPY = "betterdb:is_copy"
"""Marks a message or a tool call that repeats an earlier one of this file, or that the client made up."""
MAY_BE_COPY = "betterdb:may_be_copy"
"""Marks a message that may repeat one from another file of the chat."""
IS_TAKEN_BACK = "betterdb:is_taken_back"

_STOCK_REPLY = "Gotit.Thanksfortheadditionalcontext!"


def is_header(record: Json) -> bool:
    return "sessionId" in record and "projectHash" in record


def replay(records: Iterator[Json]) -> list[Json]:
    """Return the last version of each message, in the order of first appearance. It is written again as it grows.

    What was rewound or compressed away stays: it was said, and we may have stored it already. The first is marked.
    """
    standing: dict[str, Json] = {}
    removals: dict[int, set[str]] = {}  # by how many messages came before
    opening: set[str] = set()
    relisted: set[str] = set()
    only_listed: dict[str, Json] = {}
    rewinds: list[tuple[Json, int]] = []  # the first message to go, and how many there were
    for record in records:
        target = str(record.get("$rewindTo"))
        if first := standing.get(target) or only_listed.get(target):
            rewinds.append((first, len(standing)))
        changes, patch = record.get("$set"), record.get("$patch")
        listed = (changes if isinstance(changes, dict) else record).get("messages")
        if is_header(record):
            standing.setdefault("", record | {"messages": None})
        elif "id" in record:
            standing[str(record["id"])] = record
        elif isinstance(changes, dict) and "summary" in changes and "" in standing:
            standing[""] |= {"summary": changes["summary"]}
        if isinstance(patch, dict) and isinstance(patch.get("removeIds"), list):
            removals.setdefault(len(standing), set()).update(map(str, patch["removeIds"]))
        if isinstance(listed, list):
            by_id = {str(each.get("id", n)): each for n, each in enumerate(listed) if isinstance(each, dict)}
            if len(standing) <= 1:
                standing |= by_id
                opening = set(by_id) if changes else set()
            else:  # once talk has begun, a list that is set repeats it, or sums it up
                relisted |= by_id.keys() - standing.keys()
                only_listed |= by_id
    ids, messages = list(standing), list(standing.values())
    words = [_words(message) for message in messages]
    copies = {at for at, id in enumerate(ids) if id in relisted and _is_among(words[at], words[:at])}
    unsure = {at for at, id in enumerate(ids) if id in opening}
    starts = [at for at, each in enumerate(words) if any(map(_is_made_up, each))]
    for start, limit in itertools.pairwise([*starts, len(ids)]):
        end = min((at for at in removals if start < at <= limit), default=None)
        copies |= {start, *_kept_tail(words, start, end or limit, is_closed=end is not None)}
        if not any(words[: starts[0]]):
            unsure.update(range(start + 1, end or limit))
    for end, removed in removals.items():
        copies.update(_replacements(words, end, {at for at in range(end) if ids[at] in removed}))
    rewound: set[int] = set()
    for first, end in rewinds:
        originals = [at for at in range(end) if at not in copies]
        same = [at for at in originals if ids[at] == str(first.get("id"))]
        said = _words(first)
        same = same or [at for at in originals if words[at] & said and at not in rewound]
        rewound.update(range(same[-1], end) if same else ())
    return [
        (_marked(messages, at) if at in copies else each | {MAY_BE_COPY: at in unsure}) | {IS_TAKEN_BACK: at in rewound}
        for at, each in enumerate(messages)
    ]


def _words(message: Json) -> set[str]:
    """Return what a message says, as it was typed and as it was sent, and its calls. White space is left out."""
    if message.get("type") not in ("user", "gemini"):
        return set()
    said = set()
    for content in (message.get("content"), message.get("displayContent")):
        parts = content if isinstance(content, list) else [content]
        text = text_of([part for part in parts if not (isinstance(part, dict) and part.get("thought"))])
        if not text.startswith("<session_context>"):
            said.add("".join(cut_blocks(text, *HOOK_CONTEXT).partition(ATTACHED_FILES)[0].split()))
    return {f"{message['type']}:{each}" for each in said - {""} or map(_signature, _calls(message))}


def _calls(message: Json) -> list[Json]:
    calls = message.get("toolCalls")
    return [call for call in calls if isinstance(call, dict)] if isinstance(calls, list) else []


def _signature(call: Json) -> str:
    return ascii((call.get("name"), call.get("args")))


def _is_made_up(words: str) -> bool:
    is_summary = words.startswith("user:<state_snapshot>") or (
        words.startswith("user:") and words.rstrip("`").endswith("</state_snapshot>")
    )
    return is_summary or words == f"gemini:{_STOCK_REPLY}"


def _is_among(said: set[str], earlier: list[set[str]]) -> bool:
    return any(not said.isdisjoint(each) for each in earlier)


def _kept_tail(words: list[set[str]], start: int, end: int, *, is_closed: bool) -> Iterator[int]:
    """Yield the copies that follow a summary. Until the removal closes them, they must come in their old order."""
    next_original = 0
    # The client may join neighbouring replies.
    replies = "".join(min(each)[7:] for each in words[:start] if each and min(each).startswith("gemini:"))
    for at in (at for at in range(start + 1, end) if words[at]):
        candidates = range(0 if is_closed else next_original, start)
        original = next((each for each in candidates if words[at] & words[each]), None)
        speaker, _, text = min(words[at]).partition(":")
        if original is not None:
            next_original = original + 1
            yield at
        elif speaker == "gemini" and text in replies:
            yield at
        elif speaker == "user" and not is_closed:
            return


def _replacements(words: list[set[str]], end: int, removed: set[int]) -> Iterator[int]:
    """Yield the messages just before a removal that say what a removed one said."""
    originals = [words[at] for at in removed]
    for at in reversed(range(end)):
        if at in removed or (words[at] and not _is_among(words[at], originals)):
            return
        yield at


def _marked(messages: list[Json], at: int) -> Json:
    message = messages[at] | {IS_COPY: True}
    if calls := _calls(message):
        known = {_signature(call) for earlier in messages[:at] for call in _calls(earlier)}
        message["toolCalls"] = [call | {IS_COPY: _signature(call) in known} for call in calls]
    return message
