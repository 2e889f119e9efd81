"""Ids. They are derived from what they name, so that repeating a step stores nothing twice."""

import re
from _blake2 import blake2b  # `hashlib` has this very function, but takes long to load OpenSSL

_ID = re.compile(r"[0-9a-f]{16}")


def derive_id(*parts: object) -> str:
    """Return 64 bits in hex: short enough to show to a model, and safe in any key or filter."""
    joined = "\x1f".join(map(str, parts)).encode(errors="replace")
    return blake2b(joined, digest_size=8).hexdigest()


def short_session_id(session_id: str) -> str:
    """Return the start of a session's id, as it is shown: eight characters, not counting OpenCode's prefix `ses_`."""
    return session_id[: 12 if session_id.startswith("ses_") else 8]


def is_id(text: str) -> bool:
    return _ID.fullmatch(text) is not None


def owner_id(team: str, person: str) -> str:
    """Return a person's id. It starts with the team's, so that a filter on owners can also select a team."""
    return derive_id(team.casefold()) + derive_id(team.casefold(), person.casefold())


def team_of(owner: str) -> str:
    """Return the id of an owner's team. The local owner is a team by itself."""
    return owner[:16]
