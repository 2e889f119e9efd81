"""Takes erased words out of stored passages. They are not cut again, which would shift their neighbours' ids."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from betterdb.core.erased import is_erased
from betterdb.core.records import ERASED, Memory, Span, Turn
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.passages import cut, quote


def trimmed_passages(
    store: Store, conversation: str, erased: Sequence[Turn], transaction: Transaction | None = None
) -> Iterator[tuple[Memory, Memory | None]]:
    """Yield each passage around these newly erased turns, with what is left of it, if anything."""
    first, last = min(turn.exchange for turn in erased), max(turn.exchange for turn in erased)
    turns = {turn.id: turn for turn in (*store.turns.around(conversation, first, last), *erased)}
    ordered = sorted(turns.values(), key=lambda turn: turn.order)
    before: list[Turn] = []
    for number, group in itertools.groupby(ordered, key=lambda turn: turn.exchange):
        exchange = list(group)
        if number >= first:
            # A passage's context quotes the turns before it.
            fresh = cut(exchange, before)
            contexts = {(each.pieces[0].turn.id, each.pieces[0].start): each.context for each in fresh}
            files = {path for turn in exchange for path in turn.files}
            ids = store.memories.passage_ids(conversation, number, number)
            for passage in store.memories.get(ids, transaction).values():
                yield passage, _trimmed(passage, turns, contexts, files)
        before = exchange


def _trimmed(
    passage: Memory, turns: Mapping[str, Turn], contexts: Mapping[tuple[str, int], str], files: set[str]
) -> Memory | None:
    spans = tuple(span for span in passage.spans if span.turn in turns and _is_left(turns[span.turn], span))
    if not spans:
        return None
    left = replace(
        passage,
        text="\n".join(quote(turns[span.turn], span.start, span.end) for span in spans),
        context=contexts.get((spans[0].turn, spans[0].start), "") if passage.scope == "personal" else "",
        files=tuple(path for path in passage.files if path in files),
        spans=spans,
        roles=tuple(dict.fromkeys(turns[span.turn].role for span in spans)),
    )
    is_same = (left.text, left.files) == (passage.text, passage.files)
    return left if is_same else replace(left, entities=(), stale=(), renamed=())


def _is_left(turn: Turn, span: Span) -> bool:
    return not turn.text or (not is_erased(turn) and bool(turn.text[span.start : span.end].replace(ERASED, "").strip()))
