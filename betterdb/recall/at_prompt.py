"""What is recalled at a prompt."""

import re

from betterdb.core.kinds import TRAITS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Memory, Visibility
from betterdb.recall.injection import memory_item
from betterdb.recall.prompt_facts import facts_for_prompt
from betterdb.recall.search import Query, Searcher

_PER_PROMPT = 3
_CANDIDATES = 20
_QUERY_CHARS = 2_000
_EMBED_TIMEOUT_S = 0.3
_ADDRESS = re.compile(r"\bhttps?://\S*/(?=[^\s/])")
"""All but the last part. Every link into one repository begins alike, and would pass for the same subject."""


def for_prompt(searcher: Searcher, prompt: str, visibility: Visibility, session_id: str) -> list[ContextItem]:
    """The best few memories of other conversations. If those were shown already, the next best do not move up."""
    query = Query(_ADDRESS.sub("", prompt[:_QUERY_CHARS]), visibility, limit=_CANDIDATES, timeout_s=_EMBED_TIMEOUT_S)
    earlier = [each for each in searcher.search(query).ranked if each.memory.session_id != session_id]
    earlier = [each for each in earlier if searcher.may_inject(each.memory) and not TRAITS[each.memory.kind].is_note]
    best = earlier[:_PER_PROMPT]
    other_sides = {id for each in best for id in each.memory.conflicts_with}
    best += [each for each in earlier if each.memory.id in other_sides and each not in best][:_PER_PROMPT]
    best = [each for each in best if each.relevant and not _is_tool_output(each.memory)]
    quoted = {each.memory.conversation for each in best if each.memory.spans}
    return facts_for_prompt(searcher, prompt, visibility, session_id) + [
        memory_item(each.memory, f"matches the prompt, score {each.score:.2f}")
        for each in best
        # Beside a conversation's own words, its summary costs tokens and adds little.
        if not (each.memory.kind == "summary" and each.memory.conversation in quoted)
    ]


def _is_tool_output(memory: Memory) -> bool:
    """An error that nobody commented on teaches nothing. Those with a fix come as mistakes."""
    return "error" in memory.roles and set(memory.roles) <= {"action", "error"}
