"""The connection to Valkey. Every command passes through here, and the driver's errors end here."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qs, urlsplit

import valkey
from valkey import exceptions

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.settings import without_password

Argument = str | bytes | int | float
Command = tuple[Argument, ...]
T = TypeVar("T")

BLOCK_S = 8
"""The longest that a command may block: less than the time-out, which is how a dead connection shows."""

_TIMEOUT_S = 10
_CONNECT_TIMEOUT_S = 2
_CONFLICTS = 100
_KEYS_SCANNED = 5_000
_REFUSALS = ("OOM", "maxmemory", "MISCONF", "READONLY", "read only", "NOREPLICAS", "MASTERDOWN", "BUSY ", "NOPERM")


def connection_options(url: str) -> dict[str, Any]:
    """Return the options for every connection to Valkey, with valkey-py or redis-py.

    Over TLS the certificate must name the host, which valkey-py does not check by itself.
    """
    parts = urlsplit(url)
    options: dict[str, Any] = {"socket_connect_timeout": _CONNECT_TIMEOUT_S}
    if parts.scheme in ("rediss", "valkeys"):
        # Python cannot check the name on a certificate that the address says not to verify.
        options["ssl_check_hostname"] = parse_qs(parts.query).get("ssl_cert_reqs") != ["none"]
    return options


class Transaction:
    """Writes that happen together, provided that nothing watched has changed. Watch a key before reading it."""

    def __init__(self, watch: Callable[..., object]) -> None:
        self._watch = watch
        self.commands: list[Command] = []

    def watch(self, *keys: str) -> None:
        if keys:
            self._watch(*keys)

    def add(self, *command: Argument) -> None:
        self.commands.append(command)

    def add_for(self, start: Command, arguments: Iterable[Argument]) -> None:
        """Add a command that ends in a list of arguments, unless that is empty, which Valkey would refuse."""
        if arguments := list(arguments):
            self.add(*start, *arguments)

    def hset(self, key: str, mapping: Mapping[str, Argument]) -> None:
        """Set fields of a hash. Named as a pipeline's method is, so that redis-om can save into a transaction."""
        self.add_for(("HSET", key), (part for pair in mapping.items() for part in pair))


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self._client: Any = valkey.Valkey.from_url(url, socket_timeout=_TIMEOUT_S, **connection_options(url))

    def call(self, *command: Argument) -> Any:
        with self._translated():
            return self._client.execute_command(*command)

    def call_optional(self, *command: Argument) -> Any:
        """Call a command that we can do without. If this user may not, that is a `ResponseError`, and no outage."""
        with self._translated():
            try:
                return self._client.execute_command(*command)
            except exceptions.NoPermissionError:
                raise exceptions.ResponseError("not permitted") from None

    def call_many(self, commands: Sequence[Command]) -> list[Any]:
        with self._translated(), self._client.pipeline(transaction=False) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute())

    def get_many(self, keys: Sequence[str], watch: Transaction | None = None) -> list[bytes | None]:
        if watch:
            watch.watch(*keys)
        return list(self.call("MGET", *keys)) if keys else []

    def get_hash(self, key: str, watch: Transaction | None = None) -> dict[str, bytes]:
        if watch:
            watch.watch(key)
        return {field.decode(): value for field, value in self.call("HGETALL", key).items()}

    def scan_pages(self, command: Command, *options: Argument) -> Iterator[list[Any]]:
        """Yield the pages of a SCAN or ZSCAN. All that exists throughout is included, some of it perhaps twice."""
        cursor = None
        while cursor != 0:
            cursor, page = self.call(*command, cursor or 0, *options)
            if page:
                yield page

    def scan(self, prefix: str) -> Iterator[list[str]]:
        """Yield pages of the keys with this prefix."""
        pages = self.scan_pages(("SCAN",), "MATCH", f"{prefix}*", "COUNT", _KEYS_SCANNED)
        return (sorted(texts(page)) for page in pages)

    def scan_ids(self, prefix: str) -> Iterator[list[str]]:
        """As `scan`, with the prefix taken off each key."""
        return ([key.removeprefix(prefix) for key in page] for page in self.scan(prefix))

    def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` and commit what it added. After a conflict it runs again, so it must have no other effect."""
        for _ in range(_CONFLICTS):
            with (
                self._translated(),
                self._client.pipeline() as pipeline,
                contextlib.suppress(exceptions.WatchError),
            ):
                transaction = Transaction(pipeline.watch)
                result = work(transaction)
                if transaction.commands:
                    pipeline.multi()
                    for command in transaction.commands:
                        pipeline.execute_command(*command)
                    pipeline.execute()
                return result
        raise StoreUnavailableError("Other writers keep changing the same records in Valkey. Try again.")

    def close(self) -> None:
        self._client.close()

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.ConnectionError, exceptions.TimeoutError, exceptions.InvalidResponse) as error:
            raise StoreUnavailableError(
                f"Could not reach Valkey at {without_password(self.url)}: {str(error).rstrip('.')}. "
                "Start it, or check BETTERDB_VALKEY_URL."
            ) from error
        except exceptions.ResponseError as error:
            # The driver puts the whole command, with its text, before the server's reason.
            reason = str(error).rpartition("caused error: ")[2]
            if isinstance(error, exceptions.NoPermissionError) or any(word in reason for word in _REFUSALS):
                raise StoreUnavailableError(
                    f"Valkey refuses the request: {reason.rstrip('.')}. Check its memory, disk and access rights."
                ) from None
            raise


class StorePart:
    """Reads and writes one family of keys. A method that reads watches its keys in the transaction that it is given."""

    def __init__(self, database: Database) -> None:
        self._database = database


def texts(replies: Iterable[bytes]) -> list[str]:
    return [reply.decode() for reply in replies]


def damaged_reply() -> StoreUnavailableError:
    return StoreUnavailableError("A reply from Valkey was damaged on its way. Check the network and any proxy.")
