"""The link step: enters memories in the graph, and compares each statement with its neighbours by rules."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

from betterdb.core.kinds import FACT_KINDS
from betterdb.core.records import Memory, Relation
from betterdb.derive.links import Links
from betterdb.store.backlog import Claim
from betterdb.store.claims import work_once
from betterdb.store.database import Transaction
from betterdb.store.said import claim_node, said_node, stated_in
from betterdb.store.store import Store
from betterdb.text.entities import names_of
from betterdb.text.statements.claims import Statement, read_statement
from betterdb.text.statements.comparing import relate, restates
from betterdb.text.typed_sentences import subject_words

_AT_ONCE = 50
_HOLDERS_READ = 200
_NEIGHBOURS = 30
_PROMPT = re.compile(r"User: ([^\n]{1,240})(?:\nAssistant: |\Z)")
_SHORT_EXCHANGE_CHARS = 600


def link_next(store: Store) -> bool:
    """Link one batch. Return False if none is due."""

    def handle(claim: Claim) -> None:
        link(store, claim.ids, partial(store.backlogs["link"].finish, claim=claim))

    return work_once(store, store.backlogs["link"], handle, most=_AT_ONCE)


def link(store: Store, ids: Sequence[str], finish: Callable[[Transaction], None] = lambda _: None) -> None:
    """Enter memories in the graph, then compare them. So of two that arrive together, at least one sees the other.

    `finish` adds to the last transaction.
    """

    def enter(transaction: Transaction) -> list[str]:
        stating = [each.id for each in _enter(store, ids, transaction) if each.links or statement_of(each).claims]
        if not stating:
            finish(transaction)
        return stating

    if stating := store.transact(enter):
        for id in stating:
            store.transact(partial(_compare, store, id))
        store.transact(finish)


def statement_of(memory: Memory) -> Statement:
    """Read what a memory states. Of a conversation's own words, only a short prompt counts as a statement."""
    if memory.kind in FACT_KINDS:
        return read_statement(memory.text)
    may_stand = memory.spans and memory.spans[0].start == 0 and not (memory.is_headless or memory.is_taken_back)
    prompt = _PROMPT.match(memory.text) if may_stand else None
    return read_statement(prompt[1] if prompt else "")


def neighbours(store: Store, memory: Memory) -> list[str]:
    """Return the statements in the same partition that share its rarest words, the closest first."""
    statement = statement_of(memory)
    nodes = [(memory.partition, claim_node(word)) for word in sorted(statement.words | statement.reason)]
    closeness: defaultdict[str, float] = defaultdict(float)
    for holders in store.graph.holders(nodes, _HOLDERS_READ):
        for id in holders:
            closeness[id] += 1 / math.log(2 + len(holders))
    closeness.pop(memory.id, None)
    return sorted(closeness, key=closeness.__getitem__, reverse=True)[:_NEIGHBOURS]


def said_order(memory: Memory) -> tuple[int, int]:
    return memory.created_at_ms, memory.position


def link_pair(links: Links, earlier: Memory, relation: Relation, later: Memory) -> None:
    """Link two memories. A replaced fact's passage is replaced with it, unless it holds the change too."""
    links.join(earlier.id, relation, later.id)
    if relation == "updates" and earlier.kind in FACT_KINDS:
        for id in set(earlier.passages) - {later.id, *later.passages}:
            links.join(id, relation, later.id)


def _enter(store: Store, ids: Sequence[str], transaction: Transaction) -> list[Memory]:
    memories = list(store.memories.get(ids, transaction).values())
    store.graph.remove(transaction, ids)
    stated = stated_in(store.turns, memories)
    for memory in memories:
        claimed = statement_of(memory).words
        said = subject_words(" ".join(stated[memory.id])) - claimed
        store.graph.add(transaction, memory, (*names_of(memory), *map(claim_node, claimed), *map(said_node, said)))
    return memories


def _compare(store: Store, id: str, transaction: Transaction) -> None:
    links = Links(store, transaction)
    if memory := links.find(id):
        links.repair(memory)
        for other in links.get(neighbours(store, memory)):
            if not other.is_linked_to(id):
                _compare_two(links, *sorted((other, memory), key=said_order))
    links.save()


def _compare_two(links: Links, earlier: Memory, later: Memory) -> None:
    if earlier.id in later.passages or later.id in earlier.passages:
        return
    old, new = statement_of(earlier), statement_of(later)
    if restates(old, new):
        # What replaced one of them replaces the other too, if it was said after it.
        for one, twin in ((earlier, later), (later, earlier)):
            for successor in links.get(one.replaced_by):
                if said_order(twin) < said_order(successor) and _is_brief(twin):
                    link_pair(links, twin, "updates", successor)
        return
    relation = relate(old, new)
    if said_order(earlier) == said_order(later):
        # Said in the same moment: only the wording can tell which came first.
        if (relation == "updates") == ((reverse := relate(new, old)) == "updates"):
            relation = "contradicts" if relation == "updates" else relation
        elif reverse == "updates":
            earlier, later, relation = later, earlier, reverse
    is_talk = bool(earlier.spans or later.spans)
    # Prompts are mostly orders for the moment, so between them only an outright change of mind counts.
    if relation and (not is_talk or (relation == "updates" and _is_brief(earlier))):
        link_pair(links, earlier, relation, later)


def _is_brief(memory: Memory) -> bool:
    """Say whether it is short enough to be replaced whole. A long reply holds much that outlasts its prompt."""
    return not memory.spans or len(memory.text) <= _SHORT_EXCHANGE_CHARS
