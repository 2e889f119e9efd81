"""Answers `rules review`: gathers the changed files with their rules and facts, and has the chat model judge them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.decoding import decode_text
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.operations.base import InProject, Progress
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.memories import FACTS
from betterdb.core.operations.rules import Review, ReviewedFile, ReviewFinding, ReviewRequest, Standard
from betterdb.core.records import LOCAL_OWNER, Visibility
from betterdb.core.redaction import has_private_block
from betterdb.git import locations
from betterdb.git.diffs import ChangedFile, changed_files
from betterdb.git.repository import holds_home, repository_at
from betterdb.git.source_files import is_source, source_lines
from betterdb.guard.nearby import about_file
from betterdb.guard.review import ReviewCall, calls_for, facts_for, judge
from betterdb.guard.review_hunks import Hunk, hunks_of
from betterdb.guard.rules import layers_for
from betterdb.service.context import Context
from betterdb.service.handlers import HANDLERS, Side
from betterdb.service.problems import chat_outage, has_chat_model
from betterdb.service.saving import refuse_code_if_off

_LEVELS = ("must", "should", "fact")
_TOKENS_WITH_NO_MODEL = 2_000


def review(context: Context, request: ReviewRequest) -> Iterator[Progress | Review]:
    """Yield the progress, and last the review. A fault of the model ends it, and the findings so far are kept."""
    refuse_code_if_off(context, request.folder, request.caller)
    root, chat = _root(Path(request.folder).resolve()), context.models.chat
    changes = changed_files(root, request.revision.strip(), staged=request.staged, index_file=request.index_file)
    gatherer = _Gatherer(context, root, context.switches.files_off(root, [each.path for each in changes]))
    files: list[ReviewedFile] = []
    calls: list[ReviewCall] = []
    for done, change in enumerate(changes):
        yield Progress(step="Reading changes", done=done, total=len(changes))
        standards, hunks = gatherer.gather(change)
        files.append(ReviewedFile(path=change.path, rules=standards))
        calls += calls_for(change.path, hunks, standards, chat.stretch_tokens or _TOKENS_WITH_NO_MODEL)
    notices = gatherer.notices
    if not has_chat_model(context) and (absence := chat_outage(context)):
        yield Review(findings=[], files=files, model=None, notices=[*notices, absence] if files else [])
        return

    findings: dict[tuple[str, int, str], ReviewFinding] = {}
    unjudged: set[str] = set()
    dropped, error = 0, ""
    for done, call in enumerate(calls):
        yield Progress(step="Reviewing", done=done, total=len(calls))
        try:
            found, baseless = judge(chat, call)
        except BetterDBError as fault:
            unjudged, error = {each.path for each in calls[done:]}, f"{call.path} was not judged. {fault}"
            break
        findings |= {(each.path, each.line, each.rule): each for each in found}
        dropped += baseless
    judged = {call.path for call in calls} - unjudged
    if judged:
        context.store.health.note_success("review")
    yield Review(
        findings=sorted(findings.values(), key=lambda each: (_LEVELS.index(each.level), each.path, each.line)),
        files=[replace(file, is_judged=file.path in judged) for file in files],
        model=chat.name,
        dropped=dropped,
        error=error,
        notices=notices,
    )


class _Gatherer:
    """Finds each changed file's hunks and standards, and notes what is left out."""

    def __init__(self, context: Context, root: Path, files_off: set[str]) -> None:
        self.notices: list[str] = []
        self._context = context
        self._root = root
        self._files_off = files_off
        self._facts: dict[str, list[Hit]] = {}

    def gather(self, change: ChangedFile) -> tuple[list[Standard], list[Hunk]]:
        rules = self._rules(change.path)
        # A file that moves under other rules is new to them.
        is_new = change.former_path != change.path and not set(rules) <= set(self._rules(change.former_path))
        try:
            if change.path in self._files_off or self._context.switches.files_off(self._root, [change.former_path]):
                raise InputError("memory is off for it")
            if not is_source(change.path):
                raise InputError("it is generated or kept for credentials")
            after = change.after()
            hunks = list(hunks_of([] if is_new else source_lines(change.before()), source_lines(after)))
        except InputError as reason:
            self.notices += [f"{change.path} was not judged: {reason}."] * bool(rules)
            return rules, []
        except OSError as error:
            raise InputError(f"Could not read {change.path}: {error.strerror}. Check its name and rights.") from error
        if rules and has_private_block(decode_text(after)):
            self.notices.append(f"{change.path} has a private block, and what that hides was not judged.")
        return [*rules, *self._facts_about(change.path, hunks)], hunks

    def _rules(self, path: str) -> list[Standard]:
        layers = layers_for(self._context.rule_files, self._root / path, self._root)
        if broken := next((layer.file for layer in layers if layer.file.error), None):
            raise InputError(f"Nothing was reviewed: {broken.path} is broken ({broken.error}). Mend it first.")
        rules = (Standard(level=each.level, text=each.text, source=each.source) for at in layers for each in at.rules())
        return sorted(dict.fromkeys(rules), key=lambda each: each.level)

    def _facts_about(self, path: str, hunks: Sequence[Hunk]) -> list[Standard]:
        context, file = self._context, self._root / path
        location = locations.locate(str(next(folder for folder in file.parents if folder.is_dir())))
        if location.worktree not in self._facts:
            side: Side = "connected" if context.team_for(location) else "own store"
            listed = HANDLERS[side][FACTS.name](context, InProject(folder=location.worktree), LOCAL_OWNER)
            assert isinstance(listed, FACTS.answer)
            self._facts[location.worktree] = listed.facts
            self.notices += listed.notices
        path, near = locations.relative(str(file), location, ""), []
        if project := context.store.catalog.find(location):
            components = [name for at in layers_for(context.rule_files, file, self._root) for name in at.components()]
            reader = context.indexes.keywords.reader(Visibility(project=project.pk))
            near = about_file(context.store, reader, path, components)
        return facts_for(path, hunks, self._facts[location.worktree], {memory.id for memory, _ in near})


def _root(folder: Path) -> Path:
    """Return the nearest repository, which may be a submodule. One that holds the home folder is no project."""
    repository = next(filter(None, map(repository_at, (folder, *folder.parents))), None)
    if repository and not holds_home(str(repository.worktree)):
        return repository.worktree
    raise InputError(f"{folder} is not in a project's git repository. Run `rules review` inside one.")
