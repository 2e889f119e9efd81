"""Finds again the sentences that were injected. A receipt keeps only their keys, so that a forget leaves no text."""

from collections.abc import Collection, Iterator

from betterdb.core.records import Memory
from betterdb.recall.recent_work import given_key, shown_outcome
from betterdb.store.store import Store
from betterdb.text.conclusions import conclusions_in
from betterdb.text.sentences import as_sentence, sentences_in


def quoted_from(store: Store, source: Memory, keys: Collection[str]) -> dict[str, str]:
    """Return the sentences of a passage or document, or a card's outcome, that have one of these keys. By key."""
    if source.card:
        return {key: outcome for outcome in [shown_outcome(source)] if outcome and (key := given_key(outcome)) in keys}
    turns = store.turns.get([span.turn for span in source.spans])
    texts = [turns[span.turn].text[span.start : span.end] for span in source.spans if span.turn in turns]
    wordings = (wording for text in texts or [source.text] for wording in _wordings(text))
    return {key: wording for wording in wordings if (key := given_key(wording)) in keys}


def _wordings(text: str) -> Iterator[str]:
    """Yield each sentence in the forms that `quoting` gives it."""
    for sentence in sentences_in(text):
        whole = f"{sentence.text} {sentence.list_start}".strip()
        for wording in (as_sentence(whole), *(each.text for each in conclusions_in(whole, "", ""))):
            yield from (wording, f"User: {wording}")
