"""Says whether this service uses the store that a hook's environment, or else settings.json, names."""

import contextlib
import os

from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.settings import PREFIX, Settings
from betterdb.host.home import Home

_VARIABLE = f"{PREFIX}VALKEY_URL"


class StoreChoice:
    def __init__(self, home: Home, settings: Settings) -> None:
        self._home = home
        as_typed = os.environ.get(_VARIABLE, "").strip() or self._saved()
        self._ours = {derive_id(as_typed), derive_id(settings.valkey_url or "")}
        self.notice = (
            f"The running service has another {_VARIABLE} than this conversation, so capture waits. "
            f"Run `betterdb stop`, and keep the value in {home.settings_file}."
        )

    def accepted(self) -> set[str | None]:
        """Return what a hook may send: a digest of its variable, "" if it has none, or None if it does not say."""
        accepted: set[str | None] = {*self._ours, None, ""}
        with contextlib.suppress(InputError):  # a file that is being edited names no other store
            if derive_id(self._saved()) not in self._ours:
                accepted.remove("")
        return accepted

    def _saved(self) -> str:
        return str(self._home.saved_settings().get(_VARIABLE) or "").strip()
