"""Makes the annotations of a transcript's records. `core/annotations.py` lists them."""

import itertools
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import msgspec
from msgspec.structs import replace

from betterdb.clients.git_output import checkouts_made, commits_made, pull_requests_opened
from betterdb.clients.table import known_clients
from betterdb.clients.work import Call, Edit, Note, Result, Work
from betterdb.core import annotations, limits
from betterdb.core.ids import derive_id
from betterdb.core.records import Origin, Turn
from betterdb.core.redaction import redact, redact_ends
from betterdb.core.strings import one_line, shorten
from betterdb.core.times import parse_time
from betterdb.git import locations
from betterdb.git.repository import find_repository
from betterdb.text import documents

_FIRST_STEP = 1_000
"""Annotations come after all else at their position, and use up none of its steps."""
_WAITING = 50
_EDIT_CHARS = 50_000
_PLANS = re.compile("|".join(client.plans for client in known_clients().values()))


class Waiting(msgspec.Struct, array_like=True):
    """A call whose result is yet to come."""

    offset: int
    """Where its record starts."""
    action: str


class AnnotationState(msgspec.Struct, kw_only=True):
    """What the annotator needs to go on. It is saved with the cursor, so it holds only offsets and digests."""

    is_whole: bool = False
    """The transcript was annotated from its start."""
    has_gaps: bool = False
    """Some of its turns were withheld, or filed under another project."""
    last_turn: str = ""
    began_ms: int = 0
    step: int = 0
    waiting: dict[str, Waiting] = {}
    early_titles: list[int] = []
    """The offsets of titles that came before any turn. They wait until the private words after them are known."""
    noted: set[str] = set()
    documents: set[str] = set()
    checkouts: set[str] = set()


class Annotator:
    """Annotates one pass over a transcript. `work_at` reads the record at an offset again."""

    def __init__(
        self,
        state: AnnotationState,
        work_at: Callable[[int], list[Work]],
        without_echoes: Callable[[str], str],
        relative: Callable[[str, Origin], str],
    ) -> None:
        self._state = state
        self._work_at = work_at
        self._without_echoes = without_echoes
        self._relative = relative
        self._calls: dict[str, Call] = {}

    def of_record(
        self, work: Sequence[Work], turns: Sequence[Turn], offset: int, origin: Origin | None, blank: Turn | None
    ) -> list[Turn]:
        """Annotate a record that gave these turns. `blank` is an annotation with no text at the reader's place."""
        state = self._state
        if turns:
            state.last_turn, state.began_ms = turns[-1].id, state.began_ms or turns[0].said_at_ms
        if origin is None or blank is None:
            if any(isinstance(each, Note) and each.sort in annotations.TITLES for each in work):
                state.early_titles = [*state.early_titles[-_WAITING:], offset]
            return []
        found: list[Turn] = []
        actions = [turn for turn in turns if turn.role == "action"]
        for each in work:
            if isinstance(each, Note):
                found += self._of_note(each, blank)
            elif isinstance(each, Result):
                found += self._of_result(each, origin, blank)
            elif action := _action_of(each, actions):
                self._calls[each.call] = each
                state.waiting = dict([*state.waiting.items(), (each.call, Waiting(offset, action.id))][-_WAITING:])
                place = replace(blank, position=action.position, call=action.call, parent=action.id)
                found += self._of_call(each, action, place)
        return found

    def early_titles(self, blank: Turn) -> list[Turn]:
        state = self._state
        notes = [each for offset in state.early_titles for each in self._work_at(offset) if isinstance(each, Note)]
        state.early_titles = []
        start = replace(blank, position=0, exchange=0, said_at_ms=state.began_ms or blank.said_at_ms)
        titles = [title for note in notes for title in self._of_note(note, start)]
        return [replace(title, step=_FIRST_STEP - len(titles) + at) for at, title in enumerate(titles)]

    def _of_note(self, note: Note, blank: Turn) -> Iterator[Turn]:
        text = redact(note.text)
        id = derive_id(note.sort, note.key) if note.key else derive_id(blank.conversation, note.sort, text)
        if not text or id in self._state.noted:
            return
        self._state.noted.add(id)
        text = self._without_echoes(shorten(text, limits.DOCUMENT_CHARS))
        if note.sort in annotations.TITLES:
            turn = self._made(replace(blank, is_taken_back=False), note.sort, one_line(text, limits.NAME_CHARS))
        else:
            said_at_ms = (parse_time(note.time) if note.time else None) or blank.said_at_ms
            turn = self._made(replace(blank, parent=self._state.last_turn, said_at_ms=said_at_ms), note.sort, text)
        yield replace(turn, id=id)

    def _of_call(self, call: Call, action: Turn, blank: Turn) -> Iterator[Turn]:
        if not call.command:
            return
        folders = (word for word in checkouts_made(call.command) if locations.is_absolute(word))
        self._state.checkouts.update(derive_id(locations.normalize(folder).rstrip("/")) for folder in folders)
        if description := self._cleaned(call.description):
            yield self._made(blank, annotations.DESCRIPTION, one_line(description, limits.NAME_CHARS))
        if len(call.command) > limits.COMMAND_CHARS and (whole := self._cleaned(call.command)) != action.text:
            yield self._made(blank, annotations.COMMAND, shorten(whole, limits.WHOLE_COMMAND_CHARS))

    def _of_result(self, result: Result, origin: Origin, blank: Turn) -> Iterator[Turn]:
        if (waiting := self._state.waiting.pop(result.call, None)) is None:
            return
        call = self._calls.pop(result.call, None)
        if call is None:
            calls = (each for each in self._work_at(waiting.offset) if isinstance(each, Call))
            call = next((each for each in calls if each.call == result.call), Call(result.call))
        blank = replace(blank, parent=waiting.action, call=derive_id(call.call) if call.call else "")
        if "git" in call.command or "gh" in call.command:
            yield from self._of_command(self._cleaned(call.command), result, blank)
        if result.has_succeeded is not False:
            by_path = itertools.groupby(sorted(call.edits, key=lambda edit: edit.path), lambda edit: edit.path)
            for number, (path, edits) in enumerate(by_path):
                yield from self._of_edits(self._relative(path, origin), list(edits), number, result, origin, blank)

    def _of_command(self, command: str, result: Result, blank: Turn) -> Iterator[Turn]:
        output = result.output.replace("\r\n", "\n")
        for sort, texts in (
            (annotations.COMMIT, commits_made(command, output, result.has_succeeded)),
            (annotations.PULL_REQUEST, pull_requests_opened(command, output)),
        ):
            for number, text in enumerate(texts):
                yield self._made(blank, sort, one_line(self._cleaned(text), limits.NAME_CHARS), number)

    def _of_edits(
        self, path: str, edits: Sequence[Edit], number: int, result: Result, origin: Origin, blank: Turn
    ) -> Iterator[Turn]:
        blank = replace(blank, files=(self._cleaned(path),))
        if self._is_document(path, edits[0], origin):
            self._state.documents.add(derive_id(path))
            for at, edit in enumerate(edits):
                text = self._cleaned(shorten(edit.new, 2 * limits.DOCUMENT_CHARS))
                if edit.old is not None:
                    text = documents.edit_text(self._cleaned(edit.old), text).strip()
                if text:
                    yield self._made(blank, annotations.DOCUMENT, shorten(text, limits.DOCUMENT_CHARS), number, at)
            return
        added: list[str] = []
        for edit in edits:
            old = result.former_text if edit.old is None else edit.old
            before = set(annotations.line_digests(old))
            written = set(annotations.line_digests(edit.new)) - before
            # A line that redaction changed is in no file, so its digest is left out.
            added += (
                each for each in annotations.line_digests(self._cleaned(edit.new[:_EDIT_CHARS])) if each in written
            )
        if added:
            digests = list(dict.fromkeys(added))[: limits.LINES_PER_EDIT]
            yield self._made(blank, annotations.LINES, " ".join(digests), number)

    def _is_document(self, path: str, edit: Edit, origin: Origin) -> bool:
        """Say whether a file is a plan, note or script that the agent wrote where no repository keeps it."""
        if derive_id(path) in self._state.documents:
            return True
        is_outside = locations.is_absolute(path)
        if _PLANS.search(f"/{path}") and (is_outside or not origin.location.is_repository):
            return documents.is_note_or_script(path, edit.new)
        if not is_outside or edit.old is not None or not documents.is_note_or_script(path, edit.new):
            return False
        file, home = Path(path), Path.home()
        if file.is_relative_to(home) and not Path(tempfile.gettempdir()).is_relative_to(home):
            is_scratch = documents.is_in_scratch(f"~/{file.relative_to(home)}")
        else:
            is_scratch = documents.is_in_scratch(path) or file.is_relative_to(tempfile.gettempdir())
        is_cloned = any(derive_id(folder) in self._state.checkouts for folder in PurePosixPath(path).parents)
        return is_scratch and not is_cloned and not (file.is_absolute() and find_repository(file.parent))

    def _cleaned(self, text: str) -> str:
        return self._without_echoes(redact_ends(text))

    def _made(self, blank: Turn, sort: str, text: str, *numbers: int) -> Turn:
        self._state.step += 1
        id = derive_id(blank.parent, sort, *numbers)
        return replace(blank, id=id, tool=sort, text=text, step=_FIRST_STEP + self._state.step)


def _action_of(call: Call, actions: Sequence[Turn]) -> Turn | None:
    if not call.call:
        return actions[call.number] if call.number < len(actions) else None
    return next((action for action in actions if action.call == derive_id(call.call)), None)
