"""Finds the failures that the user pasted into prompts, and what fixed them."""

import math
import re
from collections.abc import Mapping, Sequence

from betterdb.core.records import ERASED, Turn
from betterdb.derive.mistakes import Mistake, ToolRun, reason_given, work_done
from betterdb.text.commands import hides_verdict, only_reads
from betterdb.text.failures import Failure, pasted_failure
from betterdb.text.outcomes import is_check

_OPENING_CHARS = 200
_STILL_FAILS = re.compile(
    r"(?i)\bstill\b|\bsame (?:error|problem|thing|issue)|(?:n'?t|not) (?:work|help|fix)|\bno luck\b|\b(?:revert|undo)\b"
)
_WORKS = re.compile(r"(?i)\b(?:works|worked|working now|fixed it|(?:is|that's) fixed|did it|passes|is gone)\b")
_CLAIMS_FIX = re.compile(r"(?i)(?<!not )(?<!n't )\b(?:fixed|resolved|the (?:fix|cause))\b")


def pasted_mistakes(
    turns: Sequence[Turn], runs: Sequence[ToolRun], known: Mapping[str, Mistake], before: float = math.inf
) -> dict[str, Mistake]:
    """Add to the `known` one mistake for each error pasted `before` a position. Only its last pasting can be fixed."""
    mistakes = dict(known)
    prompts = [turn for turn in turns if turn.role == "user"]
    for at, prompt in enumerate(prompts):
        if prompt.position < before and (failure := failure_in(prompt)):
            earlier = mistakes.get(failure.signature)
            mistake = Mistake(failure, prompt, earlier.times + 1 if earlier else 1)
            answer = "".join(each.text[:_OPENING_CHARS] for each in prompts[at + 1 : at + 2])
            exchange = [turn for turn in turns if turn.exchange == prompt.exchange]
            _find_fix(mistake, exchange, [run for run in runs if run.action.exchange == prompt.exchange], answer)
            mistakes[failure.signature] = mistake
    return mistakes


def failure_in(prompt: Turn) -> Failure | None:
    return pasted_failure(prompt.text) if prompt.is_users_standing_word and ERASED not in prompt.text else None


def _find_fix(mistake: Mistake, exchange: Sequence[Turn], runs: Sequence[ToolRun], answer: str) -> None:
    """Take the exchange's work for the fix if a run passed after it, or the user's next prompt says that it works.

    With only the agent's word for it, the fix says so.
    """
    changed, parts = work_done([run for run in runs if not run.error], mistake.failure)
    edited_at = max((run.action.position for run in runs if run.action.changes_files), default=-1)
    tried = [run for run in runs if run.action.position > edited_at and _is_trial(run, changed)][-1:]
    if not parts or _STILL_FAILS.search(answer) or any(run.error for run in tried):
        return
    closing = [turn.text for turn in exchange if turn.role == "assistant" and turn.position > edited_at][-1:]
    is_shown = bool(tried or _WORKS.search(answer))
    if is_shown or (changed and any(map(_CLAIMS_FIX.search, closing))):
        reason = reason_given(exchange, mistake.action.position, exchange[-1].position)
        mistake.fix = "; ".join(parts) + ("." if is_shown else " (not run again).") + reason
        mistake.changed = tuple(changed)


def _is_trial(run: ToolRun, changed: Sequence[str]) -> bool:
    """Say whether it is a check, or runs a changed file, and shows how that went."""
    command = run.action.text
    runs_changed = any(path in step for step in run.steps if step[0] != "git" for path in changed)
    return (
        bool(run.steps) and (is_check(command) or runs_changed) and not (only_reads(command) or hides_verdict(command))
    )
