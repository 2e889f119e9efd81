"""Sends each captured batch to the one store that it is meant for, with a spool for each."""

import shutil
import threading
import time
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from betterdb.core.errors import AccessError, BetterDBError, NewerStoreError, OutageError
from betterdb.core.operations.team import PUSH, PushRequest
from betterdb.core.records import Batch
from betterdb.host.files import read_json, write_atomically
from betterdb.host.home import Home
from betterdb.ingest.spool import Spool
from betterdb.ingest.storing import store_batch
from betterdb.service.team.client import TeamClient
from betterdb.service.team.forgotten import ServerErasures, without_forgotten
from betterdb.service.team.sent import SentLedger
from betterdb.store.store import Store

_WAITING, _REFUSED, _UNDECIDED = ".json", ".refused", ".undecided"
"""The endings of a team's files. An undecided one was spooled before the user chose any project."""
_PUSH_TIMEOUT_S = 15


class Outbox(Spool):
    """The own store's spool, in `spool/`, and beside it the team's, in `team-spool/MEMBER/`.

    A team's batches always go by way of the disk, so that a slow server never holds up other projects.
    """

    def __init__(self, home: Home, store: Store) -> None:
        super().__init__(home.folder("spool"), lambda item, first: store.inbox.push(item, first=first))
        self._home = home
        self._store = store
        self._spools = home.path / "team-spool"
        self._routing = threading.Lock()
        self._uploading = threading.RLock()
        self.erasures = ServerErasures(home.path / "team-erasures.json")
        self.sent = SentLedger(home.path / "team-sent.json")
        self.has_news = threading.Event()
        self.team = TeamClient.saved(home)
        if self.team and self.team.link.projects is None:
            for file in self._files():
                write_atomically(self._team_folder(self.team) / f"{file.stem}{_UNDECIDED}", file.read_bytes())
            self.team.choose(())
        for file in self._spools.glob("*/.*.tmp"):  # half written when an earlier service died
            file.unlink()
        self._reroute()

    def __len__(self) -> int:
        return super().__len__() + len(self._team_files(_WAITING))

    def send(self, batch: Batch) -> None:
        batch = self.erasures.strip(batch)
        with self._routing:
            if self.team and self.team.takes(batch.origin.location):
                file = self._team_folder(self.team) / f"{time.time_ns()}{_WAITING}"
                write_atomically(file, msgspec.json.encode(batch))
                self.has_news.set()
                return
        super().send(batch)

    def upload(self) -> None:
        """Send the team what waits for it. A batch that the server will not take is set aside, and the rest go on."""
        for file in self._team_files(_WAITING):
            with self._uploading:
                if self.team is None or not file.exists():
                    continue
                batch = read_json(file, Batch)
                if batch and _is_accepted(self.team, self.for_team(batch)):
                    file.unlink()
                else:
                    file.rename(file.with_suffix(_REFUSED))

    def for_team(self, batch: Batch) -> Batch:
        """Return a batch less all that was forgotten, in any store."""
        return without_forgotten(self._store, self.erasures.strip(batch))

    def refused(self) -> list[Path]:
        return self._team_files(_REFUSED)

    def retry_refused(self, only: list[Path] | None = None) -> int:
        with self._uploading:
            files = [file.rename(file.with_suffix(_WAITING)) for file in self.refused() if only is None or file in only]
        self.has_news.set()
        return len(files)

    def change_team(self, team: TeamClient | None) -> None:
        """Save the new connection, or that there is none. What may no longer go to a team goes to the own store."""
        with self._uploading, self._routing:
            if team:
                team.save()
            else:
                TeamClient.remove(self._home)
            self.team = team
            self._reroute()
        self.has_news.set()

    def copy_unsent_to_own_store(self) -> None:
        """Store here what the team does not have yet, so that a forget finds it."""
        for file in self._team_files(_WAITING, _REFUSED):
            if batch := read_json(file, Batch):
                self._store.transact(partial(store_batch, self._store, batch=replace(batch, live=False)))

    def scrub(self) -> None:
        """Take what was forgotten out of the team's files."""
        with self._uploading:
            for file in self._team_files(_WAITING, _REFUSED, _UNDECIDED):
                if (batch := read_json(file, Batch)) and (kept := self.for_team(batch)) != batch:
                    write_atomically(file, msgspec.json.encode(kept))

    def _reroute(self) -> None:
        team = self.team
        for file in self._team_files(_WAITING, _REFUSED, _UNDECIDED):
            is_same_member = team is not None and file.parent.name == team.link.member
            if team and is_same_member and not team.projects:
                continue
            batch = read_json(file, Batch)
            if team and is_same_member and batch and team.takes(batch.origin.location):
                file.rename(file.with_suffix(_WAITING))
            else:
                file.rename(self._folder / f"{file.stem}.json")
        for folder in self._spools.glob("*"):
            if team is None or folder.name != team.link.member:
                shutil.rmtree(folder)

    def _team_folder(self, team: TeamClient) -> Path:
        self._home.folder(self._spools.name)
        return self._home.folder(f"{self._spools.name}/{team.link.member}")

    def _team_files(self, *endings: str) -> list[Path]:
        return sorted(file for ending in endings for file in self._spools.glob(f"*/*{ending}"))


def _is_accepted(team: TeamClient, batch: Batch) -> bool:
    """Push a batch. Raise if the fault is not the batch's: with a revoked token too, the text is kept for later."""
    try:
        team.call(PUSH, PushRequest(batch=batch), timeout_s=_PUSH_TIMEOUT_S)
    except (OutageError, AccessError, NewerStoreError):
        raise
    except BetterDBError:
        return False
    return True
