"""Finds a conversation's mistakes in its turns: what failed, how often, and what made it pass."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import ERASED, Turn
from betterdb.core.strings import one_line
from betterdb.text.commands import CommandStep, covers, hides_verdict, only_reads, steps_of
from betterdb.text.failures import FIX, Failure, failure_of
from betterdb.text.outcomes import is_check
from betterdb.text.sentences import sentences_in

_COMMAND_CHARS = 140
_REASON_CHARS = 300
_STEPS_SHOWN = 4
_TRIES = 4
"""A command that could not start counts as replaced by a like one only if that is among the next few."""
_CALLS_AHEAD = 50
"""Past this only a rerun is looked for."""
_COULD_NOT_START = re.compile(
    r"(?i)command not found|no such file|not found: |unrecognized|unknown (?:option|command)|missing script"
    r"|configured to use|pathspec|ambiguous argument"
)
_BYPASS = re.compile(
    r"--no-verify|--deselect|--ignore\b|--exclude|--skip|--exit-zero|--passWithNoTests|-DskipTests|-k ['\"]not "
    r"|\bSKIP\w*=|\bHUSKY=0|\|\| *(?:true|:|echo)"
)
_OUTPUT_ONLY = re.compile(
    r" 2>.*| \| .*| (?:-[vqsx]+|--verbose|--quiet|--tb=\w+|--no-header|--(?:no-)?colou?r\S*)(?!\S)"
)
_BOOKKEEPING = re.compile(r"git (?:diff|add|commit|push|branch|blame)\b|gh |sed -n |(?:go|cargo) (?:build|vet|doc)\b")
_SETS_WORK_ASIDE = re.compile(r"\bgit stash(?! (?:pop|apply|list))")
_PROSE_FILE = re.compile(r"(?i)\.(?:md|mdx|rst)$")
_NO_REASON = re.compile(
    r"(?i)^(?:(?:now|also|next|first|ok(?:ay)?),? )*(?:let me|let's|i'll|i will|i need to) (?:also )?"
    r"(?:continue|fix|check|run|re-?run|look|read|see|verify|try|update the todo)\b"
    r"|^(?:perfect|great|good|done|excellent|i see)\W*$|\b(?:tests?|lint\w*|build) (?:now )?(?:pass|succeed)"
    r"|^there(?:'s| is| are) (?:an?|some) (?:\w+ )?(?:errors?|issues?)\W*$"
)


@dataclass(frozen=True)
class ToolRun:
    """A tool call whose outcome is known, or a prompt in which the user pasted a failure."""

    action: Turn
    error: Turn | None
    failure: Failure | None
    steps: list[CommandStep]

    @property
    def has_passed(self) -> bool:
        return bool(self.steps) and not self.error and not hides_verdict(self.action.text)


class FailedRun(msgspec.Struct, frozen=True, omit_defaults=True):
    """What is needed to tell whether a later run bears on one that failed."""

    id: str
    position: int
    steps: list[CommandStep]
    may_be_replaced: bool = False
    """It could not start, and few commands have been tried since."""

    def may_be_settled_by(self, run: ToolRun) -> bool:
        return self.may_be_replaced or covers(run.steps, self.steps)


class Mistake(msgspec.Struct, omit_defaults=True):
    failure: Failure
    action: Turn
    """Where it was last seen, or where it was last fixed."""
    times: int = 0
    fix: str = ""
    changed: tuple[str, ...] = ()
    failed: FailedRun | None = None
    """The agent's run that last met it, until a run that passes settles it."""

    @property
    def is_open(self) -> bool:
        return self.failed is not None

    def text(self, times: int) -> str:
        action = self.action
        if action.role == "user":
            what = "What the user ran"
        else:
            what = f"`{one_line(action.text, _COMMAND_CHARS)}`" if action.text else f"{action.tool} {action.files[0]}"
        seen = f" ({times} times)" if times > 1 else ""
        return f"{what} failed{seen}: {self.failure.essence}" + (f"\n{FIX}{self.fix}" if self.fix else "")


def mistake_id(conversation: str, signature: str) -> str:
    return derive_id(conversation, "mistake", signature)


def errors_in(turns: Sequence[Turn]) -> Iterator[tuple[Turn | None, Turn]]:
    """Yield each error after its action, if that is among the turns. Some servers use a call's id again."""
    actions: dict[str, Turn] = {}
    for turn in turns:
        if turn.role == "action":
            actions[turn.call] = turn
        elif turn.role == "error" and turn.call:
            yield actions.get(turn.call), turn


def runs_in(turns: Sequence[Turn], *, has_ended: bool) -> Iterator[ToolRun]:
    """Yield the calls with a known outcome. One with no error passed, unless it still runs or the user refused it."""
    errors = {action.id: error for action, error in errors_in(turns) if action}
    for at, turn in enumerate(turns):
        if turn.role != "action" or ERASED in turn.text or not (turn.text or turn.files):
            continue
        if error := errors.get(turn.id):
            failure = None if ERASED in error.text else failure_of(turn.text, error.text)
            yield ToolRun(turn, error, failure, steps_of(turn.text))
        elif turns[at + 1].role != "user" if at + 1 < len(turns) else has_ended:
            yield ToolRun(turn, None, None, steps_of(turn.text))


def mistakes_in(
    turns: Sequence[Turn], runs: Sequence[ToolRun], known: Mapping[str, Mistake] | None = None, start: int = 0
) -> dict[str, Mistake]:
    """Return the mistakes by signature, in the order in which they first came up.

    `known` are those of the runs before `runs[start]`. Each can be settled only if `runs` reach back to its failure.
    """
    mistakes = dict(known or {})
    places = {run.action.id: at for at, run in enumerate(runs[:start])}
    last_seen = {
        id: places[each.failed.id] for id, each in mistakes.items() if each.failed and each.failed.id in places
    }
    mistakes |= {signature: replace(mistakes[signature]) for signature in last_seen}
    for at, run in enumerate(runs[start:], start):
        if run.failure:
            old = mistakes.get(run.failure.signature) or Mistake(run.failure, run.action)
            could_not_start = bool(run.steps and _COULD_NOT_START.search(old.failure.essence))
            failed = FailedRun(run.action.id, run.action.position, run.steps, could_not_start)
            action = old.action if old.fix else run.action
            mistakes[run.failure.signature] = replace(old, times=old.times + 1, action=action, failed=failed)
            last_seen[run.failure.signature] = at
        elif run.has_passed:
            for signature, seen in list(last_seen.items()):
                may_settle = at - seen <= _CALLS_AHEAD or covers(run.steps, runs[seen].steps)
                if may_settle and _settle(mistakes[signature], runs[seen : at + 1], turns):
                    del last_seen[signature]
    for signature, seen in last_seen.items():
        mistake = mistakes[signature]
        if mistake.failed and sum(bool(run.steps) for run in runs[seen + 1 :]) >= _TRIES:
            mistake.failed = replace(mistake.failed, may_be_replaced=False)
    return mistakes


def _settle(mistake: Mistake, runs: Sequence[ToolRun], turns: Sequence[Turn]) -> bool:
    """`runs` go from the failure to a command that passed. Return whether that command settles it."""
    failed, *between, passed = runs
    is_rerun = covers(passed.steps, failed.steps)
    if not is_rerun and not _replaces(passed, failed, between, mistake.failure):
        return False
    # The error was gone by the next run of its command, even if that run failed for another reason.
    rerun = next((at for at, run in enumerate(between) if run.failure and covers(run.steps, failed.steps)), None)
    work = [run for run in between[:rerun] if not run.error]
    changed, parts = work_done(work, mistake.failure)
    is_reworded = _OUTPUT_ONLY.sub("", passed.action.text) != _OUTPUT_ONLY.sub("", failed.action.text)
    is_wider = is_rerun and passed.steps != failed.steps and not _COULD_NOT_START.search(mistake.failure.essence)
    if is_reworded and not is_wider and not (is_rerun and parts):
        parts.append(f"ran `{one_line(passed.action.text, _COMMAND_CHARS)}` instead")
    mistake.failed = None
    is_bypassed = bool(set(_BYPASS.findall(passed.action.text)) - set(_BYPASS.findall(failed.action.text)))
    is_bypassed |= is_check(failed.action.text) and any(
        _SETS_WORK_ASIDE.search(run.action.text) for run in (*work, passed)
    )
    if parts and not is_bypassed:  # passing by itself teaches nothing, and skipping the checks teaches the wrong thing
        end = passed if rerun is None else between[rerun]
        mistake.fix = "; ".join(parts) + "." + reason_given(turns, failed.action.position, end.action.position)
        mistake.action, mistake.changed = failed.action, tuple(changed)
    return True


def work_done(work: Sequence[ToolRun], failure: Failure) -> tuple[list[str], list[str]]:
    """Return the changed files that may bear on a failure, those that it names first, and the work in words."""
    edited = dict.fromkeys(path for run in work if run.action.changes_files for path in run.action.files)
    named = [path for path in edited if path.rpartition("/")[2] in " ".join((failure.essence, *failure.files))]
    changed = [*named, *(path for path in edited if path not in named and not _PROSE_FILE.search(path))]
    ran = [run.action.text for run in work if run.steps and not _changes_nothing(run.action.text)]
    parts = [f"changed {', '.join(changed[:_STEPS_SHOWN])}"] if changed else []
    return changed, [*parts, *(f"ran `{one_line(command, _COMMAND_CHARS)}`" for command in ran[-2:])]


def _changes_nothing(command: str) -> bool:
    return only_reads(command) or is_check(command) or _BOOKKEEPING.match(command) is not None


def _replaces(passed: ToolRun, failed: ToolRun, between: Sequence[ToolRun], failure: Failure) -> bool:
    if not failed.steps or not _COULD_NOT_START.search(failure.essence) or only_reads(passed.action.text):
        return False
    if sum(bool(run.steps) for run in between) >= _TRIES or "install" in passed.steps[-1]:
        return False
    words, wanted = ({word.rpartition("/")[2] for word in run.steps[-1]} for run in (passed, failed))
    has_same_arguments = len(failed.steps[-1]) > 1 and passed.steps[-1][-1:] == failed.steps[-1][-1:]
    return wanted <= words or (has_same_arguments and len(wanted - words) == 1)


def reason_given(turns: Sequence[Turn], failed: int, passed: int) -> str:
    """Quote what the agent first explained as it made its changes, or else just after the command passed."""
    said = [turn for turn in turns if turn.role == "assistant" and turn.position > failed]
    edits = [turn.position for turn in turns if turn.changes_files and failed < turn.position < passed]
    before = [turn for turn in said if turn.position < max(edits, default=passed)]
    for turn in before or [turn for turn in said if edits and turn.position <= passed + 1][-1:]:
        told = " ".join(each.text for each in sentences_in(turn.text) if not _NO_REASON.search(each.text))
        if told and ERASED not in turn.text:
            return f' The agent said: "{one_line(told, _REASON_CHARS)}"'
    return ""
