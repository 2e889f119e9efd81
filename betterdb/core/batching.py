"""Cuts a sequence into batches: by count, as `itertools.batched` does from Python 3.12 on, or by size."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(itertools.islice(rest, size)):
        yield batch


def packed(items: Iterable[T], sizes: Iterable[int], room: int) -> list[list[T]]:
    """Group the items, in order, so that each group's sizes fit in `room`. An item that is too large stands alone."""
    groups: list[list[T]] = []
    used = 0
    for item, size in zip(items, sizes, strict=True):
        if not groups or used + size > room:
            groups.append([])
            used = 0
        groups[-1].append(item)
        used += size
    return groups
