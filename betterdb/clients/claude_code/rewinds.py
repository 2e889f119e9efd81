"""Finds the prompts that a user of Claude Code rewound, and the plans that they refused.

Each record names its parent. Parallel tool calls branch too, so only prompts count: one is rewound, with all that came
of it, when a later prompt follows the same earlier prompt.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator

from betterdb.clients.formats import TakenBack, TranscriptState
from betterdb.core.decoding import Json

PLAN_TOOL = "ExitPlanMode"
_RECORDS_KEPT = 40
_ID_CHARS = 12


def follow_chain(record: Json, state: TranscriptState, *, is_prompt: bool) -> None:
    """Note a prompt that does not plainly follow the one before it. Only then need the whole file be looked at."""
    if not _is_chained(record):
        return
    id, parent = record["uuid"][-_ID_CHARS:], str(record["parentUuid"])[-_ID_CHARS:]
    if record["parentUuid"] is None:
        state.has_left_chain |= is_prompt and bool(state.recent_records)
    else:
        state.has_left_chain |= parent not in state.recent_records
    if is_prompt:
        state.may_have_taken_back |= state.has_left_chain
        state.recent_records, state.has_left_chain = [], False
    state.recent_records = [*state.recent_records[-_RECORDS_KEPT:], id]


def taken_back(records: Iterator[Json], is_prompt: Callable[[Json], bool]) -> TakenBack:
    found = TakenBack()
    prompt_of: dict[str | None, str] = {}  # the prompt that each record is or follows
    numbers: defaultdict[str, list[int]] = defaultdict(list)  # of each prompt's records
    next_prompts: defaultdict[str, list[str]] = defaultdict(list)
    seen: set[str] = set()
    plans: set[str] = set()
    latest = ""
    for number, record in enumerate(records):
        for block in _blocks(record):
            if block.get("name") == PLAN_TOOL and block.get("id"):
                plans.add(str(block["id"]))
            elif block.get("is_error") and str(block.get("tool_use_id")) in plans:
                found.calls.add(str(block["tool_use_id"]))
        if not _is_chained(record):
            continue
        id, parent = record["uuid"], record["parentUuid"]
        if id not in seen:
            seen.add(id)
            # After a compaction, or a record that the file lacks, the talk goes on from where it was.
            if parent is None and not is_prompt(record):
                prompt_of.pop(None, None)
                earlier = latest
            else:
                earlier = prompt_of.setdefault(parent, latest)
            prompt_of[id] = earlier
            if is_prompt(record):
                rewound = next_prompts.pop(earlier, [])
                while rewound:
                    prompt = rewound.pop()
                    found.records.update(numbers.pop(prompt, ()))
                    rewound += next_prompts.pop(prompt, ())
                next_prompts[earlier].append(id)
                prompt_of[id] = latest = id
        numbers[prompt_of[id]].append(number)
    return found


def _is_chained(record: Json) -> bool:
    has_ids = isinstance(record.get("uuid"), str) and isinstance(record.get("parentUuid", 0), str | None)
    return has_ids and not record.get("isSidechain")


def _blocks(record: Json) -> list[Json]:
    message = record.get("message")
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []
