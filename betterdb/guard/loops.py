"""Notices a file that is edited again and again while a command keeps failing in the same way."""

import re

import msgspec

from betterdb.core.ids import derive_id
from betterdb.text.commands import hides_verdict, steps_of
from betterdb.text.failures import Failure

_EDITS = 3
_KEPT = 20


class Streak(msgspec.Struct):
    """A command's unchanged failure."""

    state: str
    suite: str
    """The command without its path arguments, which covers it."""
    edits: dict[str, int]
    runs: int = 1

    def repeatedly_edited(self) -> list[tuple[str, int]]:
        """Return the files that were edited again and again to no effect, each with its number of edits."""
        return [(path, count) for path, count in self.edits.items() if count >= _EDITS and self.runs > 1]


class Loops(msgspec.Struct):
    """One context's state. It is saved with the session, so it holds digests and paths only."""

    streaks: dict[str, Streak] = {}
    untested: list[str] = []
    """Edited since the last failure. Such an edit is the first attempt at the next one."""

    def edited(self, path: str) -> None:
        self.untested = [*(each for each in self.untested[-_KEPT:] if each != path), path]
        for streak in self.streaks.values():
            streak.edits[path] = streak.edits.get(path, 0) + 1

    def failed(self, command: str, failure: Failure) -> Streak:
        """Count a failed run, and return its streak. Any change in what fails is progress, and starts a new one."""
        steps = steps_of(command)
        streak = self.streaks.pop(derive_id(steps), None)
        if streak and streak.state == failure.state:
            streak.runs += 1
        else:
            suite = [(step[0], *(word for word in step[1:] if not re.search("[./]", word))) for step in steps]
            streak = Streak(failure.state, derive_id(suite), dict.fromkeys(self.untested, 1))
        self.streaks = {**dict(list(self.streaks.items())[-_KEPT:]), derive_id(steps): streak}
        self.untested = []
        return streak

    def passed(self, command: str) -> bool:
        """End the streaks that this command covers, and return whether there were any."""
        digest = derive_id(steps_of(command))
        ended = [key for key, streak in self.streaks.items() if digest in (key, streak.suite)]
        if not ended or hides_verdict(command):
            return False
        self.streaks = {key: streak for key, streak in self.streaks.items() if key not in ended}
        self.untested = []
        return True
