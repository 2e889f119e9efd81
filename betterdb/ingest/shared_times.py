"""Tells equal messages apart where they share a time, as they do when a producer's clock counts seconds or days."""

from collections import Counter
from collections.abc import Sequence

Name = tuple[object, ...]
"""What a message is known by. Equal words of one role at one time have one name."""


def said_before(item: Sequence[Name], stored: Sequence[Name | None]) -> Counter[Name]:
    """Count, by name, the stored messages that lie before an item. Both lists hold the messages of one time, in order.

    An item is an unbroken run, so it lies where it overlaps the stored messages most, or else after them.
    None stands for a stored message that the item does not have.
    """
    if Counter(stored) <= Counter(item):  # they may have come in any order
        return Counter()
    best, most = len(stored), 0
    for start in range(1 - len(item), len(stored)):
        first, end = max(0, start), min(len(stored), start + len(item))
        if end - first > most and all(stored[at] == item[at - start] for at in range(first, end)):
            best, most = first, end - first
    return Counter(name for name in stored[:best] if name)
