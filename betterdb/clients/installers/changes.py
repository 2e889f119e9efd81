"""What `install` and `uninstall` change. A change can be shown first, and is worked out again when it is made."""

import contextlib
import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec

from betterdb.clients.client import Client
from betterdb.clients.installers import entries
from betterdb.clients.installers.documents import SettingsDocument, read_document, replace_file, rewritten
from betterdb.clients.installers.entries import hook_command
from betterdb.core.errors import InputError
from betterdb.core.ids import derive_id
from betterdb.core.settings import Settings
from betterdb.host.children import python_module
from betterdb.host.files import write_atomically
from betterdb.host.home import Home

_PLUGIN_SKILLS = Path(__file__).parent.with_name("skills")
_PLUGIN_COMMAND = '"${CLAUDE_PLUGIN_ROOT}/scripts/betterdb"'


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


SetupChange = SettingsEdit | OwnFiles


def is_present(client: Client) -> bool:
    return client.folder.is_dir() or any(map(shutil.which, client.programs))


def uses_plugin(client: Client) -> bool:
    try:
        return entries.has_plugin(read_document(client.hooks_file))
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
    earlier = [derive_id(file) for file in client.past_transcripts()]
    write_atomically(installed_file(client, home), msgspec.json.encode(earlier), durable=False)


def skill_files(client: Client, home: Home) -> dict[Path, bytes]:
    """Adapt the plugin's skills to a client's own folder. All skills share that, so ours get a prefix."""
    command = f"BETTERDB_HOME={shlex.quote(str(home.path))} {shlex.join(python_module('betterdb'))}"
    files = {}
    for source in sorted(_PLUGIN_SKILLS.glob("*/SKILL.md")):
        text = source.read_text("utf-8").replace("name: ", "name: betterdb-", 1).replace(_PLUGIN_COMMAND, command)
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

    return [
        SettingsEdit(client.hooks_file, f"on {', '.join(hooks)}, run {command}", add_hooks, afterwards),
        SettingsEdit(client.servers_file, f"register the MCP server {entries.SERVER}", add_server),
        OwnFiles(client.folder / "skills", f"write {', '.join(file.parent.name for file in skills)}", dict(skills)),
    ]


def uninstalling(client: Client, home: Home) -> list[SetupChange]:
    remove_server = partial(entries.set_server, client=client, wanted=None)
    return [
        SettingsEdit(client.hooks_file, "remove our hooks", lambda document: entries.set_hooks(document, {})),
        SettingsEdit(client.servers_file, f"remove the MCP server {entries.SERVER}", remove_server),
        OwnFiles(client.folder / "skills", "remove our skills", dict.fromkeys(skill_files(client, home))),
    ]


def saving_settings(home: Home) -> SetupChange:
    """Save the settings in this environment, which hooks and servers will not get. Only their names are shown."""
    names = (field.encode_name for field in msgspec.structs.fields(Settings))
    given = {name: value for name in names if (value := os.environ.get(name, "").strip())}
    if not home.settings().ollama_url and (address := os.environ.get("OLLAMA_HOST", "").strip()):
        given["BETTERDB_OLLAMA_URL"] = address
    return SettingsEdit(home.settings_file, f"save {', '.join(given)}", lambda document: document.update(given))
