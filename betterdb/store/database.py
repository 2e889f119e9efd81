"""The connection to Valkey. Every command passes through here, and the driver's errors end here."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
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

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.commands: list[Command] = []
        self.values: dict[str, bytes | None] = {}
        """The watched strings that were read. If one changes, the transaction fails, so none is read twice."""
        self.watched: set[str] = set()
        self.is_cut_off = False
        self._unsent: list[str] = []

    def watch(self, *keys: str) -> None:
        """Watch keys from the next read on. That read takes the command along, which spares a round trip."""
        self._unsent += (key for key in keys if key not in self.watched)

    def take_watch(self) -> list[Command]:
        """Return the command that has to precede the next read, if any does."""
        unsent, self._unsent = self._unsent, []
        self.watched.update(unsent)
        return [("WATCH", *unsent)] if unsent else []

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
        self._open: ContextVar[Transaction | None] = ContextVar("transaction", default=None)
        """The transaction that this thread is in. Its reads go over its connection."""

    def call(self, *command: Argument) -> Any:
        with self._translated():
            return self._execute([command])[0]

    def call_optional(self, *command: Argument) -> Any:
        """Call a command that we can do without. If this user may not, that is a `ResponseError`, and no outage."""
        with self._translated():
            try:
                return self._execute([command])[0]
            except exceptions.NoPermissionError:
                raise exceptions.ResponseError("not permitted") from None

    def call_many(self, commands: Sequence[Command]) -> list[Any]:
        with self._translated():
            return self._execute(commands) if commands else []

    def get_many(self, keys: Sequence[str], watch: Transaction | None = None) -> list[bytes | None]:
        if watch is None:
            return list(self.call("MGET", *keys)) if keys else []
        if unread := [key for key in keys if key not in watch.values]:
            watch.watch(*unread)
            watch.values.update(zip(unread, self.call("MGET", *unread), strict=True))
        return [watch.values[key] for key in keys]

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
        if (outer := self._open.get()) and (watch := outer.take_watch()):
            self.call_many(watch)
        for _ in range(_CONFLICTS):
            with self._translated(), self._transaction() as transaction:
                result = work(transaction)
                if not transaction.commands or self._commit(transaction):
                    return result
        raise StoreUnavailableError("Other writers keep changing the same records in Valkey. Try again.")

    def close(self) -> None:
        self._client.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[Transaction]:
        pool = self._client.connection_pool
        transaction = Transaction(pool.get_connection("MULTI"))
        token = self._open.set(transaction)
        try:
            yield transaction
        finally:
            self._open.reset(token)
            if transaction.watched:
                with contextlib.suppress(exceptions.ValkeyError):  # a connection that broke watches nothing
                    self._exchange(transaction.connection, [("UNWATCH",)])
            pool.release(transaction.connection)

    def _commit(self, transaction: Transaction) -> bool:
        """Send the writes. Return False if a watched key has changed, so that none was made."""
        transaction.take_watch()  # nothing was read since
        replies = self._execute([("MULTI",), *transaction.commands, ("EXEC",)], parsed=False)[-1]
        transaction.watched.clear()
        _raise_first_error(replies or ())
        return replies is not None

    def _execute(self, commands: Sequence[Command], *, parsed: bool = True) -> list[Any]:
        """Send commands in one round trip, and return their replies."""
        if (transaction := self._open.get()) is None:
            connection = self._client.connection_pool.get_connection(commands[0][0])
            try:
                return self._exchange(connection, commands)
            finally:
                self._client.connection_pool.release(connection)
        # The driver would connect anew, and the writes would then be made with nothing watched.
        if transaction.is_cut_off:
            raise exceptions.ConnectionError("The connection broke")
        watch = transaction.take_watch()
        try:
            return self._exchange(transaction.connection, [*watch, *commands], parsed=parsed)[len(watch) :]
        except exceptions.ResponseError:
            raise
        except BaseException:
            transaction.is_cut_off = True
            transaction.watched.clear()
            raise

    def _exchange(self, connection: Any, commands: Sequence[Command], *, parsed: bool = True) -> list[Any]:
        replies: list[Any] = []
        try:
            connection.send_packed_command(connection.pack_commands(commands))
            for command in commands:
                try:
                    replies.append(self._client.parse_response(connection, command[0] if parsed else ""))
                except exceptions.ResponseError as error:
                    replies.append(error)
        except BaseException:
            connection.disconnect()  # or the next caller would be given the replies that are left
            raise
        _raise_first_error(replies)
        return replies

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
            reason = str(error)
            if isinstance(error, exceptions.NoPermissionError) or any(word in reason for word in _REFUSALS):
                raise StoreUnavailableError(
                    f"Valkey refuses the request: {reason.rstrip('.')}. Check its memory, disk and access rights."
                ) from None
            raise


class StorePart:
    """Reads and writes one family of keys. A method that reads watches its keys in the transaction that it is given."""

    def __init__(self, database: Database) -> None:
        self._database = database


def _raise_first_error(replies: Iterable[object]) -> None:
    for reply in replies:
        if isinstance(reply, exceptions.ResponseError):
            raise reply


def texts(replies: Iterable[bytes]) -> list[str]:
    return [reply.decode() for reply in replies]


def damaged_reply() -> StoreUnavailableError:
    return StoreUnavailableError("A reply from Valkey was damaged on its way. Check the network and any proxy.")
