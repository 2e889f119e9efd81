"""A forget's preview for the page: every memory that would go, cut to the words that match."""

import itertools
import re

import msgspec
from msgspec.structs import replace

from betterdb.core.operations.base import Answer
from betterdb.core.operations.forget import FORGET, ForgetRequest, ForgetResult
from betterdb.core.operations.hits import Hit
from betterdb.core.strings import printable
from betterdb.core.times import zone_fields
from betterdb.memories.forget.words import words_pattern
from betterdb.service.context import Context
from betterdb.service.dispatch import run_here

_EXCERPT_CHARS = 240
_LEAD_CHARS = 80


class Loss(Answer, frozen=True, kw_only=True):
    id: str
    kind: str
    created_at: str
    project: str
    project_id: str
    is_pinned: bool
    parts: list[str]
    """An excerpt, unmarked and marked in turns."""


class Preview(Answer, frozen=True, kw_only=True):
    matched: list[Loss]
    shortened: list[Loss]
    totals: ForgetResult
    """Without its lists of memories."""


def preview(context: Context, request: ForgetRequest, owner: str) -> Preview:
    fields = msgspec.to_builtins(replace(request, confirmed=False)) | zone_fields()
    result = run_here(context, FORGET.name, fields)
    assert isinstance(result, ForgetResult)
    words = words_pattern(printable(request.matching)) if request.matching else None
    return Preview(
        matched=[_loss(hit, words) for hit in result.matched],
        shortened=[_loss(hit, words) for hit in result.shortened],
        totals=replace(result, matched=[], shortened=[]),
    )


def _loss(hit: Hit, words: re.Pattern[str] | None) -> Loss:
    spans = [match.span() for match in words.finditer(hit.text)] if words else []
    start = max(0, spans[0][0] - _LEAD_CHARS) if spans else 0
    cuts = [start, *(at for span in spans if span[0] < start + _EXCERPT_CHARS for at in span)]
    cuts.append(max(cuts[-1], start + _EXCERPT_CHARS))
    parts = [hit.text[first:last] for first, last in itertools.pairwise(cuts)]
    parts[0] = f"…{parts[0]}" if start else parts[0]
    parts[-1] += "…" if cuts[-1] < len(hit.text) else ""
    return Loss(
        id=hit.id,
        kind=hit.kind,
        created_at=hit.created_at,
        project=hit.project,
        project_id=hit.project_id,
        is_pinned=bool(hit.pinned),
        parts=parts,
    )
