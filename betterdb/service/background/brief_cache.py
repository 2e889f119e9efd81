"""Briefs for a folder, and the copies on disk that the relay falls back on while the service is down."""

import contextlib
import threading
from collections.abc import Iterable

import msgspec

from betterdb.core.errors import BetterDBError
from betterdb.core.ids import derive_id
from betterdb.git import locations
from betterdb.host.files import write_atomically
from betterdb.recall.brief import fit_brief
from betterdb.recall.injection import wrap
from betterdb.service.background.memory_files import follow_memory_files
from betterdb.service.context import Context
from betterdb.service.hooks.already_loaded import for_any_client, instruction_stamps
from betterdb.service.hooks.profile_items import personal_rules
from betterdb.service.hooks.recalling import recall_at
from betterdb.service.hooks.receipts import Delivery

_FOLDERS = 20
_TEAM_REFRESH_MS = 60_000


class BriefCache:
    """Keeps a brief on disk for each folder of the latest sessions."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._lock = threading.Lock()
        self._state: object = None
        self._team_state: object = None

    def keep_fresh(self, context: Context) -> None:
        follow_memory_files(context)
        self.refresh()

    def refresh(self) -> None:
        context = self._context
        folders = list(dict.fromkeys(each.folder for each in context.sessions.since(0) if each.folder))[:_FOLDERS]
        with self._lock, contextlib.suppress(BetterDBError):
            news = context.store.changes.head(), context.store.clock() // _TEAM_REFRESH_MS if context.team else None
            state = (
                news,
                context.indexes.keywords.position,
                folders,
                context.switches.off_now(),
                context.purger.done,
                context.team,
                context.not_useful.places,
                personal_rules(context),
            )
            whole_state = (*state, [instruction_stamps(folder) for folder in folders])
            if whole_state != self._state:
                # A change in the own store is no reason to ask the server again.
                asks_team = self._team_state != (team_state := (news[1], *whole_state[2:]))
                _write(context, folders, asks_team=asks_team)
                self._team_state = team_state
                self._state = whole_state


def _write(context: Context, folders: Iterable[str], *, asks_team: bool) -> None:
    cache = context.home.folder("briefs")
    stale = set(cache.iterdir())
    for folder in folders:
        location = locations.locate(folder)
        is_off = context.switches.is_off(location, folder, "")
        file = cache / f"{derive_id(folder)}.json"
        is_teams = not is_off and context.team_for(location)
        if is_teams and not asks_team:
            stale.discard(file)
            continue
        try:
            brief = [] if is_off else recall_at(context, location, folder, wants_brief=True).brief
            brief = for_any_client(brief, folder)
        except BetterDBError:
            if not is_teams:
                raise
            asks_team = False  # its briefs stay as they are, and the own store's are still written
            stale.discard(file)
            continue
        items = fit_brief(brief)
        content = msgspec.json.encode({"text": wrap(items), "receipt": Delivery.of(items, wrap(items))})
        if items or is_off:
            write_atomically(file, content, durable=False)
            stale.discard(file)
    for file in stale:
        file.unlink(missing_ok=True)
