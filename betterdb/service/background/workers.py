"""Supervises the worker processes."""

import contextlib
import subprocess
import time
from collections import Counter
from pathlib import Path

import structlog

from betterdb.core.errors import OutageError
from betterdb.core.lanes import LANES, RESIDENT, WORKERS
from betterdb.host.children import end_children, python_module, start_child
from betterdb.providers.choice import Models
from betterdb.store.store import Store
from betterdb.upkeep.schedule import schedule_due_jobs

log = structlog.get_logger()

_RESTART_S = 1.0
_TIMEOUT_S = 2.0
_CALENDAR_S = 60.0
_HEALTHY_S = 15.0
"""A worker that has run for this long has started well."""
_FAILED_STARTS = 3


class WorkerSupervisor:
    def __init__(self, store: Store, models: Models, logs: Path | None) -> None:
        self._store = store
        self._models = models
        self._logs = logs
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._started_at = dict.fromkeys(WORKERS, 0.0)
        self._failed_starts = Counter[str]()
        self._look_at_calendar = 0.0
        self.chat_outage: str | None = None
        """Why the chat model was away when it was last needed. A hook cannot wait to find out."""

    @property
    def pids(self) -> list[int]:
        return [process.pid for process in list(self._processes.values()) if process.poll() is None]

    @property
    def problem(self) -> str | None:
        """Say so if a worker ends again and again as it starts, as when the installation has changed under us."""
        if failing := [worker for worker in WORKERS if self._failed_starts[worker] >= _FAILED_STARTS]:
            return (
                f"The {failing[0]} worker cannot start, so its work is not done (see workers.out in {self._logs}). "
                "Run `betterdb stop`, which has the service started anew from what is installed."
            )
        return None

    def keep_running(self) -> None:
        """Start each worker that should run and does not, and schedule upkeep that has come due."""
        if time.monotonic() >= self._look_at_calendar:
            self._look_at_calendar = time.monotonic() + _CALENDAR_S
            with contextlib.suppress(OutageError):  # the workers are started all the same
                schedule_due_jobs(self._store)
        for worker, lanes in WORKERS.items():
            process, age_s = self._processes.get(worker), time.monotonic() - self._started_at[worker]
            if process and age_s > _HEALTHY_S:
                self._failed_starts[worker] = 0
            if (process and process.poll() is None) or age_s < _RESTART_S:
                continue
            if process and self._processes.pop(worker).returncode:
                log.warning("worker died", worker=worker, status=process.returncode)
                self._failed_starts[worker] += 1
            if worker == RESIDENT or any(self._store.backlogs[lane].due() for lane in lanes):
                self._started_at[worker] = time.monotonic()
                if not LANES[lanes[0]].needs_chat or self._has_chat_model():
                    self._start(worker)

    def stop(self) -> None:
        """End the workers. A job that is cut short loses nothing: its items come due again."""
        end_children(list(self._processes.values()), _TIMEOUT_S)

    def _has_chat_model(self) -> bool:
        try:
            self._models.chat.check()
            self.chat_outage = None
        except OutageError as error:
            self.chat_outage = str(error)
        return self.chat_outage is None

    def _start(self, worker: str) -> None:
        arguments = ("--log", str(self._logs / f"{worker}.log")) if self._logs else ()
        try:
            self._processes[worker] = start_child(
                python_module("betterdb_workers", worker, *arguments),
                self._logs / "workers.out" if self._logs else None,
                variables={"BETTERDB_VALKEY_URL": self._store.database.url},
            )
        except OSError as error:
            log.warning("worker not started", worker=worker, error=error.strerror)
            self._failed_starts[worker] += 1
