"""Stores what a user or an agent saves on purpose."""

from collections.abc import Sequence

from msgspec.structs import replace

from betterdb.core.errors import InputError, NotFoundError
from betterdb.core.ids import derive_id
from betterdb.core.kinds import FACT_KINDS, Kind
from betterdb.core.profile import PROFILE_ID, PROFILE_NAME
from betterdb.core.records import Memory, ProjectLocation, Visibility
from betterdb.core.redaction import REDACTED, has_private_block, redact_saved
from betterdb.memories.provenance import Provenance
from betterdb.recall.facts import FACTS_READ
from betterdb.store.catalog import Project
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.fact_wording import plain_form

EVERYWHERE = ProjectLocation(name=PROFILE_ID, known_as=PROFILE_NAME)
"""Where to save a fact for the profile."""


def saved_id(owner: str, project: str, kind: Kind, text: str) -> str:
    return derive_id(owner, project, kind, text)


def redaction_notices(*texts: str) -> list[str]:
    """Tell whoever saves these texts what redaction takes out of them."""
    notices = []
    if any(map(has_private_block, texts)):
        notices.append("A private block was left out.")
    if any(redact_saved(text).count(REDACTED) > text.count(REDACTED) for text in texts):
        notices.append(f"What looked like a secret was replaced by {REDACTED}.")
    return notices


def remember(
    store: Store,
    text: str,
    location: ProjectLocation,
    *,
    owner: str,
    kind: Kind,
    tags: Sequence[str] = (),
    importance: float = 0.8,
    branch: str = "",
    commit: str = "",
    files: Sequence[str] = (),
    uncommitted: Sequence[str] = (),
    provenance: Provenance | None = None,
) -> Memory:
    """Save a memory. Saving the same words again, in any case or spacing, updates the one that is there."""
    text = redact_saved(text)
    if not text:
        raise InputError("There is nothing to remember: the text is empty, or all of it is private.")

    def write(transaction: Transaction) -> Memory:
        project = _project_at(store, transaction, location)
        new = with_provenance(new_saved_memory(store, transaction, owner, project.pk, kind, text), provenance)
        memory = replace(
            _as_saved_before(store, transaction, new),
            tags=tuple(dict.fromkeys(filter(None, map(redact_saved, tags)))),
            importance=importance,
            branch=branch,
            commit=commit,
            files=tuple(files),
            uncommitted=tuple(uncommitted),
        )
        store.catalog.note_written(transaction, location, memory.id)
        store.memories.change(transaction, put=[memory], urgent=True)
        store.memories.mark_forgotten(transaction, [memory.id], forgotten=False)
        return memory

    return store.transact(write)


def _project_at(store: Store, transaction: Transaction, location: ProjectLocation) -> Project:
    if location != EVERYWHERE:
        return store.catalog.resolve(transaction, location)
    store.catalog.save_project(transaction, profile := Project(pk=PROFILE_ID, name=PROFILE_NAME))
    return profile


def with_provenance(memory: Memory, provenance: Provenance | None) -> Memory:
    if provenance is None:
        return memory
    said = replace(memory, session_id=provenance.session_id, client=provenance.client, turn=provenance.turn)
    return replace(said, passages=provenance.passages, is_saved_by_agent=True)


def _as_saved_before(store: Store, transaction: Transaction, new: Memory) -> Memory:
    """Give a memory the id, wording and origin of the saved one that says the same, if there is one."""
    kinds = FACT_KINDS if new.kind in FACT_KINDS else (new.kind,)
    stored = store.memories.newest(Visibility(project=new.project, owner=new.owner), kinds, FACTS_READ)
    saved = (each for each in stored if each.owner == new.owner and not (each.made_by or each.replaced_by))
    said = plain_form(new.text)
    ids = [each.id for each in saved if plain_form(each.text) == said][:1]
    if not (same := list(store.memories.get(ids, transaction).values())):
        return new
    old = same[0]
    origin = old if old.turn or not old.is_saved_by_agent else new
    new = replace(new, session_id=origin.session_id, client=origin.client, turn=origin.turn, passages=origin.passages)
    return replace(new, id=old.id, text=old.text, is_saved_by_agent=old.is_saved_by_agent and new.is_saved_by_agent)


def new_saved_memory(store: Store, transaction: Transaction, owner: str, project: str, kind: Kind, text: str) -> Memory:
    """Make a memory of these words. If they were once replaced it gets a new id, so that the history keeps both."""
    id, now_ms = saved_id(owner, project, kind, text), store.clock()
    while (stored := store.memories.get([id], transaction).get(id)) and stored.replaced_by:
        id = derive_id(id, "again")
    return Memory(id=id, kind=kind, text=text, project=project, owner=owner, created_at_ms=now_ms, stored_at_ms=now_ms)


def close(store: Store, id: str) -> Memory:
    def write(transaction: Transaction) -> Memory:
        if (memory := store.memories.get([id], transaction).get(id)) is None:
            raise NotFoundError(f"{id} was removed meanwhile. Take an id from a search.")
        store.memories.update_state(transaction, [closed := replace(memory, closed=True)])
        return closed

    return store.transact(write)
