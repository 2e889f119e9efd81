"""The version of the redaction rules that the stored text has passed, or is in the backlog to pass."""

from betterdb.store import keys
from betterdb.store.database import StorePart, Transaction

_KEY = f"{keys.PREFIX}:redaction-version"


class RedactionVersion(StorePart):
    def get(self, transaction: Transaction) -> int:
        """Return the version. A store that names none has the first."""
        return int(self._database.get_many([_KEY], transaction)[0] or 1)

    def set(self, transaction: Transaction, version: int) -> None:
        transaction.add("SET", _KEY, version)
