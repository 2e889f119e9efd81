"""The plain summary that stands in until a chat model has read the conversation. It only quotes."""

import re
from collections.abc import Iterable

from betterdb.core.notes import Notes
from betterdb.core.records import ERASED, Turn
from betterdb.core.strings import one_line
from betterdb.derive.summaries import EXTRACTOR, MODEL, build_summary, replace_summary, summary_parts
from betterdb.store.backlog import Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.tasks import open_tasks

_TOPIC_WORDS = 4
_TOPICS = 4
_THREADS = 5
_LEFT = r"to-? ?do|next steps?|open (?:threads?|items?|questions?)|follow-ups?|still (?:open|to do)|remaining work"
_LEFT_LINE = re.compile(
    rf"(?im)(?:^|(?<=[.!] ))[-*# ]{{0,6}}(?:(?:{_LEFT})\**:\** +(\S.{{8,}})|((?:we|i) still (?:need|have) to .{{8,}}))"
)
_LEFT_LIST = re.compile(rf"(?im)^[*# ]{{0,6}}(?:{_LEFT})[*: ]{{0,5}}\n\n?((?:(?:[-*]|\d+\.) .+\n?)++)")
_BULLET = re.compile(r"^(?:[-*]|\d+\.) +(?:\[ \] )?|\*\*")


def extract_next(store: Store) -> bool:
    """Write one conversation's plain summary. Return False if none is due."""
    return work_once(store, store.backlogs["extract"], lambda claim: _extract(store, claim))


def _extract(store: Store, claim: Claim) -> None:
    def write(transaction: Transaction) -> None:
        conversation = store.catalog.conversation(claim.ids[0], transaction)
        if conversation and not any(part.made_by.startswith(MODEL) for part in summary_parts(store, conversation.pk)):
            notes = extract_notes(store.turns.all(conversation.pk))
            memories = build_summary(store, conversation, notes, EXTRACTOR) if notes else []
            replace_summary(store, transaction, conversation, memories)
        store.backlogs["extract"].finish(transaction, claim)

    store.transact(write)


def extract_notes(turns: Iterable[Turn]) -> Notes | None:
    """The gist samples the prompts. Open threads are the last task list, and what the last exchange left to do."""
    topics: list[str] = []
    lists: list[Turn] = []
    left: dict[str, list[str]] = {}
    for turn in turns:
        if turn.is_taken_back or (ERASED in turn.text and turn.role != "todo"):
            continue
        if turn.role == "user":
            left.clear()
            if len(turn.text[:200].split()) >= _TOPIC_WORDS or not turn.text[:200].isascii():
                topics.append(one_line(turn.text, 100))
        if turn.role == "todo":
            lists.append(turn)
        elif turn.role in ("user", "assistant"):
            left[turn.role] = _left_to_do(turn.text)
    tasks = open_tasks(lists)
    threads = [one_line(text, 200) for text in (*tasks, *(text for texts in left.values() for text in texts))]
    if not topics and not threads:
        return None
    sample = [topics[at * (len(topics) - 1) // (_TOPICS - 1)] for at in range(_TOPICS)] if topics else threads[:1]
    return Notes(
        gist="About: " + " | ".join(dict.fromkeys(sample)),
        decisions=(),
        patterns=(),
        problems_solved=(),
        open_threads=tuple(dict.fromkeys(threads))[:_THREADS],
    )


def _left_to_do(text: str) -> list[str]:
    prose = "".join(text.split("```")[::2])
    listed = [line for lines in _LEFT_LIST.findall(prose) for line in lines.splitlines()]
    return [_BULLET.sub("", line) for line in (*listed, *(a or b for a, b in _LEFT_LINE.findall(prose)))]
