"""Writes answers for a model to read, within a token budget."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from betterdb.core.ids import short_session_id
from betterdb.core.operations.base import ToolAnswer
from betterdb.core.operations.conversations import ConversationCard, Conversations, WholeSession
from betterdb.core.operations.hits import Hit
from betterdb.core.operations.memories import Remembered
from betterdb.core.operations.search import Detail
from betterdb.core.profile import PROFILE_NAME
from betterdb.core.strings import count_tokens, one_line
from betterdb.core.times import day_of
from betterdb.recall.floor import PLAUSIBLE
from betterdb.recall.session_pages import page_of
from betterdb.text import card_lines

_SHORTEST_HIT_TOKENS = 60
_RESERVE_TOKENS = 30
_SHORTEST_CARD_TOKENS = 36
_ROOMY_CARD_TOKENS = 70
_LONGEST_CARD_TOKENS = 250
_HIT_FIELDS = ("id", "kind", "score", "project", "session_id", "created_at", "branch", "tags", "author", "marks")
_CARD_FIELDS = ("session_id", "project", "branch", "started_at", "ended_at", "title", "outcome", "next", "references")


def hit_data(hit: Hit, text: str) -> dict[str, Any]:
    """Return a hit for structured content, with its text as the answer shows it."""
    return {name: to_builtins(getattr(hit, name)) for name in _HIT_FIELDS} | {"text": text}


def _card_data(cards: Sequence[ConversationCard]) -> list[dict[str, Any]]:
    return [{name: to_builtins(getattr(card, name)) for name in _CARD_FIELDS} for card in cards]


def heading(hit: Hit) -> str:
    source = f"{hit.client} {short_session_id(hit.session_id)}" if hit.session_id else hit.source or "saved"
    source = f"shared by {hit.author}" if hit.author else source
    source = f"saved by an agent, {source}".removesuffix(", saved") if hit.is_saved_by_agent else source
    labels = (day_of(hit.created_at), hit.kind, one_line(hit.project, 60), one_line(hit.branch, 60), source)
    title = f'in "{one_line(hit.conversation_title, 80)}"' if hit.conversation_title else ""
    return f"[{hit.id}] " + " · ".join(filter(None, (*labels, title, hit.tier, one_line("; ".join(hit.marks), 300))))


def describe_remembered(saved: Remembered) -> ToolAnswer:
    place = "the user's profile" if saved.project == PROFILE_NAME else f"the project {saved.project}"
    replaced = [f"It replaces {', '.join(saved.replaced)}."] if saved.replaced else []
    lines = [" ".join([f"Stored as {saved.id} in {place}.", *replaced, *saved.notices])]
    if saved.related:
        lines.append("Related current facts, quoted. If it ends one, repeat this call with that id in replaces:")
        lines += (f"- [{fact.id}] {fact.text}" for fact in saved.related)
    return ToolAnswer("\n".join(lines), to_builtins(saved))


def fit(text: str, tokens: int) -> str:
    if count_tokens(text) <= tokens:
        return text
    text = text[: max(0, tokens) * 4]
    while text and count_tokens(text) > tokens - 1:
        text = text[: len(text) * 19 // 20]
    return text.rstrip() + "…"


def assemble_hits(hits: Sequence[Hit], notices: Sequence[str], budget: int) -> ToolAnswer:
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
    data = {"hits": [hit_data(hit, fit(hit.text, share)) for hit in shown], "notices": list(notices)}
    return ToolAnswer("\n\n".join(parts + notes), data)


def assemble_detail(detail: Detail, budget: int) -> ToolAnswer:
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
    return ToolAnswer("\n".join(parts), {"memory": hit_data(detail, text)})


def assemble_lines(lines: Sequence[str], budget: int) -> str:
    kept: list[str] = []
    room = budget - _RESERVE_TOKENS
    for line in lines:
        if (room := room - count_tokens(line) - 1) < 0:
            return "\n".join([*kept, f"{len(lines) - len(kept)} more did not fit."])
        kept.append(line)
    return "\n".join(kept)


def assemble_cards(found: Conversations, budget: int, *, has_query: bool) -> ToolAnswer:
    """Fit cards into `budget` tokens. All are shortened before any is left out, so that a report misses no work."""
    cards, notices = found.conversations, found.notices[:2]
    if has_query and not any(card.relevance >= PLAUSIBLE for card in cards):
        text = "\n".join(["No conversation is about that. Without a query, the latest are listed.", *notices])
        return ToolAnswer(text, {"conversations": [], "has_more": False})
    notes = [fit(f"Note: {notice}", budget // 8) for notice in notices]
    room = budget - 2 * _RESERVE_TOKENS - sum(count_tokens(note) + 1 for note in notes)
    share = _LONGEST_CARD_TOKENS
    while share > _SHORTEST_CARD_TOKENS and count_tokens("\n".join(_card_rows(cards, share))) > room:
        share = share * 9 // 10
    rows = _card_rows(cards, share)
    while rows and count_tokens("\n".join(rows)) > room:
        rows.pop()
    if has_more := found.has_more or len(rows) < len(cards):
        notes.append("There are more: raise limit, or ask for a shorter period with since and until.")
    text = "\n".join([*(rows if cards else ["No conversations found."]), *notes])
    return ToolAnswer(text, {"conversations": _card_data(cards[: len(rows)]), "has_more": has_more})


def _card_rows(cards: Sequence[ConversationCard], tokens: int) -> list[str]:
    """Write each card within `tokens`, after its id. Day, project and branch stand above it where they change."""
    starts = Counter(short_session_id(session_id) for session_id in {card.session_id for card in cards})
    is_roomy = tokens >= _ROOMY_CARD_TOKENS
    rows, previous = [], ""
    for card in cards:
        labels = (day_of(card.ended_at), card.project, card.branch if is_roomy else "")
        place = " · ".join(one_line(each, 60) for each in labels if each)
        session_id = (
            short_session_id(card.session_id) if starts[short_session_id(card.session_id)] == 1 else card.session_id
        )
        ending = f" Next: {fit(card.next, tokens // 4)}" if card.next and is_roomy else ""
        ending += f" ({', '.join(card.references[:3])})" if card.references and is_roomy else ""
        title = fit(card.title, tokens // 3 if card.outcome else tokens // 2)
        outcome = f" → {fit(card.outcome, tokens - count_tokens(title + ending))}" if card.outcome else ""
        above = f"{place}:\n" if place != previous else ""
        rows.append(f"{above}[{session_id}] {title}{outcome}{ending}")
        previous = place
    return rows


def assemble_page(session: WholeSession, page: int, budget: int, notices: Sequence[str] = ()) -> ToolAnswer:
    """Write one page of a session within `budget` tokens. The first begins with its cards."""
    cards = fit("\n".join(map(card_lines.in_full, session.conversations)), budget // 3)
    notes = [fit(f"Note: {notice}", budget // 8) for notice in notices[:1]]
    room = budget - _RESERVE_TOKENS - sum(count_tokens(note) + 1 for note in notes)
    found = page_of(session, page, room, count_tokens(cards) + 1)
    ending = f"Page {page} of {found.pages}." + (" Ask for another with page." if found.pages > 1 else "")
    text = "\n".join(filter(None, (cards if page == 1 else "", *(turn.text for turn in found.turns), ending, *notes)))
    return ToolAnswer(text, {"conversations": _card_data(session.conversations), "page": page, "pages": found.pages})


def _cost(hit: Hit, most: int) -> int:
    return count_tokens(heading(hit)) + min(count_tokens(hit.text), most) + 2
