"""The facts and other notes that a prompt calls for."""

from betterdb.core.kinds import TRAITS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Visibility
from betterdb.recall.fact_items import fact_item
from betterdb.recall.search import Query, Searcher

_PER_PROMPT = 3
_CANDIDATES = 20
_QUERY_CHARS = 2_000
_EMBED_TIMEOUT_S = 0.3


def facts_for_prompt(searcher: Searcher, prompt: str, visibility: Visibility, session_id: str) -> list[ContextItem]:
    query = Query(prompt[:_QUERY_CHARS], visibility, limit=_CANDIDATES, timeout_s=_EMBED_TIMEOUT_S)
    earlier = (each for each in searcher.search(query).ranked if each.memory.session_id != session_id)
    best = [each for each in earlier if searcher.may_inject(each.memory)][:_PER_PROMPT]
    return [
        fact_item(searcher.store, visibility, each.memory, f"matches the prompt, score {each.score:.2f}")
        for each in best
        if each.relevant and TRAITS[each.memory.kind].is_note
    ]
