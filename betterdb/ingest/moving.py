"""Files the turns of a conversation that moves between projects under the project that each was said in."""

import functools
import itertools
import tempfile
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import Batch, Origin, ProjectLocation, Turn
from betterdb.git import locations
from betterdb.git.repository import find_repository


def split_by_project(batch: Batch) -> list[Batch]:
    """Return a batch for each stretch in one project. Away from its start, a session is a conversation of its own."""
    origin_in = functools.cache(functools.partial(_origin_in, batch.origin))

    def origin_of(turn: Turn) -> Origin:
        folders = turn.circumstances.folders if turn.circumstances else ()
        return origin_in(folders[0]) if folders else batch.origin

    parts = [
        replace(
            batch,
            origin=origin,
            turns=tuple(turn if origin == batch.origin else _moved(turn, origin) for turn in turns),
        )
        for origin, turns in itertools.groupby(batch.turns, origin_of)
    ]
    return parts or [batch]


def _origin_in(start: Origin, folder: str) -> Origin:
    there = locations.locate(folder)
    if there.is_gone or not start.location.path or not _is_another_project(start.location, there):
        return start  # of a folder that is gone, it cannot be known
    return replace(start, conversation=derive_id(start.conversation, there.path), location=there)


def _is_another_project(start: ProjectLocation, there: ProjectLocation) -> bool:
    """Say whether the agent has left its project. Sub-projects of one repository, and scratch folders, do not count."""
    if there.path == start.path or (there.remote and there.remote == start.remote):
        return False
    began, now = Path(start.worktree or start.path), Path(there.worktree)
    if there.is_repository:
        one, other = find_repository(began), find_repository(now)
        return not (one and other and one.common_dir == other.common_dir)
    is_scratch = now.is_relative_to(Path(tempfile.gettempdir()).resolve()) and not now.is_relative_to(Path.home())
    return not (is_scratch or now.is_relative_to(began) or began.is_relative_to(now) or locations.is_home(there.path))


def _moved(turn: Turn, origin: Origin) -> Turn:
    files = (locations.relative(path, origin.location, "") for path in turn.files)
    return replace(turn, conversation=origin.conversation, files=tuple(files))
