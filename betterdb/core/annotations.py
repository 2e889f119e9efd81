"""Annotations: turns that nobody said, with what a transcript records of the work. `Turn.tool` names the sort."""

from betterdb.core.ids import derive_id

TITLE = "title"
"""The client's title for the conversation. The latest stands, and one that the user chose stands over the others."""
CHOSEN_TITLE = "chosen-title"
SUMMARY = "summary"
"""What the client's own model wrote at a compaction, or for a user who was away."""
COMMIT = "commit"
"""A commit that a command made, as `HASH subject`. The hash is `-` if git did not print it."""
PULL_REQUEST = "pull-request"
"""One that the conversation opened or is linked to, as `ADDRESS title`. The title may be missing."""
DESCRIPTION = "description"
"""What the agent said a command is for. It has that command's `call`."""
DOCUMENT = "document"
"""The text of a plan, note or script that was written where git does not keep it. `files` holds its path."""
LINES = "lines"
"""The `line_digests` of what an edit added, joined by spaces. It has that edit's `call` and `files`."""

_TELLING_CHARS = 8


def line_digests(text: str) -> list[str]:
    """Return a short digest of each distinct line, without its spacing. Lines such as `}` or `return` give none."""
    lines = ("".join(line.split()) for line in text.splitlines())
    return list(dict.fromkeys(derive_id(line)[:8] for line in lines if len(line) >= _TELLING_CHARS))
