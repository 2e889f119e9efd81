"""Reads a transcript from where the last read stopped, and gives its new turns, redacted."""

import contextlib
import copy
import functools
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from betterdb.clients.formats import BadRecordError, Message, TakenBack, TranscriptFormat, TranscriptState
from betterdb.clients.work import Work
from betterdb.core import limits
from betterdb.core.decoding import Json
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.private_echoes import private_keys, without_private_echoes
from betterdb.core.records import Circumstances, Origin, ProjectLocation, Turn
from betterdb.core.redaction import redact, redact_ends
from betterdb.core.strings import printable, shorten
from betterdb.core.times import parse_time
from betterdb.git import locations
from betterdb.host.json_lines import COMPRESSED, Line, line_number
from betterdb.ingest.annotating import AnnotationState, Annotator
from betterdb.ingest.cursors import ReadCounts, ReadCursor
from betterdb.ingest.lineage import CopyRun, Lineage, Lineages, Trace, merge_traces
from betterdb.ingest.transcript_sources import FORMATS, Source, open_source

READER_VERSION = 1
"""Raise it when the same transcript gives more than before: `ingest` then reads known ones again."""

_BATCH_TURNS = 500
_BATCH_CHARS = 250_000
_GENERATIONS = 50
_TEXT_LIMITS = {"action": limits.COMMAND_CHARS, "error": limits.ERROR_CHARS}

_redact_name = functools.lru_cache(100)(redact)  # the same few come with every turn


class TranscriptReader:
    """One pass over one transcript.

    `project` files it under that project. Otherwise it goes to the folder that it records, or else to `fallback`.
    `descendants` are the transcripts for whose sake it is read. With `taken_back`, only those turns are given.
    """

    def __init__(
        self,
        path: Path,
        cursor: ReadCursor | None,
        *,
        project: ProjectLocation | None,
        fallback: ProjectLocation,
        lineages: Lineages | None = None,
        descendants: tuple[Path, ...] = (),
        taken_back: TakenBack | None = None,
    ) -> None:
        self.path = path
        self.counts = ReadCounts()
        self.cursor = copy.deepcopy(cursor) or ReadCursor(state=TranscriptState(path=printable(str(path))))
        self.stamp = (0, 0)
        """Only the last batch's cursor has this stamp."""
        self.removed: tuple[str, ...] = ()
        """The ids of turns that the client deleted, as they were taken back. They go with the last batch."""
        self._project = project
        self._fallback = fallback
        self.file_time_ms = 0
        self._taken_back = taken_back
        self._records_read = 0
        self._turns_read = 0
        self._lineages = lineages or Lineages()
        self._descendants = descendants
        self._workspace: tuple[str, ...] | None = None
        """The folders that hooks reported. None until the first message."""
        self._earlier: dict[str, Lineage] = {}
        """The lineages as they were before this pass."""
        self._news: dict[str, Lineage] = {}
        self._occurrences: Counter[str] = Counter()
        self._recorded_time: object = None
        self._header_work: list[Work] = []
        """For a file that is read whole, and so has no offsets: what came before its first turn."""

    def batches(self) -> Iterator[tuple[list[Turn], ReadCursor]]:
        """Yield turns, with the cursor to save once they are handed off. The last batch may be empty."""
        with open_source(self.path) as source:
            yield from self._read(source)

    def _read(self, source: Source) -> Iterator[tuple[list[Turn], ReadCursor]]:
        stamp = self.stamp = source.stamp
        former_layout = self.cursor.state.layout
        if stamp == self.cursor.stamp:
            return
        self.file_time_ms = max(0, stamp[1] // 10**6)
        if self.cursor.offset == 0 or self.cursor.seam != source.seam(self.cursor.offset):
            self.cursor = ReadCursor(
                state=TranscriptState(path=self.cursor.state.path),
                version=READER_VERSION,
                sent=self.cursor.sent,
                is_traced=True,
                annotations=AnnotationState(is_whole=True),
                removals=self.cursor.removals.anew(),
            )
        format = FORMATS.get(self.cursor.client) or source.recognize()
        if format is None:
            return
        self.cursor.client = format.client
        work_at = functools.partial(self._work_at, format)
        annotator = Annotator(self.cursor.annotations, work_at, self._without_echoes, self._relative)
        lines: Iterator[Line] = map(self._count_bad_bytes, source.lines(self.cursor.offset))
        if format.look_ahead:
            lines = format.look_ahead(lines)
        if format.replay:
            lines = (Line(record, None) for record in format.replay(self._valid_records(lines)))
        turns: list[Turn] = []
        chars = 0
        resume: ReadCursor | None = None  # set from the first line on that reading cannot resume after
        for line in lines:
            if line.end is None and resume is None:
                resume = self._checkpoint(source)
            for turn, is_left_out in self._annotated_turns(line, format, annotator):
                self._turns_read += 1
                if format.removes_taken_back:
                    self.cursor.removals.note(turn)
                if (line.end is not None or self._has_changed(turn)) and not is_left_out:
                    turns.append(turn)
                    chars += len(turn.text)
            self.cursor.offset = line.end or self.cursor.offset
            if len(turns) >= _BATCH_TURNS or chars >= _BATCH_CHARS:
                self._save_lineages()
                yield turns, resume or self._checkpoint(source)
                turns, chars = [], 0
        if self.cursor.annotations.early_titles and (blank := self._blank_annotation()):
            turns += annotator.early_titles(blank)
        done = resume or self._checkpoint(source)
        cursor = self.cursor
        if cursor.origin and cursor.is_traced and (cursor.state.lineage or not cursor.state.is_subagent):
            self._news.setdefault(cursor.state.lineage or cursor.origin.session_id, Lineage()).stamp = stamp
        self._save_lineages()
        if cursor.state.may_have_taken_back and format.taken_back and self._taken_back is None:
            found = format.taken_back(line.record for line in source.lines() if line.record is not None)
            for again in self._read_again(found):
                unsent = {turn.id: turn for turn in (*turns, *again)}
                turns = list(unsent.values())
                if len(turns) >= _BATCH_TURNS or sum(len(turn.text) for turn in turns) >= _BATCH_CHARS:
                    yield turns, done
                    turns = []
            done = msgspec.structs.replace(done, state=msgspec.structs.replace(done.state, may_have_taken_back=False))
        removed = cursor.removals.take()
        self.removed = removed if cursor.state.layout == former_layout else ()  # another may just hold less
        latest = {name: getattr(cursor, name) for name in ("origin", "sent", "first_turn", "last_turn", "removals")}
        state = msgspec.structs.replace(done.state, layout=cursor.state.layout)
        yield turns, msgspec.structs.replace(done, stamp=stamp, state=state, **latest)

    def _read_again(self, taken_back: TakenBack) -> Iterator[list[Turn]]:
        """Yield the turns that were taken back, marked so. The cursor is too small to list them."""
        if taken_back.records or taken_back.calls:
            reader = TranscriptReader(
                self.path,
                None,
                project=self._project,
                fallback=self._fallback,
                lineages=self._lineages,
                descendants=self._descendants,
                taken_back=taken_back,
            )
            yield from ([turn for turn in turns if turn.is_taken_back] for turns, _ in reader.batches())

    def _count_bad_bytes(self, line: Line) -> Line:
        if line.bad_bytes:
            if not self.counts.bad_bytes:
                number = line_number(self.path, line.bad_bytes.first_offset)
                self.counts.first_bad_bytes = f"line {number} of {self.cursor.state.path}"
            self.counts.bad_bytes += line.bad_bytes.total
        return line

    def _checkpoint(self, source: Source) -> ReadCursor:
        self.cursor.seam = source.seam(self.cursor.offset)
        return copy.deepcopy(self.cursor)

    def _valid_records(self, lines: Iterator[Line]) -> Iterator[Json]:
        for line in lines:
            if line.record is None:
                self._skip(line, line.problem)
            else:
                yield line.record

    def _has_changed(self, turn: Turn) -> bool:
        if self.cursor.offset:  # only the unfinished last line of a file that grows
            return True
        digest = derive_id(turn.id, turn.text, *(["taken back"] if turn.is_taken_back else []))
        sent, at = self.cursor.sent, self._turns_read - 1
        if sent[at : at + 1] == [digest]:
            return False
        sent[at : at + 1] = [digest]
        return True

    def _annotated_turns(self, line: Line, format: TranscriptFormat, annotator: Annotator) -> list[tuple[Turn, bool]]:
        """Return a line's turns and then its annotations, each with whether it is left out."""
        cursor = self.cursor
        position = cursor.position
        turns = self._turns(line, format)
        if cursor.position != position:
            cursor.annotations.step = 0
        kept = [turn for turn, is_left_out in turns if not is_left_out]
        work = self._work(line.record, format)
        if format.replay and cursor.origin is None and work:
            self._header_work = work
        blank = self._blank_annotation() if work else None
        if blank and kept:
            last = kept[-1]
            blank = msgspec.structs.replace(
                blank, said_at_ms=last.said_at_ms, circumstances=last.circumstances, is_taken_back=last.is_taken_back
            )
        found = annotator.of_record(work, kept, cursor.offset, cursor.origin, blank)
        return [*turns, *((turn, False) for turn in found)]

    def _work(self, record: Json | None, format: TranscriptFormat) -> list[Work]:
        """A record that is not shaped as expected gives no annotations, and keeps its turns."""
        if record is None or format.work is None or self.cursor.state.is_noise:
            return []
        try:
            return list(format.work(record, self.cursor.state))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OSError):
            return []

    def _work_at(self, format: TranscriptFormat, offset: int) -> list[Work]:
        if format.replay:
            return self._header_work
        with open_source(self.path) as source:
            return self._work(next((line.record for line in source.lines(offset)), None), format)

    def _blank_annotation(self) -> Turn | None:
        """Return an annotation with no id or text at the latest position, if there is one."""
        cursor, found = self.cursor, self._taken_back
        if cursor.origin is None:
            return None
        if self._workspace is None:
            self._consult_lineages(FORMATS[cursor.client])
        return Turn(
            id="",
            conversation=cursor.origin.conversation,
            position=max(0, cursor.position - 1),
            exchange=cursor.exchange,
            role="annotation",
            text="",
            said_at_ms=cursor.said_at_ms,
            branch=self._without_echoes(_redact_name(cursor.state.branch)),
            circumstances=self._circumstances(cursor.origin),
            is_taken_back=found is not None and self._records_read - 1 in found.records,
            is_headless=cursor.state.is_headless,
        )

    def _turns(self, line: Line, format: TranscriptFormat) -> list[tuple[Turn, bool]]:
        """Return a line's turns, each with whether it is left out."""
        problem = line.problem
        if line.record is not None:
            self._records_read += 1
            try:
                messages = [self._marked(message) for message in format.messages(line.record, self.cursor.state)]
                return [(turn, message.is_left_out) for message in messages if (turn := self._turn(message, format))]
            except BadRecordError as error:
                problem = str(error)
            except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
                problem = f"it is not shaped like a record of {format.client}"
        self._skip(line, problem)
        return []

    def _marked(self, message: Message) -> Message:
        """Mark a message of the current record as taken back or, if its speaker said none of it, as left out."""
        if message.spoken is not None and not message.spoken.strip():
            return msgspec.structs.replace(message, is_left_out=True)
        found = self._taken_back
        if found and (self._records_read - 1 in found.records or message.call in found.calls):
            return msgspec.structs.replace(message, is_taken_back=True)
        return message

    def _skip(self, line: Line, problem: str) -> None:
        self.counts.skipped_lines += 1
        if not self.counts.first_skip:
            where = f"line {line_number(self.path, line.end - 1)}" if line.end else "a record"
            self.counts.first_skip = f"{where} of {self.cursor.state.path}, as {problem}"

    def _turn(self, message: Message, format: TranscriptFormat) -> Turn | None:
        whole = redact_ends(message.text)
        if not whole and not message.files and message.role != "todo":
            return None
        limit = _TEXT_LIMITS.get(message.role, limits.SPEECH_CHARS)
        text = shorten(whole, limit)
        if len(text) < len(whole):
            self.counts.shortened += 1
        cursor = self.cursor
        if self._workspace is None:
            self._consult_lineages(format)
        origin = cursor.origin = cursor.origin or self._origin(format, text)
        if not message.is_left_out:
            cursor.private_keys.update(private_keys(message.text, self._lineages.salt))
        self._advance(message, text)
        position = max(0, cursor.position - 1) if message.shares_position else cursor.position
        place = _place_in_file(position, cursor.step)
        key = (format.client, message.key) if message.key else (origin.conversation, place, text)
        spoken = whole if message.spoken in (None, message.text) else redact_ends(message.spoken or "")
        turn = Turn(
            id=derive_id(*key),
            conversation=origin.conversation,
            position=position,
            step=cursor.step,
            exchange=cursor.exchange,
            role=message.role,
            text=shorten(self._without_echoes(spoken) if cursor.private_keys else spoken, limit),
            said_at_ms=cursor.said_at_ms,
            branch=self._without_echoes(_redact_name(cursor.state.branch)),
            commit=_redact_name(cursor.state.commit),
            tool=_redact_name(message.tool),
            call=derive_id(message.call) if message.call else "",
            files=tuple(self._without_echoes(redact(self._relative(path, origin))) for path in message.files),
            changes_files=message.changes_files,
            circumstances=self._circumstances(origin),
            is_taken_back=message.is_taken_back,
            is_headless=cursor.state.is_headless,
        )
        if not message.shares_position:
            cursor.position += 1
        if message.is_left_out:
            return turn
        if cursor.state.lineage and (format.replay or not message.key):
            turn = self._as_first_said(turn, message, format, text)
        cursor.first_turn, cursor.last_turn = cursor.first_turn or turn.id, turn.id
        return turn

    def _without_echoes(self, text: str) -> str:
        return without_private_echoes(text, self.cursor.private_keys, self._lineages.salt)

    def _relative(self, path: str, origin: Origin) -> str:
        state = self.cursor.state
        if state.current_folder not in ("", state.folder) and not locations.is_absolute(path):
            path = f"{state.current_folder}/{path}"
        return locations.relative(path, origin.location, state.folder)

    def _circumstances(self, origin: Origin) -> Circumstances:
        state = self.cursor.state
        folders = (
            *(self._workspace or [state.current_folder or state.folder]),
            self._project.path if self._project else "",
        )
        sessions = (origin.session_id, *(state.ancestors if state.is_subagent else ()))
        return Circumstances(
            folders=tuple(printable(each) for each in folders if each), session_ids=tuple(dict.fromkeys(sessions))
        )

    def _lineage(self, name: str) -> Lineage:
        if name not in self._earlier:
            self._earlier[name] = self._lineages.get(self.cursor.client, name)
        return self._earlier[name]

    def _consult_lineages(self, format: TranscriptFormat) -> None:
        """Take over the ancestors' private words, and the folders that hooks reported."""
        state = self.cursor.state
        for ancestor in state.ancestors:
            if self.cursor.origin is None and format.transcripts_of and len(self._descendants) < _GENERATIONS:
                for path in format.transcripts_of(self.path, ancestor):
                    self._trace_ancestor(path, ancestor)
            self.cursor.private_keys |= self._lineage(ancestor).private_keys
        self._workspace = tuple(
            each for name in (state.session_id, *state.ancestors) for each in self._lineage(name).folders
        )

    def _trace_ancestor(self, path: Path, name: str) -> None:
        """Bring an ancestor's lineage up to date. None of its turns are passed on."""
        descendants = (*self._descendants, self.path)
        with contextlib.suppress(OSError, ValueError, InputError):
            with open_source(path) as source:
                is_traced = self._lineages.get(self.cursor.client, name).stamp == source.stamp
            if not is_traced and path not in descendants:
                reader = TranscriptReader(
                    path, None, project=None, fallback=self._fallback, lineages=self._lineages, descendants=descendants
                )
                for _ in reader.batches():
                    pass

    def _as_first_said(self, turn: Turn, message: Message, format: TranscriptFormat, text: str) -> Turn:
        """Trace a turn. If it was seen before, return it with the id, time and circumstances that it had then."""
        name = self.cursor.state.lineage
        digest = derive_id(message.role, *printable(message.text).split(), *message.files)
        place = self._place(turn, message, format, digest)
        own = Trace(digest, (turn.id,), turn.said_at_ms, turn.circumstances or Circumstances())
        known = self._lineage(name).traces.get(place)
        original = None
        if message.may_be_copy and (self.cursor.state.ancestors or not known):
            original = self._original(turn, own, place, text)
        trace = self._news.setdefault(name, Lineage()).traces[place] = merge_traces(own, known, original)
        circumstances = trace.circumstances if original else own.circumstances
        return msgspec.structs.replace(
            turn, id=trace.ids[0], other_ids=trace.ids[1:], said_at_ms=trace.said_at_ms, circumstances=circumstances
        )

    def _place(self, turn: Turn, message: Message, format: TranscriptFormat, digest: str) -> str:
        """Return what tells a turn apart within its lineage, and stays the same when its file is read again."""
        if not format.has_content_keys:
            return (
                derive_id(message.key) if message.key else derive_id(digest, _place_in_file(turn.position, turn.step))
            )
        self._recorded_time = message.time or self._recorded_time
        content = derive_id(digest, self._recorded_time)
        self._occurrences[content] += 1
        return derive_id(content, self._occurrences[content])

    def _original(self, turn: Turn, own: Trace, place: str, text: str) -> Trace | None:
        """Return the trace of the turn that this one copies, while the copies at the start of a transcript last."""
        cursor, state = self.cursor, self.cursor.state
        run = cursor.copy_run = cursor.copy_run or CopyRun(turn.said_at_ms, turn.said_at_ms)
        run.note_turn(turn)
        if run.is_over:
            return None
        sources = [self._lineage(name) for name in state.ancestors or [state.lineage]]
        source = next((each for each in sources if each.stamp), sources[0])
        if original := run.original(own.digest, list(source.traces.values())):
            return original
        if not state.ancestors or sources[0].stamp:
            run.is_over = turn.role in ("user", "delegator")
            return None
        # The parent was never traced. Should it turn up, it finds this trace and takes its id.
        ids = (
            *(derive_id(each, _place_in_file(turn.position, turn.step), text) for each in self._parent_conversations),
            *own.ids,
        )
        unsure = msgspec.structs.replace(
            own.circumstances,
            session_ids=(*own.circumstances.session_ids, *state.ancestors),
            earliest_ms=state.ancestors_began_ms,
        )
        guess = self._news.setdefault(state.ancestors[0], Lineage()).traces[place] = Trace(
            own.digest, ids, own.said_at_ms, unsure
        )
        return guess

    @functools.cached_property
    def _parent_conversations(self) -> list[str]:
        return sorted({each for name in self.cursor.state.ancestors for each in self._lineages.conversations_of(name)})

    def _save_lineages(self) -> None:
        cursor = self.cursor
        if cursor.origin and cursor.private_keys:
            for name in {cursor.origin.session_id, cursor.state.lineage} - {""}:
                self._news.setdefault(name, Lineage()).private_keys = set(cursor.private_keys)
        for name, news in self._news.items():
            self._lineages.add(cursor.client, name, news)
        self._news = {}

    def _advance(self, message: Message, text: str) -> None:
        """Move the cursor's time and exchange on to those of the next turn."""
        cursor = self.cursor
        said_at_ms = parse_time(message.time) if message.time else None
        if message.time and said_at_ms is None:
            self.counts.bad_times += 1
        cursor.said_at_ms = said_at_ms or cursor.said_at_ms or self.file_time_ms
        cursor.step = cursor.step + 1 if message.shares_position else 0
        if message.shares_position:
            return
        if (
            message.role in ("user", "delegator")
            or cursor.position - cursor.exchange >= limits.EXCHANGE_TURNS
            or cursor.exchange_chars >= limits.EXCHANGE_CHARS
        ):
            cursor.exchange, cursor.exchange_chars = cursor.position, 0
        cursor.exchange_chars += len(text)

    def _origin(self, format: TranscriptFormat, first_text: str) -> Origin:
        state = self.cursor.state
        state.folder = state.folder or next(iter(self._workspace or ()), "")
        if not state.folder and format.folder_of:
            state.folder = printable(format.folder_of(self.path, self._fallback.worktree))
        location = self._project
        if location is None and state.folder:
            location = locations.locate(printable(state.folder), branch=state.branch, remote=state.remote)
        location = location or self._fallback
        stem = Path(self.path.name.removesuffix(COMPRESSED)).stem
        session_id = printable(state.session_id or stem)
        # A name such as `chat.jsonl` says little, so without ids the opening words and the project tell files apart.
        distinguishing = () if format.has_ids else (location.known_as or location.name, first_text)
        return Origin(
            conversation=derive_id(format.client, session_id, stem, *distinguishing),
            session_id=session_id,
            client=format.client,
            source=state.path,
            location=location,
            is_subagent=state.is_subagent,
        )


def _place_in_file(position: int, step: int) -> str:
    return f"{position}.{step}" if step else str(position)
