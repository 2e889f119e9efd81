"""What upkeep does and logs. The log holds ids and never text, so a forget need not touch it."""

from typing import Literal, get_args

from betterdb.core.operations.base import Answer, Latest, Name, Operation, PathOrName, Request, ToolAnswer
from betterdb.core.records import Record

UpkeepJob = Literal["nightly", "weekly", "monthly"]
JOBS: tuple[UpkeepJob, ...] = get_args(UpkeepJob)
UpkeepStep = Literal["promote", "merge", "summarize", "distil", "archive", "unindex", "repair"]


class Action(Record, frozen=True):
    step: UpkeepStep
    id: str
    """The memory that is changed or made."""
    others: tuple[str, ...] = ()
    """What it is merged into, or made from."""


class UpkeepRun(Answer, frozen=True, kw_only=True):
    id: str
    """Empty for a preview."""
    at: str
    jobs: tuple[UpkeepJob, ...]
    actions: tuple[Action, ...] = ()
    undone: bool = False

    @property
    def outcome(self) -> str:
        labels: dict[UpkeepStep, str] = {
            "promote": "promoted",
            "merge": "merged",
            "summarize": "topic summaries",
            "distil": "distilled",
            "archive": "archived",
            "unindex": "moved out of the vector index",
            "repair": "repaired",
        }
        steps = [action.step for action in self.actions]
        counts = {label: steps.count(step) for step, label in labels.items()}
        return ", ".join(f"{label}: {count}" for label, count in counts.items() if count) or "nothing to do"


class UpkeepReport(Answer, frozen=True, kw_only=True):
    runs: list[UpkeepRun]
    """The latest first."""
    texts: dict[str, str]
    """The start of each memory that the actions name, by id."""


class MaintainRequest(Request, frozen=True, kw_only=True):
    folder: str = "/"
    project: PathOrName | None = None
    """None stands for every project."""
    jobs: tuple[UpkeepJob, ...] = ()
    """If empty, all three."""
    dry_run: bool = False


class UndoRequest(Request, frozen=True, kw_only=True):
    run: Name | None = None
    """None stands for the latest run that there is something to undo of."""


MAINTAIN = Operation("maintain", MaintainRequest, UpkeepReport, team="forwarded")
UNDO_UPKEEP = Operation("maintain/undo", UndoRequest, UpkeepReport, team="forwarded")
UPKEEP_LOG = Operation("maintain/log", Latest, UpkeepReport, team="forwarded")
RUN_MAINTENANCE = Operation("tools/run_maintenance", MaintainRequest, ToolAnswer, team="forwarded")
