"""Lets a suggested decision stand once the user has said it in two conversations."""

import re
from collections.abc import Collection, Sequence

from msgspec.structs import replace

from betterdb.core.records import BY_REQUEST, Memory, Turn, Visibility
from betterdb.derive.decisions import decision_in, subject_of
from betterdb.store.database import Transaction
from betterdb.store.store import Store

_DECISIONS_READ = 1_000
_COPIED_CHARS = 80
"""Nobody types this much again, letter for letter, around a decision."""
_AGAINST = re.compile(r"(?i)\b(?:not|never|don'?t|avoid|stop|drop|no longer|without|instead of|rather than|over)\b")


def with_repeats_standing(
    store: Store, transaction: Transaction, decisions: Sequence[Memory], repeatable: Collection[str]
) -> list[Memory]:
    """Return one conversation's decisions, after looking for those in `repeatable` in the user's other conversations.

    Only the latest saying stands, so that the brief holds it once. Another conversation's is updated here.
    """
    if not repeatable:
        return list(decisions)
    first = decisions[0]
    others = [
        each
        for each in store.memories.newest(
            Visibility(project=first.project, owner=first.owner), ["decision"], _DECISIONS_READ
        )
        if each.turn
        and (each.owner, each.made_by) == (first.owner, first.made_by)
        and each.session_id != first.session_id
    ]
    meanings = {each.id: _meaning(each.text) for each in others}
    standing: set[str] = set()
    for memory in (each for each in decisions if each.id in repeatable):
        meaning = _meaning(memory.text)
        twins = [each for each in others if meanings[each.id] == meaning]
        if all(each.archived != BY_REQUEST for each in twins) and any(
            _is_said_anew(store, memory, each) for each in twins
        ):
            standing.add(max((memory, *twins), key=lambda each: each.created_at_ms).id)
    elsewhere = store.memories.get(sorted(standing & meanings.keys()), transaction).values()
    store.memories.update_state(transaction, [replace(each, is_suggested=False) for each in elsewhere])
    return [replace(each, is_suggested=False) if each.id in standing else each for each in decisions]


def _meaning(text: str) -> list[frozenset[str]]:
    """Return what is chosen, and then what is rejected, so that a change of mind is no repeat."""
    return [frozenset(subject_of(part)) for part in _AGAINST.split(text)]


def _is_said_anew(store: Store, one: Memory, other: Memory) -> bool:
    """Say whether both were firmly said, and neither is a copy of the other, as in a fork or a prompt sent again."""
    turns = store.turns.get([one.turn, other.turn])
    ours, theirs = turns.get(one.turn), turns.get(other.turn)
    decision = decision_in(theirs.text) if theirs and theirs.is_users_standing_word else None
    if not (ours and theirs and decision and (decision.stands_if_repeated or decision.is_standing)):
        return False
    if ours.text != theirs.text:
        return True
    before = _said_before(store, ours)
    copied = ours.text + before if before == _said_before(store, theirs) else ours.text
    return ours.source_time_ms != theirs.source_time_ms and len(copied) - len(one.text) < _COPIED_CHARS


def _said_before(store: Store, turn: Turn) -> str:
    earlier = store.turns.between(turn.conversation, 0, turn.position)
    return "".join(each.text for each in earlier if each.role in ("user", "assistant") and each.order < turn.order)
