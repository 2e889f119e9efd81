"""Supervises the worker processes: one for each group of lanes, so that no lane waits for a slower one."""

import contextlib
import subprocess
import time
from pathlib import Path

import structlog

from betterdb.core.errors import OutageError
from betterdb.host.children import end_children, python_module, start_child
from betterdb.providers.choice import Models
from betterdb.store.store import Store
from betterdb.upkeep.schedule import schedule_due_jobs

log = structlog.get_logger()

RESIDENT = ("store", "extract", "find-mistakes", "link")
"""Always running, so that a live turn never waits for a process to start. The others run while they have work."""
GROUPS = (RESIDENT, ("embed", "find-decisions"), ("summarize",), ("judge",), ("migrate", "reembed"), ("upkeep",))

_RESTART_S = 1.0
_TIMEOUT_S = 2.0
_CALENDAR_S = 60.0


class WorkerSupervisor:
    def __init__(self, store: Store, models: Models, logs: Path | None) -> None:
        self._store = store
        self._models = models
        self._logs = logs
        self._workers: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._not_before = dict.fromkeys(GROUPS, 0.0)
        self.chat_outage: str | None = None
        """Why the chat model was away when it was last needed. A hook cannot wait to find out."""
        self._look_at_calendar = 0.0

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in list(self._workers.values()) if worker.poll() is None]

    def keep_running(self) -> None:
        if time.monotonic() >= self._look_at_calendar:
            self._look_at_calendar = time.monotonic() + _CALENDAR_S
            with contextlib.suppress(OutageError):  # the workers are started all the same
                schedule_due_jobs(self._store)
        for lanes in GROUPS:
            worker = self._workers.get(lanes)
            if (worker and worker.poll() is None) or time.monotonic() < self._not_before[lanes]:
                continue
            if worker and self._workers.pop(lanes).returncode:
                log.warning("worker died", lanes=lanes, status=worker.returncode)
            if lanes == RESIDENT or any(self._store.backlogs[lane].due() for lane in lanes):
                self._not_before[lanes] = time.monotonic() + _RESTART_S
                if self._can_work(lanes):
                    self._workers[lanes] = self._start(lanes)

    def stop(self) -> None:
        """A job that is cut short loses nothing: its items come due again."""
        end_children(list(self._workers.values()), _TIMEOUT_S)

    def _can_work(self, lanes: tuple[str, ...]) -> bool:
        """Summaries and verdicts stay owed for as long as there is no chat model, and need no process meanwhile."""
        try:
            if lanes in (("summarize",), ("judge",)):
                self._models.chat.check()
                self.chat_outage = None
        except OutageError as error:
            self.chat_outage = str(error)
            return False
        return True

    def _start(self, lanes: tuple[str, ...]) -> subprocess.Popen[bytes]:
        arguments = [*lanes, *(("--log", str(self._logs / f"{lanes[0]}.log")) if self._logs else ())]
        return start_child(
            python_module("workers", *arguments),
            self._logs / "workers.out" if self._logs else None,
            variables={"BETTERDB_VALKEY_URL": self._store.database.url},
        )
