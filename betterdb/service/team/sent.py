"""What `send-history` has sent, so that the team's copy of a saved memory stands for the one that stays here."""

import threading
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from betterdb.host.files import read_json, write_atomically
from betterdb.service.team.client import TeamClient


class _Sent(msgspec.Struct, frozen=True):
    copies: dict[str, str] = {}
    """From a saved memory's id here to its id on the server."""
    marks: frozenset[str] = frozenset()
    """Digests of the marks that were applied. A repeat must not undo what the user has done on the server since."""


class SentLedger:
    """Holds only ids, for each server, team and person. It outlasts the connection."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._by_member = read_json(file, dict[str, _Sent]) or {}

    def copies(self, team: TeamClient) -> Mapping[str, str]:
        return self._of(team).copies

    def has_mark(self, team: TeamClient, digest: str) -> bool:
        return digest in self._of(team).marks

    def add(self, team: TeamClient, copies: Iterable[tuple[str, str]] = (), marks: Iterable[str] = ()) -> None:
        with self._lock:
            before = self._of(team)
            if (now := _Sent(before.copies | dict(copies), before.marks.union(marks))) != before:
                self._by_member = self._by_member | {team.link.member: now}
                write_atomically(self._file, msgspec.json.encode(self._by_member))

    def _of(self, team: TeamClient) -> _Sent:
        return self._by_member.get(team.link.member) or _Sent()
