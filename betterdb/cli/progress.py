"""Progress on stderr. Bars are drawn only on a terminal."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any

from betterdb.core.operations.base import Progress
from betterdb.host import downloads

_LOOK_EVERY_S = 0.3


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None]]:
    """Yield a function that draws the service's progress, with one bar for each step."""
    bar: Any = None

    def update(progress: Progress) -> None:
        from tqdm import tqdm  # slow to import, and most calls report no progress

        nonlocal bar
        if bar is None or getattr(bar, "desc", progress.step) != progress.step:
            shown.close()
            bar = shown.enter_context(tqdm(desc=progress.step, unit="", leave=False, disable=None))
        bar.total = progress.total
        bar.update(progress.done - bar.n)

    with contextlib.ExitStack() as shown:
        yield update


@contextlib.contextmanager
def showing_downloads() -> Iterator[None]:
    """Name each download that goes on meanwhile, and count its bytes."""
    is_over = threading.Event()
    watcher = threading.Thread(target=_watch_downloads, args=(is_over,), daemon=True)
    watcher.start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()


def _watch_downloads(is_over: threading.Event) -> None:
    bars: dict[str, Any] = {}
    while not is_over.wait(_LOOK_EVERY_S):
        with contextlib.suppress(OSError):
            _draw(bars, downloads.under_way())
    _draw(bars, {})


def _draw(bars: dict[str, Any], arrived: dict[str, int]) -> None:
    for name in bars.keys() - arrived.keys():
        bars[name].close()
    for name, size in arrived.items():
        if name not in bars:
            from tqdm import tqdm

            tqdm.write(f"Downloading {name}, once.", sys.stderr)
            bars[name] = tqdm(desc=name, unit="B", unit_scale=True, leave=False, disable=None)
        bars[name].update(max(0, size - bars[name].n))
