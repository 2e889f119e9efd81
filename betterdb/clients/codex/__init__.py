"""Codex CLI. It asks the user to trust a hook again whenever the hook's definition changes."""

import re
from pathlib import Path

from betterdb.clients.client import STANDARD_EVENTS, Client, RegisteredHook, folder_from
from betterdb.clients.codex.exit_status import with_exit_status
from betterdb.clients.codex.shell_patches import as_edit
from betterdb.clients.installers.documents import nested, read_document


def describe() -> Client:
    folder = folder_from("CODEX_HOME") or Path.home() / ".codex"
    return Client(
        name="codex",
        title="Codex",
        programs=("codex",),
        folder=folder,
        transcripts=(
            "sessions/**/rollout-*.jsonl",
            "sessions/**/rollout-*.jsonl.zst",
            "archived_sessions/**/rollout-*.jsonl",
            "archived_sessions/**/rollout-*.jsonl.zst",
        ),
        memory_module=f"{__name__}.memory_files",
        plans=r"/\.codex/plans/",
        resume="codex resume",
        first_step="Start Codex and trust the hooks in /hooks: until then it skips them without a word.",
        hooks_file=folder / "hooks.json",
        events={name: moment for name, moment in STANDARD_EVENTS.items() if moment != "failure"},
        edit_tools=("apply_patch",),
        shell_tool="Bash",
        as_standard=lambda payload: as_edit(with_exit_status(payload)),
        servers_file=folder / "config.toml",
        text_only_mcp_name="codex-mcp-client",
        servers_key="mcp_servers",
        server_options={"startup_timeout_sec": 60},  # on a busy machine, a start can outlast its default
        hooks_switch=(folder / "config.toml", "features.hooks", False),
        find_untrusted=_untrusted_events,
    )


def _untrusted_events(client: Client, hooks: list[RegisteredHook]) -> str | None:
    states = nested(read_document(client.servers_file), "hooks", "state")
    events = [hook.event for hook in hooks if not _is_trusted(client, states, hook)]
    return f"for {', '.join(events)}" if events else None


def _is_trusted(client: Client, states: object, hook: RegisteredHook) -> bool:
    """Also true of trust in an earlier definition, which shows later as hooks that do not fire."""
    event = re.sub("(?<!^)(?=[A-Z])", "_", hook.event).lower()
    keys = (f"{file}:{event}:{hook.group}:{hook.number}" for file in (client.hooks_file, client.hooks_file.resolve()))
    return any(nested(states, key, "trusted_hash") and nested(states, key, "enabled") is not False for key in keys)
