"""Supervises the worker processes."""

import contextlib
import math
import subprocess
import threading
import time
from collections import Counter
from pathlib import Path

from betterdb.core.errors import OutageError
from betterdb.core.lanes import LANES, RESIDENT, WORKERS
from betterdb.host.activity import Activity
from betterdb.host.children import end_children, python_module, start_child
from betterdb.host.events import OutageLog, log_fault
from betterdb.providers.choice import NO_CHAT_MODEL, Models
from betterdb.service.background.embedding import SmallEmbedBacklog
from betterdb.store.listener import Listener
from betterdb.store.store import Store
from betterdb.upkeep.schedule import schedule_due_jobs

_BURST_S = 0.1
"""The service's loops go round no more often than this, however many signals come."""
_RESTART_S = 1.0
_TIMEOUT_S = 2.0
_CALENDAR_S = 60.0
_HEALTHY_S = 15.0
"""A worker that has run for this long has started well."""
_FAILED_STARTS = 3
_LONGEST_CHAT_PAUSE_S = 30.0


class WorkerSupervisor:
    def __init__(
        self, store: Store, models: Models, logs: Path | None, activity: Activity, *, keeps_resident: bool = False
    ) -> None:
        """With `keeps_resident`, as on a server, the resident worker stays however long it has nothing to do."""
        self._store = store
        self._models = models
        self._logs = logs
        self._activity = activity
        self._listener = Listener(store.database, activity, lambda: time.sleep(_BURST_S))
        self._keeps_resident = keeps_resident
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._started_at = dict.fromkeys(WORKERS, -math.inf)
        self._not_before = dict.fromkeys(WORKERS, -math.inf)
        self._failed_starts = Counter[str]()
        self._resident_has_left = threading.Event()
        """It ended for lack of work, so it is not started again until there is some."""
        self._small_backlog = SmallEmbedBacklog(store, models)
        self._look_at_calendar = 0.0
        self._chat_log = OutageLog("chat model")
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
                f"The {failing[0]} worker cannot start, so its work is not done (see {failing[0]}.log and workers.out "
                f"in {self._logs}). Run `betterdb stop`, which has the service started anew from what is installed."
            )
        return None

    def listen(self, *more_signals: str) -> None:
        """From now on, have activity noted whenever a worker may have to be started, and at these signals."""
        self._listener.follow([*LANES, *more_signals])
        self._listener.follow_inbox(self._store.inbox, self._resident_has_left)

    def keep_running(self) -> float:
        """Start each worker that should run and does not, and schedule upkeep that has come due.

        Return the seconds after which to call this again, unless activity is noted before.
        """
        if time.monotonic() >= self._look_at_calendar:
            self._look_at_calendar = time.monotonic() + _CALENDAR_S
            with contextlib.suppress(OutageError):  # the workers are started all the same
                schedule_due_jobs(self._store)
        absent = [worker for worker in WORKERS if not self._is_running(worker)]
        waits = [self._look_at_calendar - time.monotonic()]
        if RESIDENT in absent and not self._resident_has_left.is_set():
            absent.remove(RESIDENT)
            waits.append(self._start_in(RESIDENT, 0))
        due_in = self._store.seconds_until_due([lane for worker in absent for lane in WORKERS[worker]])
        waits += (self._start_in(worker, min(due_in[lane] for lane in WORKERS[worker])) for worker in absent)
        return min(waits)

    def stop(self) -> None:
        """End the workers. A job that is cut short loses nothing: its items come due again."""
        self._listener.stop()
        end_children(list(self._processes.values()), _TIMEOUT_S)

    def _is_running(self, worker: str) -> bool:
        """Say whether a worker runs, and take note of it if it has ended."""
        if (process := self._processes.get(worker)) is None:
            return False
        if time.monotonic() - self._started_at[worker] > _HEALTHY_S:
            self._failed_starts[worker] = 0
        if (status := process.poll()) is None:
            return True
        del self._processes[worker]
        if status:
            log_fault("worker_died", worker=worker, status=status)
            self._failed_starts[worker] += 1
        elif worker == RESIDENT and not self._keeps_resident:
            self._resident_has_left.set()
        return False

    def _start_in(self, worker: str, due_in_s: float) -> float:
        """Start the worker if its work is due and it may be started. Return the seconds until the next try."""
        now = time.monotonic()
        if (wait_s := max(due_in_s, self._not_before[worker] - now)) > 0:
            return wait_s
        if LANES[WORKERS[worker][0]].needs_chat and not self._has_chat_model():
            # With no chat model, as on many laptops, the work waits for good.
            pause_s = self._activity.pause_s(_RESTART_S, _LONGEST_CHAT_PAUSE_S)
            self._not_before[worker] = time.monotonic() + _RESTART_S
            return pause_s
        if worker == "embed" and not self._keeps_resident and self._small_backlog.is_taken_on():
            return _RESTART_S
        self._started_at[worker], self._not_before[worker] = now, now + _RESTART_S
        self._start(worker)
        return _RESTART_S

    def _has_chat_model(self) -> bool:
        try:
            self._models.chat.check()
        except OutageError as error:
            self.chat_outage, configured = str(error), self._models.settings.summarize_model
            if configured != NO_CHAT_MODEL and (configured or self._store.health.last_success_ms("summarize")):
                self._chat_log.failed(error)
            return False
        self.chat_outage = None
        self._chat_log.succeeded()
        return True

    def _start(self, worker: str) -> None:
        arguments = ["--log", str(self._logs / f"{worker}.log")] if self._logs else []
        if worker != RESIDENT or not self._keeps_resident:
            arguments.append("--until-idle")
        try:
            process = self._processes[worker] = start_child(
                python_module("betterdb_workers", worker, *arguments),
                self._logs / "workers.out" if self._logs else None,
                variables={"BETTERDB_VALKEY_URL": self._store.database.url},
            )
        except OSError as error:
            log_fault("worker_failed", worker=worker, error=error.strerror)
            self._failed_starts[worker] += 1
            return
        self._activity.note_when(process.wait)
        if worker == RESIDENT:
            self._resident_has_left.clear()
