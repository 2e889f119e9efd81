"""The data folder, and what lies where in it."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from betterdb.core import commented_json
from betterdb.core.decoding import marked_encoding
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.settings import PREFIX, Settings, parse_settings
from betterdb.host.files import write_atomically

_SOCKET_FOLDER_BYTES = 85


class Home(NamedTuple):
    path: Path
    must_exist: bool = False
    """For the service, which must not leave an empty data folder behind where one was moved away."""

    @classmethod
    def from_environment(cls) -> "Home":
        return cls.at(os.environ.get(PREFIX + "HOME") or "~/.local/share/betterdb")

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> "Home":
        return cls(Path(path).expanduser().resolve())

    def folder(self, name: str) -> Path:
        """Return a subfolder, made if need be, that only this user can enter."""
        try:
            if not self.must_exist:
                self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.path / name).mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Could not use the data folder {self.path}: {error.strerror}. Set {PREFIX}HOME to a writable folder."
            ) from error
        return self.path / name

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.json"

    @property
    def service_socket(self) -> Path:
        return self._sockets() / "service.sock"

    @property
    def valkey_socket(self) -> Path:
        return self._sockets() / "valkey.sock"

    def _sockets(self) -> Path:
        """Return the sockets' folder, whose path must be short. TMPDIR is no use: it differs from caller to caller."""
        if len(bytes(self.path / "run")) <= _SOCKET_FOLDER_BYTES:
            return self.folder("run")
        folder = Path(f"/tmp/betterdb-{os.getuid()}-{derive_id(self.path)}")
        folder.mkdir(mode=0o700, exist_ok=True)
        status = folder.lstat()
        if status.st_uid != os.getuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o077:
            raise InputError(f"{folder} is not private to you. Remove it, or set {PREFIX}HOME to a shorter path.")
        return folder

    def saved_settings(self) -> dict[str, object]:
        """Return what settings.json holds. It may have comments and trailing commas."""
        try:
            saved = commented_json.loads(self._settings_text())
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except (OSError, ValueError, RecursionError) as error:
            raise InputError(f"Could not read {self.settings_file}: {error}. Repair or remove it.") from error
        if not isinstance(saved, dict):
            raise InputError(f'{self.settings_file} must be a JSON object such as {{"{PREFIX}TOKEN_BUDGET": 2000}}.')
        return {name.upper(): value for name, value in saved.items()}

    def save_settings(self, values: Mapping[str, object]) -> None:
        """Add these to settings.json, or change them there. Its comments stay, and so does a link to it."""
        from betterdb.core import json_editing  # every command loads this module, and few write

        wanted = self.saved_settings() | dict(values)
        text = json_editing.edited(self._settings_text() if self.settings_file.exists() else "", wanted)
        write_atomically(self.settings_file.resolve(), text.encode())

    def _settings_text(self) -> str:
        raw = self.settings_file.read_bytes()
        return raw.decode(marked_encoding(raw))

    def settings(self) -> Settings:
        variables = {name: value for name, value in os.environ.items() if name.startswith(PREFIX) and value}
        return parse_settings(self.saved_settings() | variables)


def cache_folder() -> Path:
    """Return the folder for downloads. It is outside the data folder, so that all data folders share them."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "betterdb"
