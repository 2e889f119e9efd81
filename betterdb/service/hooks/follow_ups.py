"""Tells what became of an injection, from the conversation that received it."""

import re
from functools import cache, partial

from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import ById
from betterdb.core.records import LOCAL_OWNER, Memory, Turn
from betterdb.core.times import MINUTE_MS
from betterdb.service.context import Context
from betterdb.service.hooks.not_useful import ANY_PROMPT, UNPROMPTED
from betterdb.service.hooks.receipts import Receipt
from betterdb.service.saving import session_of
from betterdb.store.session_lookup import find_session
from betterdb.store.store import Store

_TURNS_READ = 2_000
_ID = re.compile(r"[0-9a-f-]{4,36}|ses_[0-9A-Za-z]{4,26}")


def note_opened(context: Context, request: ById) -> None:
    """Record that an agent asked for a memory or a conversation. Our own calls are in no stored turn."""
    session = request.caller and session_of(context, request.caller)
    if session and _ID.fullmatch(request.id):
        session.opened = session.opened | {request.id}
        context.sessions.save(session)


class FollowUps:
    """Reads each receiving conversation once."""

    def __init__(self, context: Context) -> None:
        self._opened = {session.id: session.opened for session in context.sessions.since(0)}
        self._turns = cache(partial(_last_turns, context.store))

    def was_followed_up(self, receipt: Receipt, memory: Memory | None) -> bool | None:
        """Say whether the agent opened that conversation, or edited its files afterwards. None if it is none."""
        if memory is None or memory.kind not in ("summary", "passage"):
            return None
        if any(id == memory.id or memory.session_id.startswith(id) for id in self._opened.get(receipt.session_id, ())):
            return True
        edits = (turn for turn in self._turns(receipt.session_id) if turn.changes_files)
        return any(turn.said_at_ms >= receipt.at_ms and set(turn.files) & set(memory.files) for turn in edits)

    def place_of(self, receipt: Receipt, id: str) -> str:
        """Return where an item came, as `NotUseful` keeps it."""
        if receipt.delivery.reasons[id].startswith("brief") or receipt.moment != "prompt":
            return UNPROMPTED
        prompt = self._prompt_of(receipt)
        return prompt.id if prompt else ANY_PROMPT

    def _prompt_of(self, receipt: Receipt) -> Turn | None:
        """Return the stored prompt that a receipt answered: the nearest in time."""

        def distance_ms(turn: Turn) -> int:
            return abs(turn.said_at_ms - receipt.at_ms)

        prompts = (turn for turn in self._turns(receipt.session_id) if turn.role == "user")
        return min((turn for turn in prompts if distance_ms(turn) < MINUTE_MS), key=distance_ms, default=None)


def _last_turns(store: Store, session_id: str) -> list[Turn]:
    try:
        conversations = find_session(store, session_id, LOCAL_OWNER)
    except BetterDBError:  # not stored yet, forgotten, or on a team's server
        return []
    return [turn for each in conversations for turn in store.turns.last(each.pk, _TURNS_READ)]
