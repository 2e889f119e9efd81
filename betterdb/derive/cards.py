"""Writes a conversation's card, which is its summary memory, together with its items."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from betterdb.core.cards import Card, Material
from betterdb.core.ids import derive_id
from betterdb.core.notes import Notes
from betterdb.core.records import Memory
from betterdb.derive.finishing import close_finished_threads, with_finished_closed
from betterdb.derive.items import (
    EXTRACTOR,
    MODEL,
    item_id,
    noted_threads,
    quoted_threads,
    replace_summary,
    standing_facts,
    summary_parts,
)
from betterdb.derive.material import MOST_LISTED, listed, read_draft
from betterdb.derive.wording import next_of, threads_of, wording_of
from betterdb.ingest.origins import CLIENT as QUEUE_CLIENT
from betterdb.ingest.storing import QUIET_MS, derive_memory
from betterdb.recall.cards import card_id
from betterdb.store.catalog import Conversation
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.conclusions import commit_as_sentence

_FILES_SHOWN = 20
_SYMBOLS_SHOWN = 12
_SUBJECTS_SEARCHED = 10


def write_card(store: Store, transaction: Transaction, conversation: Conversation, material: Material) -> None:
    """Store the card that quotes the conversation. A model's wording stays until the conversation goes on."""
    old = _stored_card(store, transaction, conversation)
    summary = _summary(store, transaction, conversation, material, old)
    if summary and summary.card and old and old.card and old.card.through == summary.card.through:
        store.memories.change(transaction, put=[summary])
    else:
        if old and not old.card and old.made_by.startswith(MODEL):  # 0.1.0 wrote it, and its items all stand
            items = [each for each in summary_parts(store, conversation.pk, transaction) if each.kind != "summary"]
        else:
            threads = quoted_threads(store, conversation, threads_of(material))
            items = [*standing_facts(store, transaction, conversation.pk), *with_finished_closed(store, threads)]
        _replace(store, transaction, conversation, summary, items)
    if summary and not (old and old.card and old.text == summary.text):
        close_finished_threads(store, transaction, summary)


def write_model_card(
    store: Store, transaction: Transaction, conversation: Conversation, material: Material, notes: Notes, model: str
) -> None:
    """Store the card in a model's words, with its open threads. Notes with no outcome leave the card quoted."""
    threads = with_finished_closed(store, noted_threads(store, conversation, notes.open_threads, MODEL + model))
    summary = _summary(store, transaction, conversation, material, None)
    if summary and summary.card and notes.outcome:
        left = _unforgotten(store, conversation, notes.open_threads)
        card = replace(
            summary.card,
            title=material.chosen_title or notes.gist,
            outcome=notes.outcome,
            next=next_of(left, _interruption(store, conversation, material)),
            written_by=model,
        )
        summary = replace(summary, card=card, text=_text(card), made_by=MODEL + model)
    _replace(
        store, transaction, conversation, summary, [*standing_facts(store, transaction, conversation.pk), *threads]
    )


def card_as_of(store: Store, conversation: Conversation, then_ms: float) -> Memory | None:
    """Return the card that quotes a conversation as far as it had come then. Nothing is stored."""
    material = read_draft(store, conversation.pk, None, then_ms).whole
    return store.transact(lambda transaction: _summary(store, transaction, conversation, material, None))


def update_parents(
    store: Store, transaction: Transaction, subagent: Conversation, material: Material | None = None
) -> None:
    """Put a subagent's work on its parent's card. With no material, take it off."""
    for parent, draft in store.drafts.of_session(transaction, subagent, subagents=False):
        store.catalog.conversation(parent.pk, transaction)
        if old := _stored_card(store, transaction, parent):
            summary = _summary(store, transaction, parent, draft.whole, old, {subagent.pk: material or Material()})
            store.memories.change(transaction, put=[summary] if summary else [])


def drop_draft(store: Store, transaction: Transaction, conversation: Conversation) -> None:
    """Drop what was gathered from turns that have lost words. The lanes then gather it again from what is left."""
    store.drafts.drop(transaction, conversation)
    store.bookmarks.drop(transaction, conversation.pk)
    if conversation.is_subagent:
        update_parents(store, transaction, conversation)


def is_at_work(store: Store, conversation: Conversation, material: Material) -> bool:
    """Say whether the agent may yet reply to the last prompt."""
    has_ended = conversation.ended_at_revision == conversation.revision
    return not (material.is_answered or has_ended) and store.clock() < material.ended_at_ms + QUIET_MS


def _stored_card(store: Store, transaction: Transaction, conversation: Conversation) -> Memory | None:
    return next(iter(store.memories.get([card_id(conversation.pk)], transaction).values()), None)


def _replace(
    store: Store, transaction: Transaction, conversation: Conversation, summary: Memory | None, items: Sequence[Memory]
) -> None:
    new = {memory.id: memory for memory in ([summary, *items] if summary else items)}
    forgotten = store.memories.forgotten(list(new))
    replace_summary(store, transaction, conversation, [memory for id, memory in new.items() if id not in forgotten])


def _summary(
    store: Store,
    transaction: Transaction,
    conversation: Conversation,
    own: Material,
    old: Memory | None,
    changed_subagents: Mapping[str, Material] | None = None,
) -> Memory | None:
    """Return the summary memory, or None if there is nothing to say or the user has forgotten it."""
    if not own.last_turn or store.memories.forgotten([card_id(conversation.pk)]):
        return None
    drafts = store.drafts.of_session(transaction, conversation, subagents=True)
    subagents = {each.pk: draft.whole for each, draft in drafts} | dict(changed_subagents or {})
    material = _with_subagents(own, list(subagents.values()))
    wording = wording_of(material)
    left = _unforgotten(store, conversation, [each.text for each in (*material.tasks.values(), *material.left)])
    if not (wording.title or wording.outcome or left):
        return None
    card = Card(
        title=wording.title or (wording.outcome or left[0]).partition(". ")[0],
        outcome=wording.outcome,
        next=next_of(left, _interruption(store, conversation, material)),
        started_at_ms=material.started_at_ms,
        ended_at_ms=material.ended_at_ms,
        commits=tuple(material.commits),
        references=_references(store, conversation, material.references),
        documents=tuple(material.documents),
        symbols=tuple(name for name, replies in own.symbols.items() if replies > 1)[:_SYMBOLS_SHOWN],
        prompts=own.prompts,
        edited_at_ms=own.edited_at_ms,
        through=derive_id(own.last_turn, *(each.text for each in (*own.conclusions, *threads_of(own)))),
    )
    if old and (worded := old.card) and worded.written_by and worded.through == card.through:
        title = material.chosen_title or worded.title
        card = replace(card, title=title, outcome=worded.outcome, next=worded.next, written_by=worded.written_by)
    return derive_memory(
        conversation,
        id=card_id(conversation.pk),
        kind="summary",
        text=_text(card),
        card=card,
        created_at_ms=material.ended_at_ms,
        stored_at_ms=store.clock(),
        branch=conversation.branch,
        files=tuple(path for path, _ in Counter(material.edits).most_common(_FILES_SHOWN)),
        is_headless=conversation.is_headless,
        passages=_passages(store, conversation, {each.exchange for each in wording.sources}),
        made_by=MODEL + card.written_by if card.written_by else EXTRACTOR,
    )


def _with_subagents(own: Material, subagents: Sequence[Material]) -> Material:
    """Add the files and commits of the subagents, except those that were started in turns since taken back."""
    material = replace(own)
    for other in sorted(subagents, key=lambda each: each.started_at_ms):
        if not any(first <= other.started_at_ms <= last for first, last in own.rewound):
            subjects = {each.subject for each in material.commits}
            commits = [*material.commits, *(each for each in other.commits if each.subject not in subjects)]
            material.commits = commits[:MOST_LISTED]
            material.edits = Counter(material.edits) + Counter(other.edits)
            material.pull_titles = listed(material.pull_titles, other.pull_titles)
            material.references = listed(material.references, other.references)
            material.documents = listed(material.documents, other.documents)
    return material


def _unforgotten(store: Store, conversation: Conversation, threads: Sequence[str]) -> list[str]:
    ids = [item_id(conversation.pk, "thread", text) for text in threads]
    forgotten = store.memories.forgotten(ids)
    return [text for id, text in zip(ids, threads, strict=True) if id not in forgotten]


def _interruption(store: Store, conversation: Conversation, material: Material) -> str:
    is_pushed = conversation.client == QUEUE_CLIENT  # a program may push no replies at all
    if is_pushed or material.is_answered or is_at_work(store, conversation, material):
        return ""
    return f"Interrupted while on: “{material.last_request}”." if material.last_request else "Interrupted."


def _references(store: Store, conversation: Conversation, references: Sequence[str]) -> tuple[str, ...]:
    """Leave out the repository's name where it is the project's own."""
    project = store.catalog.project(conversation.project) if references else None
    short = []
    for reference in references:
        repository, _, number = reference.casefold().partition("#")
        if project and project.remote:
            is_own = project.remote.casefold().endswith(f"/{repository}")
        else:
            is_own = project is not None and repository.endswith(f"/{project.name.casefold()}")
        short.append(f"#{number}" if is_own else reference)
    return tuple(dict.fromkeys(short))


def _passages(store: Store, conversation: Conversation, exchanges: set[int]) -> tuple[str, ...]:
    return tuple(id for each in sorted(exchanges) for id in store.memories.passage_ids(conversation.pk, each, each))


def _text(card: Card) -> str:
    telling = (commit_as_sentence(each.subject) for each in card.commits)
    subjects = [each for each in telling if each not in card.outcome]
    commits = f"Commits: {'; '.join(subjects[-_SUBJECTS_SEARCHED:])}" if subjects else ""
    return "\n".join(filter(None, (card.title, card.outcome, f"Next: {card.next}" if card.next else "", commits)))
