"""The service's process: `python -m betterdb.service [HOST PORT]`, the address being where it serves a team.

If it cannot start, the last line that it prints is shown to the caller who started it.
"""

import fcntl
import os
import sys
import time

from betterdb.clients.relay import NO_VALKEY
from betterdb.core.errors import BetterDBError
from betterdb.host import service_info
from betterdb.host.files import try_lock
from betterdb.host.footprint import lean_imports, use_one_heap
from betterdb.host.home import Home


def main() -> int:
    os.umask(0o077)
    # After each scan NumPy's threads would spin for a while, and take a core from the rest of the search.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    if not sys.argv[1:]:  # a team's server has many threads at work, which would wait for each other
        use_one_heap()
    home = Home.from_environment()
    home.folder("run")
    home = Home(home.path, must_exist=True)
    # A caller that checks whether a service runs holds the lock for an instant.
    for _ in range(5):
        if _held_until_exit := try_lock(service_info.lock_file(home)):
            break
        time.sleep(0.02)
    else:
        if sys.argv[1:]:
            raise BetterDBError("Another service uses this data folder. Give each server a BETTERDB_HOME of its own.")
        return 0
    settings = home.settings()
    _also_held_until_exit = service_info.write_service_info(home, settings)
    # Imported only by the process that won the lock: it takes a second.
    with lean_imports():
        from betterdb.host.logs import log_to
        from betterdb.store.embedded_valkey import find_server

    no_valkey = home.folder("run") / NO_VALKEY
    try:
        if not settings.valkey_url:
            find_server()
    except BetterDBError:
        no_valkey.touch()
        raise
    no_valkey.unlink(missing_ok=True)
    with lean_imports():
        from betterdb.service.supervisor import run_service

    # Without this, what is printed after the file is trimmed would still go to its old end.
    fcntl.fcntl(2, fcntl.F_SETFL, fcntl.fcntl(2, fcntl.F_GETFL) | os.O_APPEND)
    log_to(home.folder("logs") / "service.log", "service")
    run_service(home, settings, (sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else None)
    os._exit(0)  # threads that wait on a model must not keep the process alive


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BetterDBError as error:
        sys.exit(f"error: {error}")
