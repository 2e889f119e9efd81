"""Picks the sentences to quote for a match, and tells which of them give a reason.

The store gathers candidates by their place. The machine that has the code then chooses among them by their words.
"""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from betterdb.core.operations.why import Candidate, Clues, Quotation
from betterdb.core.records import Turn
from betterdb.core.times import to_iso
from betterdb.recall.evidence import Anchor, names_target
from betterdb.store.store import Store
from betterdb.text.sentences import sentences_in
from betterdb.text.terms import terms

_QUOTED = 3
_CANDIDATES = 20
_EXCHANGES = 2
_TURNS_READ = 8
_LOOK_BACK = 24
_SHORT_TURN_CHARS = 500
_SHORT_PROMPT_WORDS = 12
_SENTENCE_CHARS = range(20, 500)
_ABOUT_IT = 2
"""How many terms a sentence must share with the target. One that stands next to it is given as many."""
_CLEARLY_ABOUT_IT = 4
_GIVES_A_REASON = re.compile(
    r"\b(?:because|so that|in order to|otherwise|due to|caused by|root cause|that way|(?:that|this|which) is why"
    r"|that's why|the reason (?:is|was|for|we|it)"
    r"|(?:the|real) (?:problem|issue|bug|cause) (?:here )?(?:is|was)(?: that|:)"
    r"|to (?:avoid|prevent|ensure|guarantee|protect)|(?:this|which) (?:avoids|prevents|ensures|causes|caused)"
    r"|so (?:we|it|they|the|a|an|no|users?)\b[^.,;]{0,60}?\b(?:can|cannot|never|no longer|\w+n't|not|stays?))\b"
    r"|(?:^|[,;(—] ?)since (?!then|\d|last|yesterday)|, so (?:I|we) (?!will|need|should)",
    re.IGNORECASE,
)
_GIVES_A_CONSEQUENCE = re.compile(r", so (?!I\b|let|now\b|far\b)")
"""Such a sentence often only reports an effect. It is a reason if it is clearly about the target."""
_NARRATES = re.compile(
    r"(?:now,? |first,? )?(?:let me|let's|I'll) (?:know|check|look|read|run|see|verify|re-?run)", re.IGNORECASE
)


def candidates_for(store: Store, clues: Clues, anchors: Sequence[Anchor]) -> list[Candidate]:
    """Return sentences from around the best anchors: those that may be a reason, and those that stand closest."""
    best: dict[tuple[str, int], Anchor] = {}
    for anchor in anchors:
        best.setdefault((anchor.turn.conversation, anchor.turn.exchange), anchor)
    found: dict[str, Candidate] = {}
    for at, anchor in enumerate(list(best.values())[:_EXCHANGES]):
        for turn, is_next_to_it in _turns_near(store, anchor):
            for candidate in _sentences(clues, turn, is_next_to_it=is_next_to_it and at == 0):
                found.setdefault(candidate.quotation.text, candidate)
            if len(found) >= _CANDIDATES:
                return list(found.values())[:_CANDIDATES]
    return list(found.values())


def choose_quotations(candidates: Sequence[Candidate], topic: str) -> list[Quotation]:
    """Return the reasons that are about the target, the closest first. With none, return what was said around it."""
    wanted = set(terms(topic))
    scored = []
    for candidate in candidates:
        quotation = candidate.quotation
        score = len(wanted.intersection(terms(quotation.text))) + (_ABOUT_IT if candidate.is_adjacent else 0)
        explains = score >= _CLEARLY_ABOUT_IT and _GIVES_A_CONSEQUENCE.search(quotation.text) is not None
        is_reason = score >= _ABOUT_IT and (quotation.is_reason or explains) and not quotation.text.endswith("?")
        scored.append((score, replace(quotation, is_reason=is_reason)))
    scored.sort(key=lambda pair: -pair[0])
    reasons = [quotation for _, quotation in scored if quotation.is_reason]
    about_it = [quotation for score, quotation in scored if score >= _ABOUT_IT]
    return reasons[:_QUOTED] or about_it[:2] or [quotation for _, quotation in scored[:1]]


def _turns_near(store: Store, anchor: Anchor) -> list[tuple[Turn, bool]]:
    """Return what was said around an anchor, the closest first, and whether each is next to it."""
    turn = anchor.turn
    said = [each for each in anchor.exchange if _is_quotable(each)]
    prompts = [each for each in said if each.role != "assistant"]
    before = [each for each in reversed(said) if each.role == "assistant" and each.order <= turn.order]
    after = [each for each in said if each.role == "assistant" and each.order > turn.order]
    changed = {file for each in anchor.exchange if each.changes_files for file in each.files}
    adjacent = [*before[:1], *prompts[:1], *(after[-1:] if len(changed) <= 1 else ())]
    earlier: list[Turn] = []
    if not prompts or len(prompts[0].text.split()) <= _SHORT_PROMPT_WORDS:  # "yes, do that"
        turns = store.turns.between(turn.conversation, turn.exchange - _LOOK_BACK, turn.exchange - 1)
        earlier = [each for each in reversed(turns) if _is_quotable(each) and each.exchange == turns[-1].exchange]
    ordered = dict.fromkeys((*adjacent, *after[-1:], *earlier[:1], *earlier[-1:], *before, *prompts, *after))
    return [(each, each in adjacent) for each in list(ordered)[:_TURNS_READ]]


def _is_quotable(turn: Turn) -> bool:
    return turn.role in ("user", "assistant", "delegator") and not turn.is_taken_back


def _sentences(clues: Clues, turn: Turn, *, is_next_to_it: bool) -> Iterator[Candidate]:
    """A long turn may be about many things, so its place says nothing of any one sentence."""
    is_adjacent = is_next_to_it and len(turn.text) <= _SHORT_TURN_CHARS
    for at, sentence in enumerate(sentences_in(turn.text)):
        text = sentence.text
        if len(text) not in _SENTENCE_CHARS or _NARRATES.match(text):
            continue
        is_reason = _GIVES_A_REASON.search(text) is not None
        names_it = names_target(clues, text)
        if is_reason or names_it or _GIVES_A_CONSEQUENCE.search(text) or is_adjacent or (at == 0 and is_next_to_it):
            role = "user" if turn.role == "user" and not turn.is_headless else "agent"
            quotation = Quotation(text=text, role=role, said_at=to_iso(turn.said_at_ms), is_reason=is_reason)
            yield Candidate(quotation=quotation, is_adjacent=is_adjacent or names_it)
