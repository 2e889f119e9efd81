"""What `install` and `uninstall` change. A change can be shown first, and is worked out again when it is made."""

import contextlib
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import msgspec

from betterdb.clients.hook_command import hook_command
from betterdb.clients.installers import entries
from betterdb.clients.installers.documents import SettingsDocument, read_document, replace_file, rewritten
from betterdb.clients.installers.skills import skill_files
from betterdb.clients.installers.table import Client
from betterdb.core.errors import InputError
from betterdb.core.settings import Settings
from betterdb.host.files import write_atomically
from betterdb.host.home import Home


class SetupChange(Protocol):
    @property
    def path(self) -> Path: ...

    @property
    def what(self) -> str: ...

    def is_needed(self) -> bool:
        """Raises `InputError` for a file that cannot be understood."""

    def make(self, *, back_up: bool) -> Path | None:
        """Return the backup, if one was made."""


@dataclass(frozen=True)
class SettingsEdit:
    path: Path
    what: str
    change: Callable[[SettingsDocument], None]
    afterwards: Callable[[], None] = lambda: None

    def is_needed(self) -> bool:
        return rewritten(self.path, self.change) is not None

    def make(self, *, back_up: bool) -> Path | None:
        # A running client may have written the file while the user was reading our list.
        content = rewritten(self.path, self.change)
        backup = None if content is None else replace_file(self.path, content, back_up=back_up)
        self.afterwards()
        return backup


@dataclass(frozen=True)
class Skills:
    path: Path
    what: str
    files: dict[Path, bytes | None]
    """None for one that is to go."""

    def is_needed(self) -> bool:
        return any((file.read_bytes() if file.exists() else None) != wanted for file, wanted in self.files.items())

    def make(self, *, back_up: bool) -> None:
        for file, wanted in self.files.items():
            if wanted is None:
                file.unlink(missing_ok=True)
                for folder in file.parents[:2]:
                    with contextlib.suppress(OSError):  # it holds something of the user's
                        folder.rmdir()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, wanted, mode=0o644)


def is_present(client: Client) -> bool:
    return client.folder.is_dir() or any(map(shutil.which, client.programs))


def uses_plugin(client: Client) -> bool:
    try:
        return entries.has_plugin(read_document(client.hooks_file))
    except InputError:
        return False


def fired_file(client: Client, home: Home) -> Path:
    """The service touches it whenever one of the client's hooks arrives."""
    return home.path / "hooks" / "fired" / client.name


def installing(client: Client, home: Home) -> list[SetupChange]:
    command = hook_command(home, client.name)
    hooks, server, skills = (
        entries.hook_entries(client, command),
        entries.server_entry(client, home),
        skill_files(client, home),
    )

    def add_hooks(document: SettingsDocument) -> None:
        if client.has_flat_hooks:
            document.setdefault("version", 1)
        entries.set_hooks(document, hooks)

    def add_server(document: SettingsDocument) -> None:
        entries.set_server(document, client, server)

    return [
        SettingsEdit(
            client.hooks_file,
            f"on {', '.join(hooks)}, run {command}",
            add_hooks,
            # That the old hooks fired says nothing of the new ones.
            lambda: fired_file(client, home).unlink(missing_ok=True),
        ),
        SettingsEdit(client.servers_file, f"register the MCP server {entries.SERVER}", add_server),
        Skills(client.folder / "skills", f"write {', '.join(file.parent.name for file in skills)}", dict(skills)),
    ]


def uninstalling(client: Client, home: Home) -> list[SetupChange]:
    def remove_server(document: SettingsDocument) -> None:
        entries.set_server(document, client, None)

    return [
        SettingsEdit(client.hooks_file, "remove our hooks", lambda document: entries.set_hooks(document, {})),
        SettingsEdit(client.servers_file, f"remove the MCP server {entries.SERVER}", remove_server),
        Skills(client.folder / "skills", "remove our skills", dict.fromkeys(skill_files(client, home))),
    ]


def saving_settings(home: Home) -> SetupChange:
    """Clients give hooks and servers other environments than the user's shell has. A value may be secret."""
    names = (field.encode_name for field in msgspec.structs.fields(Settings))
    given = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    return SettingsEdit(home.settings_file, f"save {', '.join(given)}", lambda document: document.update(given))
