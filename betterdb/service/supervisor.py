"""The service's life: it starts Valkey, the workers and the API, keeps them going, and ends when it is idle."""

import contextlib
import math
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, OutageError
from betterdb.core.operations.base import InProject
from betterdb.core.operations.viewer import OPEN_VIEWER, ViewerAddress
from betterdb.core.settings import Settings
from betterdb.host import service_info
from betterdb.host.children import trim_outputs
from betterdb.host.events import log_event, log_fault
from betterdb.host.footprint import release_memory
from betterdb.host.home import Home
from betterdb.host.logs import describe_error
from betterdb.service.background.annotating import annotate_known_transcripts
from betterdb.service.background.brief_cache import BriefCache
from betterdb.service.background.index_check import check_indexes_monthly
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.responder import Responder
from betterdb.service.idling import is_idle
from betterdb.service.local_api import serve_locally
from betterdb.store.signals import PURGES

if TYPE_CHECKING:
    from betterdb.service.viewer.server import Viewer

_FAULT_PAUSE_S = 1.0
_BURST_PAUSE_S, _BURST_PAUSES = 0.4, 4
"""Changes that follow each other this closely, as a turn's passages, card and vectors do, share one commit."""
_RESTING_S = 10.0
"""After this long with no activity, Valkey is slowed down and freed memory is given back."""


class _Pace(NamedTuple):
    """The pause between a loop's rounds. It grows while nothing happens, and activity cuts it to the least."""

    least_s: float
    most_s: float
    is_signalled: bool = False
    """Its work always comes with activity, so without any it pauses the longest."""


_SUPERVISING = _Pace(0.25, 5, is_signalled=True)
_PURGING = _Pace(0.1, 60, is_signalled=True)
_READING_AGAIN = _Pace(1, 60)
_WATCHING = _Pace(0.5, 30)
_BRIEFING = _Pace(5, 30)
_WRITING_USES = _Pace(5, 60)
_CHECKING_GIT = _Pace(0, 30)


def run_service(home: Home, settings: Settings, team_address: tuple[str, int] | None = None) -> None:
    """Run until stopped or idle. With `team_address` it also serves a team there, and never counts as idle."""
    serves_team, lock = team_address is not None, service_info.lock_file(home).stat()
    context = Context(home, replace(settings, idle_seconds=0) if serves_team else settings, serves_team=serves_team)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: context.stopping.set())
    context.activity.note_when(context.stopping.wait)
    with contextlib.ExitStack() as cleanup:
        if context.valkey:
            cleanup.callback(context.valkey.stop)
            context.valkey.keep_running()
            context.mark_writes()
            cleanup.callback(context.mark_writes)
            _in_background(context, _read_again, _READING_AGAIN)
        cleanup.callback(context.workers.stop)
        with contextlib.suppress(OutageError):
            context.store.check_format()
            context.workers.keep_running()
        context.workers.listen(PURGES)
        _in_background(context, _follow_changes)
        _in_background(context, _purge, _PURGING)
        _in_background(context, _upload)
        _in_background(context, _check_against_git, _CHECKING_GIT)
        responder, briefs = Responder(context), BriefCache(context)
        responder.read_notes()

        def watch_transcripts(context: Context) -> None:
            responder.read_notes()
            context.watcher.step(context.activity.pause_s(_WATCHING.least_s, _WATCHING.most_s))

        _in_background(context, watch_transcripts)
        _in_background(context, briefs.keep_fresh, _BRIEFING)
        _in_background(context, check_indexes_monthly)
        _in_background(context, annotate_known_transcripts)
        _in_background(context, _release_memory)
        cleanup.callback(briefs.refresh)
        _in_background(context, _write_uses, _WRITING_USES)
        cleanup.callback(context.store.uses.write_noted)
        handles(OPEN_VIEWER)(_open_viewer)
        cleanup.callback(serve_locally(context, responder))
        if team_address:
            cleanup.callback(_serve_team(context, *team_address))
        log_event("service_started")
        _repeat(context, partial(_supervise, lock=lock), _SUPERVISING)
        log_event("service_stopping")


def _supervise(context: Context, lock: os.stat_result) -> float:
    """Keep Valkey and the workers running, or stop the service. Return the seconds until that is next called for."""
    # After an upgrade or a move, the next caller starts what is installed. Hooks alone would never replace this one.
    if not service_info.is_still_locked_by(context.home, lock) or not service_info.is_installed():
        context.stopping.set()
        return 0
    if context.valkey:
        context.valkey.keep_running(is_idle=context.activity.quiet_s > _RESTING_S)
    context.mark_writes()
    if context.valkey and context.lost_writes.is_reading:
        context.activity.note()
    if is_idle(context):
        context.stopping.set()
        return 0
    trim_outputs(context.home.path / "logs")
    return context.workers.keep_running()


def _follow_changes(context: Context) -> None:
    context.open()
    context.announce()
    context.indexes.catch_up()
    for _ in range(4):  # now and then it goes round regardless, which finds a log that was replaced
        if context.store.changes.wait(context.indexes.keywords.position):
            context.activity.note()
            break
    head = ""
    for _ in range(_BURST_PAUSES):
        if head == (head := context.store.changes.head()) or context.stopping.wait(_BURST_PAUSE_S):
            break


def _write_uses(context: Context) -> None:
    context.store.uses.write_noted()


def _read_again(context: Context) -> None:
    context.lost_writes.read_again(context.spool.send, context.team_for)


def _purge(context: Context) -> float:
    context.open()
    context.purger.purge_if_pending()
    return 0 if context.purger.is_pending() else math.inf


def _upload(context: Context) -> None:
    context.spool.has_news.clear()
    context.spool.upload()
    context.spool.has_news.wait()


def _check_against_git(context: Context) -> float:
    context.open()
    return 0 if context.git_checks.keep_checking() else math.inf


def _release_memory(context: Context) -> None:
    """Give back what a burst of work has left behind, once it is over. Then wait for the next."""
    while (left_s := _RESTING_S - context.activity.quiet_s) > 0:
        time.sleep(left_s)
    released_at = time.monotonic()
    release_memory()
    context.activity.wait(released_at, None)


_Step = Callable[[Context], float | None]
"""One round of a loop. It may return the seconds until it has work, if that is sooner than its pace would have it."""


def _in_background(context: Context, step: _Step, pace: _Pace | None = None) -> None:
    threading.Thread(target=_repeat, args=(context, step, pace), name=step.__name__, daemon=True).start()


def _repeat(context: Context, step: _Step, pace: _Pace | None) -> None:
    """Run `step` until the service stops. With no pace, it does its own waiting.

    A fault is logged when it first appears, and the step is tried again.
    """
    last_fault = None
    while not context.stopping.is_set():
        began = time.monotonic()
        try:
            due_in_s = step(context)
            last_fault = None
        except Exception as error:
            fault = str(error) if isinstance(error, BetterDBError) else describe_error(error)
            if fault != last_fault and not context.stopping.is_set():
                log_fault("step_failed", step=threading.current_thread().name, error=fault)
            last_fault = fault
            context.stopping.wait(_FAULT_PAUSE_S)
            continue
        if pace:
            usual_s = pace.most_s if pace.is_signalled else context.activity.pause_s(pace.least_s, pace.most_s)
            pause_s = min(usual_s, math.inf if due_in_s is None else due_in_s)
            if not context.stopping.wait(pace.least_s):
                context.activity.wait(began, pause_s - pace.least_s)


def _open_viewer(context: Context, request: InProject, owner: str) -> ViewerAddress:
    return _viewer(context).open(context, request, owner)


@cache
def _viewer(context: Context) -> "Viewer":
    from betterdb.service.viewer.server import Viewer  # until now, the service did without a web server

    return Viewer(context)


def _serve_team(context: Context, host: str, port: int) -> Callable[[], None]:
    from betterdb.service.api import serve_in_thread
    from betterdb.service.team.server import TeamServer  # the MCP SDK is large, and a laptop has no use for it

    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=512
        )
    except OSError as error:
        raise InputError(f"Could not listen on {host}:{port}: {error.strerror}. Choose another address.") from error
    end = serve_in_thread(TeamServer(context).app, listener)
    print(f"Serving on http://{host}:{listener.getsockname()[1]}", flush=True)
    return end
