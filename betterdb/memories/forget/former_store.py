"""Opens the `valkey/` folder that a move to an outside Valkey left behind, so that a forget reaches it too."""

import contextlib
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field

from betterdb.core.errors import BetterDBError
from betterdb.host.home import Home
from betterdb.store.database import Database
from betterdb.store.embedded_valkey import EmbeddedValkey, embedded_url
from betterdb.store.outside_valkey import keeps_files_in
from betterdb.store.store import Store

_one_at_a_time = threading.Lock()


@dataclass
class FormerStore:
    store: Store | None = None
    """None if there is no such folder, or if it cannot be opened."""
    notices: list[str] = field(default_factory=list)


@contextlib.contextmanager
def former_store(home: Home, current: Store, *, purges: bool) -> Iterator[FormerStore]:
    """Run a Valkey on the folder for the length of the block. With `purges`, rewrite its files at the end."""
    folder, former = home.path / "valkey", FormerStore()
    is_left = (folder / "appendonlydir").is_dir() and current.database.url != embedded_url(home)
    if not is_left or keeps_files_in(current.database, folder):
        yield former
        return

    def note(error: BetterDBError) -> None:
        former.notices.append(
            f"{folder}, from before the move to another Valkey, may still hold the text: {error} "
            "Then forget it again, or delete that folder if you need nothing in it."
        )

    with _one_at_a_time, contextlib.ExitStack() as stack:
        try:
            valkey = EmbeddedValkey(home)
            stack.callback(valkey.stop)
            valkey.keep_running()
            store = Store(stack.enter_context(contextlib.closing(Database(embedded_url(home)))), current.clock)
            store.check_format()
            former.store = store
        except BetterDBError as error:
            note(error)
        yield former
        if former.store and purges:
            try:
                valkey.rewrite_files()
            except BetterDBError as error:
                note(error)
