"""The off switches, and the record of what they kept out, so that no later read picks it up."""

import fnmatch
import os
import threading
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, ProjectLocation, Record, Turn
from betterdb.core.times import Clock
from betterdb.host.files import write_atomically

Reach = Literal["everything", "project", "pattern", "session"]


class Switch(Record, frozen=True, kw_only=True):
    """A time during which capture was off for something."""

    reach: Reach
    value: str = ""
    """A project's folder, a glob, or a session id."""
    remote: str = ""
    """So that a project is off in all its clones."""
    from_ms: int
    until_ms: int | None = None

    def covers(self, location: ProjectLocation, folder: str, session_id: str) -> bool:
        if self.reach == "project":
            is_inside = PurePosixPath(location.path or "-").is_relative_to(self.value)
            return is_inside or bool(self.remote and f"{location.remote}/".startswith(f"{self.remote}/"))
        if self.reach == "pattern":
            return any(_matches(path, self.value) for path in (folder, location.worktree, location.path) if path)
        return self.reach == "everything" or self.value == session_id

    def covers_files(self, turn: Turn, location: ProjectLocation) -> bool:
        paths = (path for file in turn.files for path in (file, str(PurePosixPath(location.worktree, file))))
        return self.reach == "pattern" and any(_matches(path, self.value) for path in paths)

    def was_off_at(self, ms: int) -> bool:
        return self.from_ms <= ms and (self.until_ms is None or ms <= self.until_ms)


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

    def off_now(self) -> list[Switch]:
        return [switch for switch in self._all if switch.until_ms is None]

    def is_off(self, location: ProjectLocation, folder: str, session_id: str) -> bool:
        return any(switch.covers(location, folder, session_id) for switch in self.off_now())

    def turn_off(self, reach: Reach, value: str = "", *, remote: str = "", from_ms: int | None = None) -> None:
        with self._lock:
            if not self._open(reach, value):
                since = self._clock() if from_ms is None else from_ms
                self._save([*self._all, Switch(reach=reach, value=value, remote=remote, from_ms=since)])

    def turn_on(self, reach: Reach, value: str = "", *, at_ms: int | None = None) -> bool:
        """Turn capture on again, and return whether it was off."""
        with self._lock:
            if ending := self._open(reach, value):
                until_ms = at_ms or self._clock()
                self._save([replace(each, until_ms=until_ms) if each in ending else each for each in self._all])
            return bool(ending)

    def admit(self, batch: Batch, folder: str) -> Batch | None:
        """Return what may be kept of a batch, whose conversation was started in `folder`.

        Withheld turns are remembered by id, because a fork repeats them and some clients record no times.
        """
        if not self._all:
            return batch
        origin = batch.origin
        covering = [switch for switch in self._all if switch.covers(origin.location, folder, origin.session_id)]
        off_now = [switch for switch in covering if switch.until_ms is None]

        def was_off(turn: Turn) -> bool:
            switches = (*covering, *(each for each in self._all if each.covers_files(turn, origin.location)))
            return bool(batch.live and off_now) or any(switch.was_off_at(turn.said_at_ms) for switch in switches)

        off = [turn for turn in batch.turns if turn.id not in self._withheld and was_off(turn)]
        self._withhold([*(turn.id for turn in off), *(_call_id(turn) for turn in off if turn.call and turn.files)])
        if any(switch.reach != "everything" for switch in off_now):
            return None  # what was said before it was turned off can be imported once it is on again
        turns = tuple(turn for turn in batch.turns if self._withheld.isdisjoint((turn.id, _call_id(turn))))
        return replace(batch, turns=turns) if turns or batch.ended else None

    def _open(self, reach: Reach, value: str) -> list[Switch]:
        return [switch for switch in self.off_now() if (switch.reach, switch.value) == (reach, value)]

    def _save(self, switches: list[Switch]) -> None:
        write_atomically(self._file, msgspec.json.format(msgspec.json.encode(switches)))
        self._all = switches

    def _withhold(self, ids: Sequence[str]) -> None:
        if ids:
            with self._lock, self._withheld_file.open("a") as file:
                file.write("".join(f"\n{id}" for id in ids))
                file.flush()
                os.fsync(file.fileno())
                self._withheld.update(ids)


def _call_id(turn: Turn) -> str:
    """Return an id that a call shares with its error, which names no file but may quote the call's."""
    return derive_id(turn.conversation, "call", turn.call)


def _matches(path: str, pattern: str) -> bool:
    """Say whether the path is, or lies under, a match. A pattern that is not absolute matches at any depth."""
    pattern = pattern.removesuffix("/**").rstrip("/")
    patterns = (pattern,) if pattern.startswith("/") else (pattern, f"*/{pattern}")
    return any(fnmatch.fnmatchcase(path, glob) for each in patterns for glob in (each, f"{each}/*"))
