"""The service's life: it starts Valkey, the workers and the API, keeps them going, and ends when it is idle."""

import contextlib
import signal
import socket
import threading
import time
from collections.abc import Callable

import structlog
from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, OutageError
from betterdb.core.lanes import LANES
from betterdb.core.operations.viewer import OPEN_VIEWER
from betterdb.core.settings import Settings
from betterdb.host import service_info
from betterdb.host.children import trim_outputs
from betterdb.host.home import Home
from betterdb.host.logs import describe_error
from betterdb.service.api import build_app, serve_in_thread
from betterdb.service.background.annotating import annotate_known_transcripts
from betterdb.service.background.brief_cache import BriefCache
from betterdb.service.background.index_check import check_indexes_monthly
from betterdb.service.context import Context
from betterdb.service.handlers import handles
from betterdb.service.hooks.responder import Responder
from betterdb.service.problems import expects_summaries
from betterdb.service.viewer.server import Viewer

log = structlog.get_logger()

_TICK_S = 0.25
_PAUSE_S = 1.0


def run_service(home: Home, settings: Settings, team_address: tuple[str, int] | None = None) -> None:
    """Run until stopped or idle. With `team_address` it also serves a team there, and never counts as idle."""
    context = Context(home, replace(settings, idle_seconds=0) if team_address else settings)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: context.stopping.set())
    with contextlib.ExitStack() as cleanup:
        if context.valkey:
            cleanup.callback(context.valkey.stop)
            context.valkey.keep_running()
            context.mark_writes()
            cleanup.callback(context.mark_writes)
            _in_background(context, _read_again)
        cleanup.callback(context.workers.stop)
        with contextlib.suppress(OutageError):
            context.store.check_format()
            context.workers.keep_running()
        _in_background(context, _follow_changes)
        _in_background(context, _purge)
        _in_background(context, _upload)
        _in_background(context, _check_against_git)
        responder, briefs = Responder(context), BriefCache(context)
        responder.read_notes()

        def watch_transcripts(context: Context) -> None:
            responder.read_notes()
            context.watcher.step()

        _in_background(context, watch_transcripts)
        _in_background(context, briefs.keep_fresh)
        _in_background(context, check_indexes_monthly)
        _in_background(context, annotate_known_transcripts)
        cleanup.callback(briefs.refresh)
        cleanup.callback(_listen(context, responder))
        if team_address:
            cleanup.callback(_serve_team(context, *team_address))
        log.info("service started")
        _repeat(context, _supervise)
        log.info("service stopping")


def _supervise(context: Context) -> None:
    # After an upgrade or a move, the next caller starts what is installed. Hooks alone would never replace this one.
    if not context.home.path.exists() or not service_info.is_installed():
        context.stopping.set()
        return
    if context.valkey:
        context.valkey.keep_running()
    context.mark_writes()
    idle_s = context.settings.idle_seconds
    if idle_s and time.monotonic() - context.last_used > idle_s and not _has_work(context):
        context.stopping.set()
        return
    context.workers.keep_running()
    trim_outputs(context.home.path / "logs")
    context.stopping.wait(_TICK_S)


def _has_work(context: Context) -> bool:
    """Say whether work waits. That keeps the service up, however long an outage lasts, so no command is needed."""
    store = context.store
    if context.spool or (context.valkey and context.lost_writes.is_reading):
        return True
    try:
        lanes = (name for name, lane in LANES.items() if not lane.needs_chat or expects_summaries(context))
        return bool(store.inbox) or context.purger.is_pending() or any(store.backlogs[name].size() for name in lanes)
    except OutageError:
        return False


def _follow_changes(context: Context) -> None:
    context.open()
    context.announce()
    context.indexes.catch_up()
    context.store.changes.wait(context.indexes.keywords.position, 2_000)
    context.stopping.wait(0.05)  # lets a burst of changes share one commit


def _read_again(context: Context) -> None:
    context.lost_writes.read_again(context.spool.send, context.team_for)
    context.stopping.wait(_PAUSE_S)


def _purge(context: Context) -> None:
    context.open()
    context.purger.purge_if_pending()
    context.stopping.wait(_TICK_S)


def _upload(context: Context) -> None:
    context.spool.has_news.clear()
    context.spool.upload()
    context.spool.has_news.wait(_PAUSE_S)


def _check_against_git(context: Context) -> None:
    context.open()
    context.git_checks.keep_checking()


def _in_background(context: Context, step: Callable[[Context], None]) -> None:
    threading.Thread(target=_repeat, args=(context, step), name=step.__name__, daemon=True).start()


def _repeat(context: Context, step: Callable[[Context], None]) -> None:
    """Run `step` until the service stops. A fault is logged when it first appears, and the step is tried again."""
    last_fault = None
    while not context.stopping.is_set():
        try:
            step(context)
            last_fault = None
        except Exception as error:
            fault = str(error) if isinstance(error, BetterDBError) else describe_error(error)
            if fault != last_fault:
                log.warning("fault", step=step.__name__, error=fault)
            last_fault = fault
            context.stopping.wait(_PAUSE_S)


def _listen(context: Context, responder: Responder) -> Callable[[], None]:
    """Serve the API on the unix socket. Return the function that ends it."""
    path = context.home.service_socket
    path.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen(512)
    handles(OPEN_VIEWER)(Viewer(context).open)
    end = serve_in_thread(build_app(context, responder), listener)

    def stop() -> None:
        path.unlink(missing_ok=True)
        end()

    return stop


def _serve_team(context: Context, host: str, port: int) -> Callable[[], None]:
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
