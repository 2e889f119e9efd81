"""The facts and other notes that a prompt calls for: by the action that it asks for, or by its subject."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from betterdb.core.kinds import NOTE_KINDS
from betterdb.core.operations.hooks import ContextItem
from betterdb.core.records import Filters, Memory, Visibility
from betterdb.recall.fact_items import fact_item
from betterdb.recall.facts import current_facts
from betterdb.recall.injectable import may_inject
from betterdb.recall.ranking import Ranked
from betterdb.recall.search import Query, Searcher
from betterdb.store.store import Store
from betterdb.text.actions import Action, actions_asked_for
from betterdb.text.fact_wording import plain_form, subject_terms
from betterdb.text.prompt_cues import CHATTER_TERMS
from betterdb.text.terms import terms

_PER_PROMPT = 3
_CANDIDATES = 20
_QUERY_CHARS = 2_000
_EMBED_TIMEOUT_S = 0.2
_ADDRESS = re.compile(r"\bhttps?://\S+")
_COMMAND_OR_FOLDERS = re.compile(r"\A`.*?` failed:|(?<!\S)\S*/")
"""A file's own name stays, as it is all that tells one "no such file" from another."""
_QUESTION = re.compile(r"(?i)\W*(?:what|which|where|when|why|who|how|(?:do|did|should|are|were) (?:we|i))\b")
"""A mere suggestion comes for a question on its subject, or for a prompt that says much the same. Most are passing."""
_FEW_MENTIONS = 5
"""If more facts name an action, it is a subject of the project, and a mere mention says nothing."""
_SHARED_TERMS = 0.5
"""Of the shorter of a prompt and a derived note. A long prompt shares a few words with many notes by chance."""
_ERROR_QUOTED = 0.6
_ECHOED = 0.7


def begin_facts_for_prompt(
    searcher: Searcher, store: Store, prompt: str, visibility: Visibility, session_id: str
) -> Callable[[], list[ContextItem]]:
    """Set the embedder to work on the prompt, and return the function that gives the facts."""
    text = _ADDRESS.sub("", prompt[:_QUERY_CHARS])
    query = Query(text, visibility, _CANDIDATES, Filters(kinds=NOTE_KINDS), timeout_s=_EMBED_TIMEOUT_S)
    is_small_talk = (said := terms(text)) and CHATTER_TERMS.issuperset(said)  # nothing is relevant to that
    finish = None if is_small_talk else searcher.begin(query)

    def facts() -> list[ContextItem]:
        matching = _matching(store, text, finish().ranked if finish else [], session_id)
        return _facts(store, prompt, matching, visibility, session_id)

    return facts


def _facts(
    store: Store, prompt: str, matching: Iterator[tuple[Memory, float]], visibility: Visibility, session_id: str
) -> list[ContextItem]:
    actions = actions_asked_for(prompt)
    items = action_items(store, current_facts(store, visibility), actions, visibility, session_id) if actions else []
    given = {plain_form(item.statement) for item in items}
    for note, score in itertools.islice(matching, _PER_PROMPT):
        if plain_form(note.text) not in given:
            given.add(plain_form(note.text))
            items.append(fact_item(store, visibility, note, f"matches the prompt, score {score:.2f}"))
    return items


def action_items(
    store: Store, facts: Sequence[Memory], actions: Sequence[Action], visibility: Visibility, session_id: str
) -> list[ContextItem]:
    """Return items for the best few of these facts on how to do each action."""
    standing = [each for each in facts if not each.awaits_confirmation and _is_from_elsewhere(each, session_id)]
    chosen: dict[str, Memory] = {}
    for action in actions:
        naming = [each for each in standing if action.mention.search(each.text)]
        about = [each for each in naming if action.instruction.search(each.text)]
        if len(naming) <= _FEW_MENTIONS:
            about += [each for each in naming if not each.made_by and each not in about]
        allowed = (each for each in about if may_inject(store.memories, each))
        chosen |= {each.id: each for each in itertools.islice(allowed, _PER_PROMPT)}
    return [fact_item(store, visibility, each, "about the action that the prompt asks for") for each in chosen.values()]


def _matching(store: Store, text: str, ranked: Sequence[Ranked], session_id: str) -> Iterator[tuple[Memory, float]]:
    asked, is_question = subject_terms(text), _QUESTION.match(text) is not None
    has_mistake = False  # one failure is often captured several times, as it is fixed file by file
    for each in ranked:
        note = each.memory
        is_captured_mistake = note.kind == "mistake" and bool(note.made_by) and not note.pinned
        if (is_captured_mistake and has_mistake) or (note.awaits_confirmation and _is_echoed(note, text)):
            continue
        is_close = each.relevant and (
            not note.made_by or bool(note.pinned) or _is_about(note, asked, is_question=is_question)
        )
        if is_close and _is_from_elsewhere(note, session_id) and may_inject(store.memories, note):
            has_mistake |= is_captured_mistake
            yield note, each.score


def _is_echoed(note: Memory, prompt: str) -> bool:
    """Say whether the prompt says it again, word for word or nearly."""
    pairs = set(itertools.pairwise(note.text.casefold().split()))
    return len(pairs.intersection(itertools.pairwise(prompt.casefold().split()))) > _ECHOED * len(pairs)


def _is_from_elsewhere(note: Memory, session_id: str) -> bool:
    """Say whether the conversation in hand may lack a note. What it saved counts, as it may be compacted since."""
    return not note.made_by or not note.session_id or note.session_id != session_id


def _is_about(note: Memory, asked: set[str], *, is_question: bool) -> bool:
    if note.kind == "mistake":
        return _names_its_error(note, asked)
    said = subject_terms(note.text)
    if note.awaits_confirmation and not is_question:
        return len(asked & said) > max(1, _SHARED_TERMS * len(asked), _SHARED_TERMS * len(said))
    return len(asked & said) >= max(1, _SHARED_TERMS * min(len(asked), len(said)))


def _names_its_error(mistake: Memory, asked: set[str]) -> bool:
    """Say whether a prompt repeats a line of the error. The same command or file fails for many reasons."""
    error = _COMMAND_OR_FOLDERS.sub("", mistake.text.partition("\nFix:")[0])
    lines = map(subject_terms, error.splitlines())
    return any(len(asked & said) >= max(2, _ERROR_QUOTED * len(said)) for said in lines)
