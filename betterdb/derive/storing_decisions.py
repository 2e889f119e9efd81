"""The find-decisions lane: keeps a conversation's decisions in step with its turns."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import BY_REQUEST, ERASED, Memory, Turn
from betterdb.derive.decisions import Decision, decision_in
from betterdb.derive.from_turns import MOST_FILES, is_users_choice, memory_from_turn, replace_derived, stored_derived
from betterdb.derive.repeated_decisions import with_repeats_standing
from betterdb.store.backlog import Claim
from betterdb.store.bookmarks import Bookmark
from betterdb.store.catalog import Conversation
from betterdb.store.claims import work_on_each
from betterdb.store.database import Transaction
from betterdb.store.store import Store

DECISIONS = "guard/decisions/1"

_REPLY = "reply"


def decisions_next(store: Store) -> bool:
    """Bring a few conversations' decisions up to date. Return False if none is due."""
    return work_on_each(store, store.backlogs["find-decisions"], partial(_update, store))


def _update(store: Store, claim: Claim, transaction: Transaction) -> None:
    store.backlogs["find-decisions"].finish(transaction, claim)
    conversation = store.catalog.conversation(claim.ids[0], transaction)
    if conversation is None or not conversation.project:
        return
    bookmark = store.bookmarks.get(conversation.pk, "decisions")
    read = list(store.turns.since(conversation.pk, bookmark.position if bookmark else 0))
    ids = (id for turn in read if turn.role == "user" for id in _ids_of(turn))
    stored = stored_derived(store, transaction, conversation.pk, ids if bookmark else None)
    exchanges = [list(group) for _, group in itertools.groupby(read, lambda turn: turn.exchange)]
    reading = _Reading(store, bookmark, stored)
    found = [each for exchange in exchanges[:-1] for each in reading.decisions_in(exchange)]
    if exchanges:
        moved = Bookmark(exchanges[-1][0].position, reading.notes())
        store.bookmarks.save(transaction, conversation.pk, "decisions", moved, bookmark)
        found += reading.decisions_in(exchanges[-1])
    decisions: list[Memory] = []
    repeatable: set[str] = set()
    for id, turn, decision, exchange in found:
        memory = _memory(store, conversation, id, turn, decision, exchange)
        old = stored.get(memory.id)
        # One that is stored with its turn and is no suggestion was confirmed or repeated. 0.1.0 stored no turn.
        if old and not old.is_suggested and (old.turn or old.pinned or old.author):
            memory = replace(memory, is_suggested=False)
        elif decision.stands_if_repeated and not (old and old.turn):
            repeatable.add(memory.id)
        decisions.append(memory)
    decisions = with_repeats_standing(store, transaction, decisions, repeatable)
    replace_derived(store, transaction, DECISIONS, stored, decisions)


class _Reading:
    """Goes through exchanges in order. Its notes are the digests of what was decided, and the last reply's id."""

    def __init__(self, store: Store, bookmark: Bookmark | None, stored: dict[str, Memory]) -> None:
        notes = bookmark.notes if bookmark else {}
        self._stored = stored
        self._said = notes.keys() - {_REPLY}
        self._reply = next(iter(store.turns.get([notes[_REPLY].decode()]).values()), None) if _REPLY in notes else None

    def notes(self) -> dict[str, bytes]:
        return dict.fromkeys(self._said, b"") | ({_REPLY: self._reply.id.encode()} if self._reply else {})

    def decisions_in(self, exchange: Sequence[Turn]) -> Iterator[tuple[str, Turn, Decision, Sequence[Turn]]]:
        """Yield each new decision with its id, turn and exchange. What the user acted on stays while its turn does."""
        exchange = [turn for turn in exchange if not turn.is_taken_back]
        for turn in exchange:
            if turn.role == "assistant":
                self._reply = turn
            elif turn.is_users_standing_word:
                (id, everywhere_id), reply = _ids_of(turn), self._reply.text if self._reply else ""
                decision, old = decision_in(turn.text, reply), self._stored.get(id)
                is_kept = old is not None and is_users_choice(old) and ERASED not in turn.text + reply
                if old and is_kept and (decision is None or _keeps_its_words(old, decision)):
                    decision = Decision(old.text)
                if decision and (is_kept or derive_id(decision.text) not in self._said):
                    self._said.add(derive_id(decision.text))
                    yield id, turn, decision, exchange
                if decision and decision.for_all_projects:
                    yield everywhere_id, turn, Decision(decision.for_all_projects, is_standing=True), exchange
                self._reply = None


def _ids_of(prompt: Turn) -> tuple[str, str]:
    """Return the ids of a prompt's decision, and of its decision for all projects."""
    id = derive_id(prompt.id, "decision")
    return id, derive_id(id, "all projects")


def _keeps_its_words(old: Memory, decision: Decision) -> bool:
    """Say whether the user pinned, shared or dismissed it in other words than are found now."""
    return old.text != decision.text and bool(old.pinned or old.author or old.archived == BY_REQUEST)


def _memory(
    store: Store, conversation: Conversation, id: str, turn: Turn, decision: Decision, exchange: Sequence[Turn]
) -> Memory:
    changed = (path for each in exchange if each.changes_files for path in each.files)
    return memory_from_turn(
        store,
        conversation,
        turn,
        id=id,
        kind="decision",
        text=decision.text,
        files=tuple(dict.fromkeys(changed))[:MOST_FILES],
        tags=("decision",),
        made_by=DECISIONS,
        turn=turn.id,
        is_suggested=not decision.is_standing,
    )
