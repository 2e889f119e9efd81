"""An agent's task list. A `todo` turn holds all that is left, one task to a line, or else one change."""

from collections.abc import Iterable

from betterdb.core.records import ERASED, Turn

TASK_ADDED = "TaskCreate"
"""The tool of a turn whose text is "#3 The task"."""
TASK_ENDED = "TaskUpdate"
"""The tool of a turn whose text is "#3"."""


def open_tasks(turns: Iterable[Turn]) -> list[str]:
    tasks: dict[str, str] = {}
    for turn in (each for each in turns if each.role == "todo"):
        number, _, task = turn.text.partition(" ")
        if turn.tool == TASK_ADDED:
            tasks[number] = task
        elif turn.tool == TASK_ENDED:
            tasks.pop(number, None)
        else:
            tasks = {line: line for line in turn.text.splitlines()}
    return [task for task in tasks.values() if task and ERASED not in task]
