"""How a memory's own state bears on its score, whatever the query. Each factor shows in `search --explain`."""

from betterdb.core.records import Memory
from betterdb.core.times import DAY_MS

MOST_FOR_USE = 0.03

_USES_FOR_HALF = 5
_KEPT_A_MONTH = 0.9
_PASTED_CHARS = 1_000


def score_factors(memory: Memory, now_ms: int, age_weight: float = 0) -> dict[str, float]:
    """Return the factors that the score is multiplied by, each under its reason. `now_ms` is the search's today."""
    factors = _passage_factors(memory) if memory.spans else {}
    if memory.kind == "summary" and (memory.conversation or memory.basis):
        factors["summary"] = 0.85
    if memory.conversation and memory.made_by.startswith("guard/"):
        factors["repeats a passage"] = 0.75
    if memory.stale:
        factors["out of date by git"] = 0.6
    return factors | _over_time(memory, now_ms, age_weight)


def _over_time(memory: Memory, now_ms: int, age_weight: float) -> dict[str, float]:
    """Return the factors for a pin, use and age. Scores span a small range, so use only settles close calls."""
    factors = {"pinned": 1.1} if memory.is_pinned_by_user else {}
    is_used = memory.uses and memory.used_at_ms <= now_ms
    months = (now_ms - max(memory.created_at_ms, memory.used_at_ms if is_used else 0)) // DAY_MS / 30
    if is_used:
        factors["use"] = 1 + MOST_FOR_USE * memory.uses / (memory.uses + _USES_FOR_HALF)
    if age_weight and months > 0 and not memory.is_lasting:
        factors["age"] = 1 - age_weight * (1 - _KEPT_A_MONTH**months)
    return factors


def _passage_factors(memory: Memory) -> dict[str, float]:
    """Mark down the passages that seldom answer. Answers are mostly near the start of the agent's reply."""
    continues = memory.spans[0].start > 0
    factors = {"middle of a long turn": 0.8} if continues else {}
    if "error" in memory.roles:
        factors["tool error"] = 0.8
    elif memory.roles == ("action",):
        factors["commands only"] = 0.5
    elif "assistant" not in memory.roles and (continues or len(memory.text) > _PASTED_CHARS):
        factors["pasted text"] = 0.6
    return factors
