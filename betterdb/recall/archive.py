"""When a search that did not ask for the archive gets it all the same."""

from collections.abc import Callable, Sequence

from betterdb.core.records import BY_REQUEST, Memory
from betterdb.recall.ranking import Ranked

_CLOSE_CALL = 0.8


def unarchived_first(ranked: Sequence[Ranked], relevance: Callable[[Memory], float]) -> list[Ranked]:
    """Leave the archive out where a memory that is not archived answers. `ranked` has the best first.

    Being relevant is not yet being the answer, so what was archived only for idleness stays if it scores about as well.
    """
    if not any(each.memory.archived for each in ranked):
        return list(ranked)
    found = {each.memory.id for each in ranked}
    answer = next((each for each in ranked if each.memory.is_current and relevance(each.memory) >= 1), None)

    def is_shown(each: Ranked) -> bool:
        if each.memory.merged_into in found:
            return False
        if answer is None or not each.memory.archived:
            return True
        return each.memory.archived != BY_REQUEST and each.score >= _CLOSE_CALL * answer.score

    return list(filter(is_shown, ranked))
