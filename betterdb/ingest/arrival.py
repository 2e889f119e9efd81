"""Nothing counts as said later than it arrived."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.records import Turn


def said_by(turn: Turn, latest_ms: int) -> Turn:
    """Return a turn dated no later than this. It keeps its source's time, by which a forget knows it again."""
    if turn.said_at_ms <= latest_ms:
        return turn
    return replace(turn, said_at_ms=latest_ms, recorded_at_ms=turn.source_time_ms)


def without_future_times(turns: Sequence[Turn], now_ms: int, written_ms: int) -> tuple[Turn, ...]:
    """Date the turns that lie in the future when their file was written, but not before the other turns."""
    past = (turn.said_at_ms for turn in turns if turn.said_at_ms <= now_ms)
    latest_ms = max([min(written_ms, now_ms), *past])
    return tuple(said_by(turn, latest_ms) for turn in turns)
