"""The off switches, and the record of what they kept out, so that no later read picks it up."""

import functools
import glob
import threading
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, Circumstances, ProjectLocation, Record, Turn
from betterdb.core.times import Clock
from betterdb.git import locations
from betterdb.host.files import sync_to_disk, write_atomically
from betterdb.ingest.path_matching import is_under, real_paths, resolve_pattern, spellings

Reach = Literal["everything", "project", "pattern", "session"]


class Switch(Record, frozen=True, kw_only=True):
    """A time during which capture was off for something."""

    reach: Reach
    value: str = ""
    """A project's folder, a glob, or a session id."""
    remote: str = ""
    """So that a project is off in all its clones."""
    resolved: str = ""
    """Where a glob led through symbolic links when it was set, so that it holds after a link is removed."""
    from_ms: int
    until_ms: int | None = None

    def covers(self, location: ProjectLocation, folder: str, session_id: str) -> bool:
        if self.reach == "project":
            globs = [glob.escape(path) for path in real_paths([self.value])]
            is_inside = any(is_under(path, globs) for path in real_paths([location.path]))
            return is_inside or bool(self.remote and f"{location.remote}/".startswith(f"{self.remote}/"))
        if self.reach == "pattern":
            return self._matches([folder, location.worktree, location.path])
        return self.reach == "everything" or self.value == session_id

    def covers_files(self, files: Sequence[str], location: ProjectLocation) -> bool:
        return self._matches([path for file in files for path in (file, str(PurePosixPath(location.worktree, file)))])

    def was_off_for(self, turn: Turn) -> bool:
        """Say whether it was off when the turn was said, or at any time when that may have been."""
        earliest_ms = turn.circumstances.earliest_ms if turn.circumstances else None
        since_ms = turn.said_at_ms if earliest_ms is None else earliest_ms
        return self.from_ms <= turn.said_at_ms and (self.until_ms is None or since_ms <= self.until_ms)

    def globs(self) -> set[str]:
        return {each for pattern in (self.value, self.resolved) if pattern for each in spellings(pattern)}

    def _matches(self, paths: Sequence[str]) -> bool:
        if self.reach != "pattern" or not paths:
            return False
        globs = self.globs()
        return any(is_under(path, globs) for path in real_paths(paths))


class Switches:
    def __init__(self, folder: Path, clock: Clock) -> None:
        self._file = folder / "switches.json"
        self._withheld_file = folder / "withheld"
        self._clock = clock
        self._lock = threading.Lock()
        try:
            self._all = msgspec.json.decode(self._file.read_bytes(), type=list[Switch]) if self._file.exists() else []
        except msgspec.DecodeError as error:
            raise InputError(f"{self._file} is damaged. Repair it, or remove it to turn capture on.") from error
        self._withheld = set(self._withheld_file.read_text().split()) if self._withheld_file.exists() else set()

    def periods(self) -> list[Switch]:
        return self._all

    def off_now(self) -> list[Switch]:
        return [switch for switch in self._all if switch.until_ms is None]

    def is_off(self, location: ProjectLocation, folder: str, session_id: str) -> bool:
        return any(switch.covers(location, folder, session_id) for switch in self.off_now())

    def is_withheld(self, id: str) -> bool:
        return id in self._withheld

    def files_off(self, root: Path, paths: Iterable[str]) -> set[str]:
        """Return those of a checkout's files that a glob covers, or that lie in a project which is off."""
        switches = [each for each in self.off_now() if each.reach != "session"]
        globs = {spelling for each in switches if each.reach == "pattern" for spelling in each.globs()}

        @functools.cache
        def is_folder_off(folder: str) -> bool:
            location = locations.locate(folder)
            return any(each.covers(location, folder, "") for each in switches)

        files = {path: root / path for path in paths} if switches else {}
        return {path for path, file in files.items() if is_folder_off(str(file.parent)) or is_under(str(file), globs)}

    def turn_off(self, reach: Reach, value: str = "", *, remote: str = "", from_ms: int | None = None) -> None:
        with self._lock:
            if not self._open(reach, value):
                since = self._clock() if from_ms is None else from_ms
                resolved = resolve_pattern(value) if reach == "pattern" else ""
                self._save(
                    [*self._all, Switch(reach=reach, value=value, remote=remote, resolved=resolved, from_ms=since)]
                )

    def turn_on(self, reach: Reach, value: str = "", *, at_ms: int | None = None) -> bool:
        """Turn capture on again, and return whether it was off."""
        with self._lock:
            if ending := self._open(reach, value):
                until_ms = at_ms or self._clock()
                self._save([replace(each, until_ms=until_ms) if each in ending else each for each in self._all])
            return bool(ending)

    def admit(self, batch: Batch, folder: str) -> Batch | None:
        """Return what may be kept of a batch, whose conversation was started in `folder`.

        Each turn is judged by where and when it was first said. Withheld turns are remembered by id, because a fork
        repeats them and some clients record no times.
        """
        if not self._all:
            return batch
        origin, at_start = batch.origin, Circumstances()

        @functools.cache
        def covering(circumstances: Circumstances) -> list[Switch]:
            places = [(_locate(each, folder, origin.location), each) for each in circumstances.folders or (folder,)]
            sessions = (origin.session_id, *circumstances.session_ids)
            return [switch for switch in self._all if any(switch.covers(*at, id) for at in places for id in sessions)]

        def is_shut(switches: list[Switch]) -> bool:
            """What was said there before it was turned off can be imported once it is on again."""
            return any(switch.until_ms is None and switch.reach != "everything" for switch in switches)

        kept: list[Turn] = []
        off: list[str] = []
        for turn in batch.turns:
            circumstances = turn.circumstances or at_start
            here = covering(circumstances)
            switches = (*here, *(each for each in self._all if each.covers_files(turn.files, origin.location)))
            is_off_now = batch.live and any(switch.until_ms is None for switch in here)
            if is_off_now or any(switch.was_off_for(turn) for switch in switches):
                if circumstances.earliest_ms is None:  # otherwise its original may yet show that it was on
                    names_files = turn.call and turn.files and turn.role != "annotation"
                    off += [turn.id, *([_call_id(turn)] if names_files else [])]
            elif not is_shut(here):
                kept.append(turn)
        self._withhold([id for id in off if id not in self._withheld])
        left_out = {turn.id for turn in batch.turns} - {turn.id for turn in kept}
        turns = tuple(
            turn
            for turn in kept
            if turn.parent not in left_out
            and self._withheld.isdisjoint((turn.id, turn.parent, *turn.other_ids, _call_id(turn)))
        )
        if is_shut(covering(at_start)):
            if not turns:
                return None
            moved_to = (turns[0].circumstances or at_start).folders[0]
            origin = replace(origin, location=locations.locate(moved_to))
        return replace(batch, origin=origin, turns=turns) if turns or batch.ended or batch.removed else None

    def _open(self, reach: Reach, value: str) -> list[Switch]:
        names = {value, resolve_pattern(value)} - {""} if reach == "pattern" else {value}
        return [
            each
            for each in self.off_now()
            if each.reach == reach and (each.value in names or (each.resolved and each.resolved in names))
        ]

    def _save(self, switches: list[Switch]) -> None:
        write_atomically(self._file, msgspec.json.format(msgspec.json.encode(switches)))
        self._all = switches

    def _withhold(self, ids: Sequence[str]) -> None:
        if ids:
            with self._lock, self._withheld_file.open("a") as file:
                file.write("".join(f"\n{id}" for id in ids))
                file.flush()
                sync_to_disk(file.fileno())
                self._withheld.update(ids)

    def merge(self, switches: Sequence[Switch], withheld: Sequence[str]) -> None:
        """Add the periods and withheld ids of a backup. A period that is known here stays as it is."""
        self._withhold([id for id in withheld if id not in self._withheld])
        with self._lock:
            known = {(each.reach, each.value, each.from_ms) for each in self._all}
            if new := [each for each in switches if (each.reach, each.value, each.from_ms) not in known]:
                self._save([*self._all, *new])


def _call_id(turn: Turn) -> str:
    """Return an id that a call shares with its error, which names no file but may quote the call's."""
    return derive_id(turn.conversation, "call", turn.call)


def _locate(folder: str, started_in: str, project: ProjectLocation) -> ProjectLocation:
    """Return a folder's project. Where the conversation started, its transcript says more than the disk can."""
    if folder == started_in or (project.is_gone and PurePosixPath(folder).is_relative_to(project.worktree)):
        return project
    return locations.locate(folder)
