"""Deep search: other wordings of the query, then a cross-encoder. A step that fails or is slow changes nothing."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import replace
from typing import Annotated, TypeVar

import msgspec

from betterdb.core.errors import BetterDBError, ModelUnavailableError
from betterdb.providers.asking import ask
from betterdb.providers.models import ChatModel
from betterdb.recall.ranking import Ranked, best_first

T = TypeVar("T")
CrossEncoder = Callable[[str, Sequence[str]], Iterator[float]]

RERANKED = 20
TIMEOUT_S = 20.0
"""For each of the two steps."""

_LOGIT_WEIGHT = 0.03
_REWRITES = 2
_FUSION_RANK = 10
_INSTRUCTIONS = (
    "The text is a question about a developer's earlier conversations with a coding agent. "
    f"Write {_REWRITES} other search queries for it, in the technical words that the conversation itself would have "
    "used. Keep names and identifiers as they are. Reply with JSON."
)


class _Rewrites(msgspec.Struct):
    queries: Annotated[list[Annotated[str, msgspec.Meta(max_length=300)]], msgspec.Meta(max_length=_REWRITES)]


def rewrites(chat: ChatModel, query: str, notices: list[str]) -> list[str]:
    """Return other wordings of the query. Having no chat model is a healthy state, and gets no notice."""

    def reword() -> list[str]:
        try:
            chat.check()
        except ModelUnavailableError:
            return []
        return ask(chat, _INSTRUCTIONS, query, _Rewrites).queries

    wordings = _attempt(reword, "The query was not reworded", notices) or []
    return list(dict.fromkeys(each for each in wordings if each and each != query))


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


def rerank(cross_encode: CrossEncoder, query: str, ranked: list[Ranked], notices: list[str]) -> list[Ranked]:
    """The cross-encoder adds to the score. By itself it ranks worse, as it sees nothing of the conversation."""
    top, deadline = ranked[:RERANKED], time.monotonic() + TIMEOUT_S

    def read() -> list[float]:
        logits = []
        for logit in cross_encode(query, [each.memory.text for each in top]):
            if time.monotonic() > deadline:
                raise TimeoutError
            logits.append(logit)
        return logits

    if len(top) < 2 or not (logits := _attempt(read, "The hits were not reranked", notices)):
        return ranked
    lifted = [
        replace(each, adds=each.adds | {"cross-encoder": _LOGIT_WEIGHT * (logit - min(logits))})
        for each, logit in zip(top, logits, strict=True)
    ]
    return best_first(lifted) + ranked[RERANKED:]


def _attempt(step: Callable[[], T], failure: str, notices: list[str]) -> T | None:
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(step())
        except Exception as error:
            future.set_exception(error)

    # A daemon, so that a hung model holds up neither the next search nor the service's end.
    threading.Thread(target=run, name="deep-search", daemon=True).start()
    try:
        return future.result(TIMEOUT_S)
    except TimeoutError:
        notices.append(f"{failure}: the model did not answer within {TIMEOUT_S:.0f} seconds.")
    except BetterDBError as error:
        notices.append(f"{failure}. {error}")
    return None
