"""Which files count as documents, and how the edits to one are written down and applied."""

import re
from collections.abc import Iterable

_SCRATCH = re.compile(
    r"^(?:/private)?(?:/var)?/tmp/|^(?:/private)?/var/folders/|/appdata/local/temp/|^[a-z]:/(?:windows/)?te?mp/"
    r"|/scratch(?:pad)?/|/\.gemini/tmp/"
)
_NOTES = {".md", ".markdown", ".txt", ".rst", ".org", ".adoc"}
_SCRIPTS = {
    *(".sh", ".bash", ".zsh", ".fish", ".nu", ".ps1", ".bat", ".cmd", ".awk", ".jq", ".sql", ".r"),
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".lua", ".go", ".rs"),
}
_SECRET_OR_CONFIG = re.compile(
    r"^\.|(?:^|[._-])(?:secrets?|credentials?|creds|passw(?:or)?ds?|tokens?|(?:api)?keys?|env|conf(?:ig)?|settings"
    r"|cookies?)(?:[._-](?:local|dev|prod|test))?$"
)
_REPLACE, _WITH = "[edit: replace]\n", "\n[with]\n"


def is_in_scratch(path: str) -> bool:
    return _SCRATCH.search(path.lower()) is not None


def is_note_or_script(path: str, text: str) -> bool:
    """Judge by name. A file named for settings or secrets is neither, unless it is Markdown on a wider subject."""
    name = path.lower().rpartition("/")[2]
    stem = name.rpartition(".")[0] or name
    suffix = name.removeprefix(stem)
    if found := _SECRET_OR_CONFIG.search(stem):
        return suffix == ".md" and found.start() > 0
    return suffix in _NOTES | _SCRIPTS or (not suffix and text.startswith("#!"))


def edit_text(old: str, new: str) -> str:
    return f"{_REPLACE}{old}{_WITH}{new}"


def current_text(versions: Iterable[str]) -> str:
    """Return a document from its whole texts and its edits, in order. An edit that does not fit is appended."""
    text = ""
    for version in versions:
        if not version.startswith(_REPLACE):
            text = version
            continue
        old, _, new = f"{version}\n".removeprefix(_REPLACE).partition(_WITH)
        new = new.removesuffix("\n")
        text = text.replace(old, new, 1) if old and old in text else f"{text}\n\n{version}".strip()
    return text
