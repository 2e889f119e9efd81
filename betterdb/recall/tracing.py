"""Finds the conversations that match the clues. Files and times only choose which exchanges are read."""

import itertools
from collections.abc import Sequence

from betterdb.core import annotations, limits
from betterdb.core.operations.why import Clues, Trace
from betterdb.core.records import Filters, Memory, Turn, Visibility
from betterdb.recall.cards import cards_of, shown_cards
from betterdb.recall.evidence import Evidence, latest_ms
from betterdb.recall.reasons import candidates_for
from betterdb.store.keyword_reader import KeywordReader, Located
from betterdb.store.keyword_schema import commit_mark
from betterdb.store.store import Store

MOST_CONVERSATIONS = 10
_PASSAGES = 300
_PASSAGES_AT_THE_TIME = 4
_EXCHANGES_OF_A_CARD = 4
_EXCHANGES = 80
_MISSES_AFTER_A_MATCH = 5
"""Once the lines are found, this many exchanges in a row that add nothing end the search."""
_READ_AHEAD = (0, 32, 128, 2 * limits.EXCHANGE_TURNS + 1)


def trace(store: Store, reader: KeywordReader, visibility: Visibility, clues: Clues) -> list[Trace]:
    """Return the matching conversations of the reader's own, the best first."""
    search = _Search(store, reader, visibility, clues)
    search.read_named()
    search.read_edits()
    judged = [(verdict, each) for each in search.found.values() if (verdict := each.verdict())]
    if any(each.wrote_the_line for _, each in judged):  # in a squash, the others wrote something else
        judged = [(verdict, each) for verdict, each in judged if not each.has_only_other_lines]
    best = sorted(judged, key=lambda pair: pair[0].rank, reverse=True)[:MOST_CONVERSATIONS]
    cards = shown_cards(store, [each.card for _, each in best])
    return [
        Trace(
            card=card,
            confidence=verdict.confidence,
            evidence=verdict.evidence,
            rank=verdict.rank,
            candidates=candidates_for(store, clues, each.anchors()),
        )
        for card, (verdict, each) in zip(cards, best, strict=True)
    ]


class _Search:
    def __init__(self, store: Store, reader: KeywordReader, visibility: Visibility, clues: Clues) -> None:
        self._store, self._reader, self._clues = store, reader, clues
        self._own = [f"owner:{visibility.owner}:{visibility.project or ''}"]
        self._before_commit = Filters(kinds=("passage",), until_ms=latest_ms(clues))
        self._lines = frozenset(clues.lines)
        self._read: set[tuple[str, int]] = set()
        self._evidence: dict[str, Evidence | None] = {}
        self.found: dict[str, Evidence] = {}
        """By the id of the card, which a subagent shares with its parent."""

    def read_named(self) -> None:
        """Read the conversations whose card or words name the commit, the issue or the pull request."""
        clues = self._clues
        references = [f"reference:{digest}" for digest in clues.references]
        subjects = [f"subject:{digest}" for digest in clues.subjects]
        for marks in (list(map(commit_mark, clues.hashes)), subjects, references):
            for card in self._locate([marks], Filters(kinds=("summary",)), MOST_CONVERSATIONS):
                self._read_conversation(card.conversation)
        passages = Filters(kinds=("passage",))
        naming = self._locate([references], passages, _PASSAGES)
        if clues.hashes and clues.sort != "reference":
            naming += self._reader.locate([self._own], passages, MOST_CONVERSATIONS, word=clues.hashes[0][:7])
        for group in _by_conversation(naming)[: 2 * MOST_CONVERSATIONS]:
            for place in (group[-1], group[0]):
                self._read_exchange(place)

    def read_edits(self) -> None:
        """Read the exchanges at the time of the commit, and those that changed its files, the closest first."""
        clues = self._clues
        if clues.sort == "reference":
            return
        authored = self._before_commit.until(clues.authored_at_ms)
        for place in self._locate([], authored, _PASSAGES_AT_THE_TIME) if clues.sort != "file" else ():
            self._read_exchange(place)
        for paths in (clues.paths, clues.other_paths) if clues.lines or clues.sort == "file" else ():
            files = [[f"file:{path}" for path in paths]]
            # A rebase keeps the author's time. An amend or a squash takes in what was written up to the committer's.
            lists = [self._locate(files, each, _PASSAGES) for each in (authored, self._before_commit)]
            self._read_until_found([place for pair in itertools.zip_longest(*lists) for place in pair if place])
            if any(each.wrote_the_line for each in self.found.values()):
                return

    def _read_until_found(self, places: Sequence[Located]) -> None:
        misses = 0
        exchanges = {(place.conversation, place.exchange): place for place in places}
        for place in itertools.islice(exchanges.values(), _EXCHANGES):
            misses = 0 if self._may_hold_lines(place) and self._read_exchange(place) else misses + 1
            explaining = sum(each.explains_the_target for each in self.found.values())
            if explaining >= MOST_CONVERSATIONS or (explaining and misses >= _MISSES_AFTER_A_MATCH):
                return

    def _may_hold_lines(self, place: Located) -> bool:
        """Look at an exchange's annotations alone, which costs far less than reading it."""
        if self._clues.sort == "file":
            return True
        turns = self._store.turns.annotations(place.conversation, place.exchange, place.exchange + _READ_AHEAD[-1])
        written = (turn.text for turn in turns if turn.tool == annotations.LINES and turn.exchange == place.exchange)
        return any(not self._lines.isdisjoint(text.split()) for text in written)

    def _read_conversation(self, conversation: str) -> None:
        """Read where a conversation changed the files, and what it did last before the commit."""
        clues, itself = self._clues, [f"conversation:{int(conversation, 16)}"]
        self._evidence_of(conversation)
        files = [f"file:{path}" for path in clues.paths or clues.other_paths]
        places = self._locate([itself], self._before_commit.until(clues.authored_at_ms), 1) if files else []
        places += self._locate([itself, files], self._before_commit, _PASSAGES)
        places = places or self._locate([itself], Filters(kinds=("passage",)), _PASSAGES)[::-1][:1]
        for place in list({place.exchange: place for place in places}.values())[:_EXCHANGES_OF_A_CARD]:
            self._read_exchange(place)

    def _read_exchange(self, place: Located) -> bool:
        """Weigh an exchange, unless that is done. Return whether it holds any of the lines."""
        if (place.conversation, place.exchange) in self._read:
            return False
        self._read.add((place.conversation, place.exchange))
        evidence = self._evidence_of(place.conversation)
        return evidence is not None and evidence.add(self._turns(place))

    def _turns(self, place: Located) -> list[Turn]:
        turns: list[Turn] = []
        for start, end in itertools.pairwise(_READ_AHEAD):
            first, last = place.exchange + start, place.exchange + end - 1
            turns += self._store.turns.between(place.conversation, first, last, annotations=True)
            if turns and turns[-1].exchange > place.exchange:
                break
        return [turn for turn in turns if turn.exchange == place.exchange]

    def _evidence_of(self, conversation: str) -> Evidence | None:
        if conversation not in self._evidence:
            card = self._card_of(conversation)
            evidence = self.found.setdefault(card.id, Evidence(self._clues, card)) if card else None
            self._evidence[conversation] = evidence
        return self._evidence[conversation]

    def _card_of(self, conversation: str) -> Memory | None:
        """Return a conversation's card, or for a subagent its parent's."""
        cards = cards_of(self._store, [conversation])
        if not cards and (subagent := self._store.catalog.conversation(conversation)) and subagent.is_subagent:
            parents = self._locate([[f"session:{subagent.session_id}"]], Filters(), 1)
            cards = cards_of(self._store, [parent.conversation for parent in parents])
        return cards[0] if cards else None

    def _locate(self, marks: Sequence[Sequence[str]], filters: Filters, most: int) -> list[Located]:
        return self._reader.locate([self._own, *marks], filters, most) if all(marks) else []


def _by_conversation(places: Sequence[Located]) -> list[list[Located]]:
    groups: dict[str, list[Located]] = {}
    for place in places:
        groups.setdefault(place.conversation, []).append(place)
    return list(groups.values())
