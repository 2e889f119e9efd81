"""Annotations: turns that nobody said, with what a transcript records of the work. `Turn.tool` names the sort.

One shares the position of the turn before it, and may be stored later than that turn. `Turns` gives them only if asked.
"""

from betterdb.core.ids import derive_id
from betterdb.core.records import LOCAL_OWNER, Turn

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
COMMAND = "command"
"""The whole of a command that its action holds only the ends of. It has that command's `call`."""
DOCUMENT = "document"
"""The text of a plan, note or script that was written where git does not keep it. `files` holds its path.
A later one with that path is a new version or an edit: `text.documents.current_text` puts them together."""
LINES = "lines"
"""The `line_digests` of what an edit added, joined by spaces. It has that edit's `call` and `files`."""

TITLES = (TITLE, CHOSEN_TITLE)

_TELLING_CHARS = 8


def is_recap(turn: Turn) -> bool:
    """Say whether it is a client's title or summary, which may repeat anything that was said before it."""
    return turn.role == "annotation" and turn.tool in (*TITLES, SUMMARY)


def stored_parent(turn: Turn, owner: str) -> str:
    """Return the id of an annotation's turn in the store. A team's server gives each owner ids of their own."""
    return turn.parent if owner == LOCAL_OWNER or not turn.parent else derive_id(owner, turn.parent)


def line_digests(text: str) -> list[str]:
    """Return a short digest of each distinct line, without its spacing. Lines such as `}` or `return` give none."""
    lines = ("".join(line.split()) for line in text.splitlines())
    return list(dict.fromkeys(derive_id(line)[:8] for line in lines if len(line) >= _TELLING_CHARS))
