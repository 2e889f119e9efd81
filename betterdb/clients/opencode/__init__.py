"""OpenCode 1 and 2. Its hooks are a JavaScript plugin, and its conversations lie in SQLite."""

import contextlib
import os
from pathlib import Path

from betterdb.clients.client import OUR_NAME, STANDARD_EVENTS, Client, folder_from
from betterdb.clients.installers.documents import nested, read_document
from betterdb.core.errors import InputError

_EVENTS = ("SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "PreCompact", "SessionEnd")


def describe() -> Client:
    folder = folder_from("OPENCODE_CONFIG_DIR") or _xdg_folder("XDG_CONFIG_HOME", ".config")
    databases = _xdg_folder("XDG_DATA_HOME", ".local/share") / (os.environ.get("OPENCODE_DB") or "opencode*.db")
    return Client(
        name="opencode",
        title="OpenCode",
        programs=("opencode", "opencode2"),
        folder=folder,
        transcripts_folder=databases.parent,
        transcripts=(databases.name,),
        database_module=f"{__name__}.database",
        plans=r"/\.?opencode/plans?/",
        resume="opencode --session",
        first_step="Restart OpenCode, and start a new conversation.",
        hooks_file=folder / "plugins" / f"{OUR_NAME}.js",
        hooks_script=Path(__file__).with_name("plugin.js"),
        events={name: STANDARD_EVENTS[name] for name in _EVENTS},
        edit_tools=("Edit",),  # as the plugin names them
        shell_tool="Bash",
        servers_file=_settings_file(folder),
        servers_key="mcp",
        has_shared_service=True,
        text_only_mcp_name="opencode",
        server_options={"type": "local"},
        server_variables_key="environment",
        has_arguments_in_command=True,
    )


def _xdg_folder(variable: str, default: str) -> Path:
    return (folder_from(variable) or Path.home() / default) / "opencode"


def _settings_file(folder: Path) -> Path:
    """Return the file that has our server, or else the one that the user keeps. The client reads both."""
    files = [file for file in (folder / "opencode.jsonc", folder / "opencode.json") if os.path.isfile(file)]  # noqa: PTH113 (never raises)
    for file in files if len(files) > 1 else ():
        with contextlib.suppress(InputError):
            servers = read_document(file).get("mcp")
            if nested(servers, OUR_NAME) or nested(servers, "servers", OUR_NAME):
                return file
    return files[0] if files else folder / "opencode.json"
