"""Deep search: a chat model's other wordings of the query. A model that fails or is slow changes nothing."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Annotated

import msgspec

from betterdb.core.errors import BetterDBError
from betterdb.providers.asking import ask
from betterdb.providers.models import ChatModel
from betterdb.recall.ranking import Ranked, best_first

FUSED = 20
"""How many hits of each wording are fused, at least."""
TIMEOUT_S = 20.0

_REWRITES = 2
_FUSION_RANK = 10
_NOT_REWORDED = "This was an ordinary search: a deep one needs a chat model to reword the query."
_INSTRUCTIONS = (
    "The text is a question about a developer's earlier conversations with a coding agent. "
    f"Write {_REWRITES} other search queries for it, in the technical words that the conversation itself would have "
    "used. Keep names and identifiers as they are. Reply with JSON."
)


class _Rewrites(msgspec.Struct):
    queries: Annotated[list[Annotated[str, msgspec.Meta(max_length=300)]], msgspec.Meta(max_length=_REWRITES)]


def rewrites(chat: ChatModel, query: str, notices: list[str]) -> list[str]:
    """Return other wordings of the query. If the chat model gives none, a notice says why."""
    future: Future[list[str]] = Future()

    def reword() -> None:
        try:
            chat.check()
            future.set_result(ask(chat, _INSTRUCTIONS, query, _Rewrites).queries)
        except Exception as error:
            future.set_exception(error)

    # A daemon, so that a hung model holds up neither the next search nor the service's end.
    threading.Thread(target=reword, name="deep-search", daemon=True).start()
    try:
        return list(dict.fromkeys(each for each in future.result(TIMEOUT_S) if each and each != query))
    except TimeoutError:
        notices.append(f"{_NOT_REWORDED} The chat model did not answer within {TIMEOUT_S:.0f} seconds.")
    except BetterDBError as error:
        notices.append(f"{_NOT_REWORDED} {error}")
    return []


def fuse(asked: Sequence[Ranked], reworded: Sequence[Sequence[Ranked]]) -> list[Ranked]:
    """Reciprocal rank fusion. The user's own words weigh as much as all rewordings, and alone decide relevance."""
    fused = {each.memory.id: Ranked(each.memory, {}, {}, each.relevance) for each in asked}
    votes = [("rank", 0.5, asked)]
    votes += ((f"rank for rewording {n}", 0.5 / len(reworded), ranked) for n, ranked in enumerate(reworded, 1))
    for name, weight, ranked in votes:
        for place, each in enumerate(ranked):
            merged = fused.setdefault(each.memory.id, Ranked(each.memory, {}, {}))
            merged.adds[name] = weight * _FUSION_RANK / (_FUSION_RANK + place)
    return best_first(list(fused.values()))
