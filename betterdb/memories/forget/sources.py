"""Ties derived memories to the sentences that they came from. It goes by their words, whatever derived them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from betterdb.core.records import ERASED, Memory, Span, Turn
from betterdb.store.store import Store
from betterdb.text.terms import terms

_SENTENCE = re.compile(rf"[^\s{ERASED}][^\n{ERASED}]*?(?:[.!?](?=\s)|[。！？]|(?=[\n{ERASED}])|\Z)")
_TASK_NUMBER = re.compile(r"^#\d+ ?")
_COMPARED_CHARS = 120
"""A memory may hold only the start of a long sentence."""
_TELLING_CHARS = 12
_TELLING_TERMS = 3


@dataclass(frozen=True)
class _Sentence:
    text: str
    span: Span
    is_command: bool = False

    @cached_property
    def plain(self) -> str:
        return " ".join(re.findall(r"\w+", _TASK_NUMBER.sub("", self.text).casefold()))

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.text))


def source_spans(store: Store, conversation: str, memory: Memory) -> list[Span]:
    """Return the sentences that say what a memory says. For one in a model's own words, that is the closest."""
    sentences = list(_sentences(store.turns.all(conversation)))
    quoted = _quoted_spans(store, memory)
    near = [each for each in sentences if overlaps(each.span, quoted)]
    # Another run of the same command is another event.
    found = _stating(memory, [*(each for each in sentences if not each.is_command), *near])
    wanted = set(terms(memory.text))
    if near and not _stating(memory, near):
        closest = max(near, key=lambda each: len(each.terms & wanted))
        if len(closest.terms & wanted) >= min(2, len(wanted)) > 0:
            found.append(closest)
    return list(dict.fromkeys(each.span for each in found))


def resting_on(store: Store, conversation: str, spans: Sequence[Span], derived: Sequence[Memory]) -> list[Memory]:
    """Return those of a conversation's derived memories that rest on these spans. A summary rests on every turn."""
    if not spans or all(memory.kind == "summary" for memory in derived):
        return list(derived) if spans else []
    erasing = by_turn(spans)
    stored = store.turns.all(conversation, annotations=True)
    turns = [turn for turn in stored if turn.role != "annotation" or turn.id in erasing]
    erased: list[_Sentence] = []
    kept: list[_Sentence] = []
    for sentence in _sentences(turns):
        (erased if overlaps(sentence.span, erasing.get(sentence.span.turn, ())) else kept).append(sentence)
    still_said = {each.plain for each in kept}
    lost = [each for each in erased if each.plain not in still_said]
    lost_terms = _terms(erased, (each for each in turns if each.id in erasing))
    lost_terms -= _terms(kept, (each for each in turns if each.id not in erasing))

    def rests(memory: Memory) -> bool:
        if memory.kind == "summary" or lost_terms.intersection(terms(memory.text)) or _stating(memory, lost):
            return True
        if not (quoted := _quoted_spans(store, memory)):
            return not _stating(memory, kept)  # with no known source, it may rest on any turn
        is_touched = any(overlaps(span, erasing.get(span.turn, ())) for span in quoted)
        return is_touched and not _stating(memory, [each for each in kept if overlaps(each.span, quoted)])

    return list(filter(rests, derived))


def by_turn(spans: Iterable[Span]) -> dict[str, list[Span]]:
    grouped: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans:
        grouped[span.turn].append(span)
    return dict(grouped)


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    same_turn = (other for other in others if other.turn == span.turn)
    return any(span == other or (span.start < other.end and other.start < span.end) for other in same_turn)


def _stating(memory: Memory, sentences: Iterable[_Sentence]) -> list[_Sentence]:
    """Return the sentences that the memory quotes, and those that repeat one of its own."""
    nowhere = Span("", 0, 0)
    whole = _Sentence(memory.text, nowhere)
    parts = (_Sentence(text, nowhere) for text in _SENTENCE.findall(memory.text))
    telling = [part for part in parts if len(part.plain) >= _TELLING_CHARS or part.plain == whole.plain]

    def states(sentence: _Sentence) -> bool:
        if len(sentence.plain) >= _TELLING_CHARS and f" {sentence.plain[:_COMPARED_CHARS]}" in f" {whole.plain}":
            return True
        return any(
            f" {part.plain} " in f" {sentence.plain} "
            or (len(part.terms) >= _TELLING_TERMS and part.terms <= sentence.terms)
            for part in telling
        )

    return [sentence for sentence in sentences if sentence.plain and states(sentence)]


def _sentences(turns: Iterable[Turn]) -> Iterator[_Sentence]:
    for turn in turns:
        if turn.role != "action":
            yield from (_Sentence(each[0], Span(turn.id, *each.span())) for each in _SENTENCE.finditer(turn.text))
        elif ERASED not in turn.text:
            yield _Sentence(turn.text, Span(turn.id, 0, len(turn.text)), is_command=True)


def _terms(sentences: Iterable[_Sentence], turns: Iterable[Turn]) -> set[str]:
    """Return the terms of the sentences, and of the turns' file names."""
    in_files = {term for turn in turns for path in turn.files for term in terms(path)}
    return in_files.union(*(each.terms for each in sentences))


def _quoted_spans(store: Store, memory: Memory) -> list[Span]:
    return [span for passage in store.memories.get(memory.passages).values() for span in passage.spans]
