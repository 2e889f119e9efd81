"""What each forget last previewed, as a digest, so that its confirmation can be held to it."""

from betterdb.store import keys
from betterdb.store.database import StorePart

_KEPT_S = 3_600


class Previews(StorePart):
    def note(self, request: str, digest: str) -> None:
        self._database.call("SET", _key(request), digest, "EX", _KEPT_S)

    def last(self, request: str) -> str:
        """Return the digest of the request's latest preview, or "" if there was none."""
        return str((self._database.call("GET", _key(request)) or b"").decode())

    def clear(self, request: str) -> None:
        self._database.call("DEL", _key(request))


def _key(request: str) -> str:
    return f"{keys.PREFIX}:preview:{request}"
