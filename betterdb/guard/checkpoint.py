"""Says where a conversation stood before it was compacted. It is read from the turns, so it is no copy to forget."""

from collections.abc import Iterator, Sequence

from betterdb.core.records import ERASED, Turn, Visibility
from betterdb.core.strings import one_line
from betterdb.derive.mistakes import mistake_id, mistakes_in, runs_in
from betterdb.recall.injectable import may_inject
from betterdb.store.store import Store
from betterdb.text.outcomes import is_check
from betterdb.text.tasks import open_tasks

_CONVERSATIONS_READ = 50
_TURNS_READ = 600
_TASK_WORDS = 4
_FILES = 12
_MISTAKES = 3


def checkpoint(store: Store, visibility: Visibility, session_id: str) -> list[str]:
    """Return the checkpoint's lines. They come from the transcript, and from what hooks reported of the tools."""
    latest = store.catalog.conversations(visibility.project or "", _CONVERSATIONS_READ)
    ours = [each for each in latest if (each.session_id, each.owner) == (session_id, visibility.owner)]
    talk = next((store.turns.last(each.pk, _TURNS_READ) for each in ours if not each.is_subagent), [])
    reported = next((store.turns.last(each.pk, _TURNS_READ) for each in ours if not each.source), [])
    opening = store.turns.between(talk[0].conversation, 0, 5) if talk and talk[0].position else []
    opening, talk = ([turn for turn in turns if not turn.is_taken_back] for turns in (opening, talk))
    return [*_task([*opening, *talk]), *_files([*reported, *talk]), *_tests_and_mistakes(store, reported or talk)]


def _task(turns: Sequence[Turn]) -> Iterator[str]:
    """Yield the first and the latest task, and what is left. "Go on" names no task, and neither does /compact."""
    said = [turn.text for turn in turns if turn.role == "user" and ERASED not in turn.text]
    prompts = [text for text in said if not text.startswith("/compact")]
    tasks = [text for text in prompts if len(text[:200].split()) >= _TASK_WORDS or not text.isascii()] or prompts
    if tasks and tasks[0] != tasks[-1]:
        yield f"It began with: {one_line(tasks[0], 300)}"
    if tasks:
        yield f"Task: {one_line(tasks[-1], 500)}"
    if left := open_tasks(turns):
        yield f"Still to do: {one_line('; '.join(left), 400)}"


def _files(turns: Sequence[Turn]) -> Iterator[str]:
    changed = dict.fromkeys(path for turn in reversed(turns) if turn.changes_files for path in turn.files)
    if changed:
        yield f"Files in play, the latest first: {one_line(', '.join(list(changed)[:_FILES]), 600)}"


def _tests_and_mistakes(store: Store, turns: Sequence[Turn]) -> Iterator[str]:
    runs = list(runs_in(turns, has_ended=True))
    has_failed = [run.steps for run in runs if run.failure and run.steps]  # so a project's own script counts too
    outcomes = (run for run in runs if run.failure or not run.error)
    checks = [run for run in outcomes if is_check(run.action.text) or run.steps in has_failed]
    if checks:
        last = checks[-1]
        is_outdated = any(turn.changes_files and turn.position > last.action.position for turn in turns)
        since = ", and files were changed since" if is_outdated else ""
        yield f"Test state: `{one_line(last.action.text, 140)}` {'failed' if last.error else 'passed'}{since}."
    found = mistakes_in(turns, runs)
    ids = [mistake_id(each.run.action.conversation, each.failure.signature) for each in found]
    withheld = store.memories.forgotten(ids)
    withheld |= {id for id, memory in store.memories.get(ids).items() if not may_inject(store.memories, memory)}
    mistakes = [mistake for id, mistake in zip(ids, found, strict=True) if id not in withheld]
    still_open = [each for each in mistakes if each.is_open]
    fixed = [each for each in mistakes if each.fix and not each.is_open]
    yield from (f"Open mistake: {one_line(each.text(each.times), 400)}" for each in still_open[-_MISTAKES:])
    yield from (f"Fixed mistake: {one_line(each.text(each.times), 400)}" for each in fixed[-2:])
