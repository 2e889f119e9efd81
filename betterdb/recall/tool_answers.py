"""Writes answers for a model to read, within a token budget."""

from collections.abc import Sequence

from betterdb.core.operations.hits import Hit
from betterdb.core.operations.search import Detail
from betterdb.core.strings import count_tokens, one_line
from betterdb.core.times import day_of

_SHORTEST_HIT_TOKENS = 60
_RESERVE_TOKENS = 30


def heading(hit: Hit) -> str:
    source = f"{hit.client} {hit.session_id[:8]}" if hit.session_id else hit.source or "saved"
    source = f"shared by {hit.author}" if hit.author else source
    labels = (day_of(hit.created_at), hit.kind, one_line(hit.project, 60), one_line(hit.branch, 60), source)
    return f"[{hit.id}] " + " · ".join(filter(None, (*labels, hit.tier, one_line("; ".join(hit.marks), 300))))


def fit(text: str, tokens: int) -> str:
    if count_tokens(text) <= tokens:
        return text
    text = text[: max(0, tokens) * 4]
    while text and count_tokens(text) > tokens - 1:
        text = text[: len(text) * 19 // 20]
    return text.rstrip() + "…"


def assemble_hits(hits: Sequence[Hit], notices: Sequence[str], budget: int) -> str:
    """Fit hits into `budget` tokens: short ones stay whole, and long ones share what is left."""
    notes = [fit(f"Note: {notice}", budget // 8) for notice in notices[:3]]
    room = budget - _RESERVE_TOKENS - sum(count_tokens(note) + 1 for note in notes)
    shown = list(hits)
    while len(shown) > 1 and sum(_cost(hit, _SHORTEST_HIT_TOKENS) for hit in shown) > room:
        shown.pop()
    share = room
    while share > 0 and sum(_cost(hit, share) for hit in shown) > room:
        share = share * 19 // 20
    parts = [f"{heading(hit)}\n{fit(hit.text, share)}" for hit in shown] or ["Nothing relevant is in memory."]
    if len(shown) < len(hits):
        parts.append(f"{len(hits) - len(shown)} more did not fit.")
    return "\n\n".join(parts + notes)


def assemble_detail(detail: Detail, budget: int) -> str:
    """Write a memory with the turns around it. The budget bounds those; the memory has a far higher cap."""
    text = fit(detail.text, 9_000)
    room = budget - count_tokens(heading(detail) + text) - _RESERVE_TOKENS
    parts = [heading(detail) + (f" · {detail.source}" if detail.source else "")]
    share = room // max(1, len(detail.before) + len(detail.after))
    if share >= _SHORTEST_HIT_TOKENS and (detail.before or detail.after):
        before, after = ([fit(turn, share) for turn in turns] for turns in (detail.before, detail.after))
        parts += [*before, ">>> this memory", text, "<<<", *after]
    else:
        parts.append(text)
    if detail.passages:
        parts.append(f"Rests on: {' '.join(detail.passages[:20])}")
    return "\n".join(parts)


def assemble_lines(lines: Sequence[str], budget: int) -> str:
    kept: list[str] = []
    room = budget - _RESERVE_TOKENS
    for line in lines:
        if (room := room - count_tokens(line) - 1) < 0:
            return "\n".join([*kept, f"{len(lines) - len(kept)} more did not fit."])
        kept.append(line)
    return "\n".join(kept)


def _cost(hit: Hit, most: int) -> int:
    return count_tokens(heading(hit)) + min(count_tokens(hit.text), most) + 2
