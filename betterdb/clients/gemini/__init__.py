"""Gemini CLI."""

from pathlib import Path

from betterdb.clients.client import Client, RegisteredHook, folder_from
from betterdb.clients.installers.documents import read_document


def describe() -> Client:
    folder = (folder_from("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
    return Client(
        name="gemini",
        title="Gemini CLI",
        programs=("gemini",),
        folder=folder,
        transcripts=("tmp/*/chats/**/*.jsonl", "tmp/*/chats/**/*.json"),
        plans=r"/\.gemini/(?:tmp/.+/)?plans/",
        resume="gemini --resume",
        first_step="Start Gemini CLI in a folder that it trusts: elsewhere it runs no hooks.",
        hooks_file=folder / "settings.json",
        events={  # not PreCompress: it fires before every call of the model
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "AfterTool": "result",
            "AfterAgent": "reply",
            "SessionEnd": "end",
        },
        edit_tools=("write_file", "replace"),
        shell_tool="run_shell_command",
        servers_file=folder / "settings.json",
        timeout_per_s=1000,
        hooks_switch=(folder / "settings.json", "hooksConfig.enabled", False),
        find_untrusted=_untrusted_folder,
    )


def _untrusted_folder(client: Client, hooks: list[RegisteredHook]) -> str | None:
    rules, here = read_document(client.folder / "trustedFolders.json"), Path.cwd()
    nearest = next((rules[str(folder)] for folder in (here, *here.parents) if str(folder) in rules), None)
    return f"in {here}" if nearest == "DO_NOT_TRUST" else None
