"""What the keyword index holds of a memory, and the queries that select by it."""

from collections.abc import Iterable
from pathlib import PurePosixPath

import tantivy
from tantivy import FieldType, Occur, Query

from betterdb.core.ids import team_of
from betterdb.core.kinds import TRAITS
from betterdb.core.records import BY_REQUEST, Filters, Memory, Visibility
from betterdb.text.fingerprints import reference_digests, subject_digest
from betterdb.text.terms import lone_symbols, terms

EVERY_MEMORY = "memory"
PUT_AWAY = "put-away"
"""Marks a note that is no longer current, and any memory that its owner archived."""


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("number", "conversation", "exchange", "said_at_ms"):
        builder.add_unsigned_field(name, fast=True)
    builder.add_text_field("mark", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("text", tokenizer_name="whitespace", index_option="position")
    return builder.build()


SCHEMA = _schema()


def conversation_number(memory: Memory) -> int:
    """Return the id of a memory's conversation as a number. One saved on purpose is a conversation by itself."""
    return int(memory.conversation or memory.id, 16)


def document(memory: Memory) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("number", int(memory.id, 16))
    document.add_unsigned("conversation", conversation_number(memory))
    document.add_unsigned("exchange", memory.exchange % 2**63 + 1 if memory.spans else 0)
    document.add_unsigned("said_at_ms", max(0, memory.created_at_ms))
    for mark in _marks(memory):
        document.add_text("mark", mark)
    # The context follows the text, and the text comes twice, so that a memory's own words count double.
    own = terms(" ".join((memory.text, *memory.tags)))
    document.add_text("text", " ".join((*own, *own, *terms(memory.context), *lone_symbols(memory.text))))
    return document


def _marks(memory: Memory) -> set[str]:
    """Return the exact terms that filters and visibility select a memory by."""
    readers = [f"owner:{memory.owner}", *([f"shared:{team_of(memory.owner)}"] if memory.scope == "shared" else [])]
    is_put_away = memory.archived == BY_REQUEST or (TRAITS[memory.kind].is_note and not memory.is_current)
    return {
        EVERY_MEMORY,
        f"id:{memory.id}",
        f"conversation:{conversation_number(memory)}",
        *(f"{reader}:{project}" for reader in readers for project in (memory.project, "")),
        *(f"label:{label.casefold()}" for label in (memory.kind, TRAITS[memory.kind].tag, *memory.tags)),
        f"kind:{memory.kind}",
        f"branch:{memory.branch}",
        f"client:{memory.client}",
        *(f"file:{name}" for path in (*memory.files, *(new for _, new in memory.renamed)) for name in _names_of(path)),
        *([PUT_AWAY] if is_put_away else []),
        *_tracing_marks(memory),
    }


def _tracing_marks(memory: Memory) -> list[str]:
    """Return what `why` finds a card or a passage by."""
    if card := memory.card:
        return [
            f"session:{memory.session_id}",
            *(commit_mark(commit.hash) for commit in card.commits if commit.hash),
            *(f"subject:{subject_digest(commit.subject)}" for commit in card.commits),
            *(f"reference:{digest}" for digest in reference_digests(" ".join(card.references))),
        ]
    return [f"reference:{digest}" for digest in reference_digests(memory.text)] if memory.spans else []


def commit_mark(hash: str) -> str:
    """Return the mark of a commit, which every abbreviation of its hash shares."""
    return f"commit:{hash[:7]}"


def _names_of(path: str) -> list[str]:
    """Return what a file is found by: its path, each end of its path, and each folder above it."""
    parts = _parts(path)
    return ["/".join(some) for at in range(len(parts)) for some in (parts[at:], parts[: at + 1])]


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.replace("\\", "/")).parts


def visibility_marks(visibility: Visibility) -> list[str]:
    return [
        f"{reader}:{visibility.project or ''}"
        for reader in (f"owner:{visibility.owner}", f"shared:{team_of(visibility.owner)}")
    ]


def any_mark(marks: Iterable[str]) -> Query:
    return Query.boolean_query([(Occur.Should, Query.term_query(SCHEMA, "mark", mark, "basic")) for mark in marks])


def conditions(filters: Filters) -> list[Query]:
    values = {
        "kind": filters.kinds,
        "label": [label.casefold() for label in filters.labels],
        "branch": [filters.branch] if filters.branch else [],
        "client": [filters.client] if filters.client else [],
        "file": ["/".join(_parts(filters.file))] if filters.file else [],
    }
    found = [any_mark(f"{name}:{value}" for value in wanted) for name, wanted in values.items() if wanted]
    if filters.is_timed:
        found.append(Query.range_query(SCHEMA, "said_at_ms", FieldType.Unsigned, filters.since_ms, filters.until_ms))
    return found
