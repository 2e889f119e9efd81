"""What `install` and `uninstall` change. A change can be shown first, and is worked out again when it is made."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from betterdb.clients.client import OUR_NAME, SKILLS, SKILLS_COMMAND, Client
from betterdb.clients.installers import entries
from betterdb.clients.installers.documents import SettingsDocument, make_backup, replace_file, rewritten
from betterdb.clients.installers.entries import hook_command
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.settings import Settings
from betterdb.host.children import python_module
from betterdb.host.files import write_atomically
from betterdb.host.home import Home


@dataclass(frozen=True)
class SettingsEdit:
    path: Path
    what: str
    change: Callable[[SettingsDocument], None]
    afterwards: Callable[[], None] = lambda: None

    def is_needed(self) -> bool:
        """Raises `InputError` for a file that cannot be understood."""
        return rewritten(self.path, self.change) is not None

    def make(self, *, back_up: bool) -> Path | None:
        """Edit the file as it is now, since a running client may have written it. Return the backup, if any."""
        content = rewritten(self.path, self.change)
        backup = None if content is None else replace_file(self.path, content, back_up=back_up)
        self.afterwards()
        return backup


@dataclass(frozen=True)
class OwnFiles:
    """Files in a client's folder that are wholly ours."""

    path: Path
    what: str
    files: dict[Path, bytes | None]
    """None for one that is to go."""
    afterwards: Callable[[], None] = lambda: None
    as_installed: dict[Path, bytes] = field(default_factory=dict)
    """Of files that are to go. One that differs may hold the user's edits, and is backed up."""

    def is_needed(self) -> bool:
        return any((file.read_bytes() if file.exists() else None) != wanted for file, wanted in self.files.items())

    def make(self, *, back_up: bool) -> Path | None:
        backup = None
        for file, wanted in self.files.items():
            if wanted is None:
                if file in self.as_installed and file.exists() and file.read_bytes() != self.as_installed[file]:
                    backup = make_backup(file)
                file.unlink(missing_ok=True)
                for folder in file.parents[:2]:
                    with contextlib.suppress(OSError):  # it holds something of the user's
                        folder.rmdir()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomically(file, wanted, mode=0o644)
        self.afterwards()
        return backup


SetupChange = SettingsEdit | OwnFiles


def is_present(client: Client) -> bool:
    return client.folder.is_dir() or any(map(shutil.which, client.programs))


def uses_plugin(client: Client) -> bool:
    try:
        return entries.has_plugin(entries.read_hooks(client))
    except InputError:
        return False


def fired_file(client: Client, home: Home) -> Path:
    """Return the file that the service touches whenever one of the client's hooks arrives."""
    return home.path / "hooks" / "fired" / client.name


def installed_file(client: Client, home: Home) -> Path:
    """Return the file that lists, as digests, the transcripts that the client had when its hooks were installed."""
    return home.path / "hooks" / f"installed-{client.name}.json"


def _note_installation(client: Client, home: Home) -> None:
    fired_file(client, home).unlink(missing_ok=True)  # it says nothing of the new hooks
    home.folder("hooks")
    earlier = []
    with contextlib.suppress(InputError):  # the import reports it
        earlier = [derive_id(path) for path in client.past_transcripts()]
    write_atomically(installed_file(client, home), msgspec.json.encode(earlier), durable=False)


def skill_files(client: Client, home: Home) -> dict[Path, bytes]:
    """Adapt the plugin's skills to a client's own folder. All skills share that, so ours get a prefix."""
    command = f"BETTERDB_HOME={shlex.quote(str(home.path))} {shlex.join(python_module('betterdb'))}"
    files = {}
    for source in sorted(SKILLS.glob("*/SKILL.md")):
        text = source.read_text("utf-8").replace("name: ", "name: betterdb-", 1).replace(SKILLS_COMMAND, command)
        path = client.folder / "skills" / f"betterdb-{source.parent.name}" / source.name
        files[path] = text.encode(errors="surrogateescape")
    return files


def installing(client: Client, home: Home) -> list[SetupChange]:
    command = hook_command(home, client.name)
    hooks, skills = entries.hook_entries(client, command), skill_files(client, home)
    add_server = partial(entries.set_server, client=client, wanted=entries.server_entry(client, home))
    afterwards = partial(_note_installation, client, home)

    def add_hooks(document: SettingsDocument) -> None:
        if client.has_flat_hooks:
            document.setdefault("version", 1)
        entries.set_hooks(document, hooks)

    file, what = client.hooks_file, f"on {', '.join(hooks)}, run {command}"
    script = entries.script_running(client.hooks_script, command) if client.hooks_script else None
    return [
        OwnFiles(file, what, {file: script}, afterwards) if script else SettingsEdit(file, what, add_hooks, afterwards),
        SettingsEdit(client.servers_file, f"register the MCP server {entries.SERVER}", add_server),
        OwnFiles(client.folder / "skills", f"write {', '.join(file.parent.name for file in skills)}", dict(skills)),
    ]


def uninstalling(client: Client, home: Home) -> list[SetupChange]:
    remove_server = partial(entries.set_server, client=client, wanted=None)
    skills = skill_files(client, home)
    return [
        _removing_hooks(client, home),
        SettingsEdit(client.servers_file, f"remove the MCP server {entries.SERVER}", remove_server),
        OwnFiles(client.folder / "skills", "remove our skills", dict.fromkeys(skills), as_installed=skills),
    ]


def _removing_hooks(client: Client, home: Home) -> SetupChange:
    """A file that is named after us goes whole, unless the user has added hooks to it."""
    file, what = client.hooks_file, "remove our hooks"
    if client.hooks_script:
        script = entries.script_running(client.hooks_script, hook_command(home, client.name))
        return OwnFiles(file, what, {file: None}, as_installed={file: script})
    with contextlib.suppress(InputError):  # the edit reports it
        document = entries.read_hooks(client)
        if file.stem == OUR_NAME and entries.our_hooks(document) == list(entries.registered_hooks(document)):
            return OwnFiles(file, what, {file: None})
    return SettingsEdit(file, what, lambda document: entries.set_hooks(document, {}))


def saving_settings(home: Home) -> SetupChange:
    """Save the settings in this environment, which hooks and servers will not get. Only their names are shown."""
    names = (each.encode_name for each in msgspec.structs.fields(Settings))
    given = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    if not home.settings().ollama_url and (address := os.environ.get("OLLAMA_HOST", "").strip()):
        given["BETTERDB_OLLAMA_URL"] = address
    return SettingsEdit(home.settings_file, f"save {', '.join(given)}", lambda document: document.update(given))
