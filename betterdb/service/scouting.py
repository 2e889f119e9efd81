"""Answers `scout`: the search, the conversations behind its hits, and the chat model's words."""

import contextlib
import functools
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, ModelUnavailableError, NotFoundError
from betterdb.core.operations.base import Progress
from betterdb.core.operations.scout import CodeHit, Scouted, ScoutRequest
from betterdb.core.operations.why import Why
from betterdb.core.strings import one_line
from betterdb.git import locations
from betterdb.git.source_files import read_content, source_lines
from betterdb.ingest.embedding import live_generation
from betterdb.recall.clues import question_for
from betterdb.scout import answering
from betterdb.scout.chunks import cut
from betterdb.scout.hits import hit_of
from betterdb.scout.search import Checkout, OnProgress, Scout
from betterdb.service.context import Context
from betterdb.service.handlers import why
from betterdb.service.problems import chat_outage
from betterdb.service.saving import refuse_code_if_off
from betterdb.store.project_merging import settle_checkout

_PROGRESS_S = 0.2
_TRACING_S = 3.0
_CONVERSATIONS_PER_HIT = 2
_ASKING = Progress(step="Asking the chat model", done=0, total=1)


def scout_with_progress(context: Context, request: ScoutRequest) -> Iterator[Progress | Scouted]:
    """Search in a thread of its own, so that a caller who leaves holds no lock, and the index is finished."""
    latest: dict[str, Progress] = {}
    thread = ThreadPoolExecutor(1, "scout")
    search = thread.submit(scout_code, context, request, lambda progress: latest.update(now=progress))
    thread.shutdown(wait=False)
    while wait([search], _PROGRESS_S).not_done:
        yield from list(latest.values())
    yield search.result()


def scout_code(context: Context, request: ScoutRequest, on_progress: OnProgress) -> Scouted:
    if not request.query.strip():
        raise InputError("The query is empty. Say what code you are looking for.")
    refuse_code_if_off(context, request.folder, request.caller)
    checkout = Checkout.around(request.folder)
    if request.file:
        return _ask_file(context, checkout.root, request, on_progress)
    found = _scout_of(context).search(checkout, request.query, request.limit, on_progress, waits=request.wait)
    hits, notices = _with_conversations(context, checkout.root, [hit_of(each, request.query) for each in found.chunks])
    notices, answer = [*found.notices, *notices], ""
    if request.explain and hits:
        on_progress(_ASKING)
        chat = context.models.chat
        read = answering.fitting(chat, found.chunks)
        try:
            answer = answering.answer(chat, answering.EXPLAIN, request.query, read)
            notices += [f"The chat model read only the first {len(read)} hits."] * (len(read) < len(hits))
        except BetterDBError as error:
            notices.append(f"Nothing was explained, which takes a chat model. {error}")
    return Scouted(root=str(checkout.root), hits=hits, answer=answer, notices=notices)


def _ask_file(context: Context, root: Path, request: ScoutRequest, on_progress: OnProgress) -> Scouted:
    """Answer from the whole file or, if that is too long for the model, from the parts nearest to the question."""
    scout, chat, name = _scout_of(context), context.models.chat, one_line(request.file or "", 200)
    file = Path(os.path.realpath(Path(request.folder, (request.file or "").replace("\0", ""))))
    if not os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
        raise NotFoundError(f"There is no file {name}. Give its path from the working folder.")
    if not file.is_relative_to(root):
        raise InputError(f"{name} is outside {root}. Run `scout` in the repository that holds it.")
    if (path := file.relative_to(root).as_posix()) not in scout.readable_files(root):
        raise InputError(f"{name} is not read: it is ignored, switched off, generated or kept for credentials.")
    try:
        chunks = cut(path, source_lines(read_content(file)))
    except (InputError, OSError) as error:
        raise InputError(f"{name} cannot be read: {error}. Choose another file.") from error
    if not chunks:
        raise InputError(f"{name} is empty. Choose another file.")
    if outage := chat_outage(context):
        raise ModelUnavailableError(f"A question about a file takes a chat model. {outage}")
    read, notices = answering.fitting(chat, chunks), []
    if len(read) < len(chunks):
        found = scout.search_file(root, path, request.query, on_progress)
        read = answering.fitting(chat, found.chunks or chunks)
        notices = [*found.notices, f"The file is long: the chat model read {len(read)} of its {len(chunks)} chunks."]
    on_progress(_ASKING)
    answer = answering.answer(chat, answering.ANSWER, request.query, read)
    return Scouted(root=str(root), hits=[], answer=answer, notices=notices)


def _with_conversations(context: Context, root: Path, hits: Sequence[CodeHit]) -> tuple[list[CodeHit], list[str]]:
    """Ask `why` about each hit's matched line, for as long as a search can wait."""
    places = {locations.locate(str(folder)) for folder in {root, *((root / hit.path).parent for hit in hits)}}
    for place in places:
        settle_checkout(context.store, place)
    if not any(context.team_for(place) or context.store.catalog.find(place) for place in places):
        return list(hits), []

    def trace(hit: CodeHit) -> Why | None:
        target = f"./{hit.path}:{hit.matched_line}"
        with contextlib.suppress(BetterDBError):  # as outside git, or before the first commit
            return why.answer(context, target, question_for(root, target))
        return None

    threads = ThreadPoolExecutor(4, "scout-why")
    traces = [threads.submit(trace, hit) for hit in hits]
    done, late = wait(traces, _TRACING_S)
    threads.shutdown(wait=False, cancel_futures=True)
    whys = [each.result() if each in done else None for each in traces]
    notices = list(dict.fromkeys(notice for each in whys if each for notice in each.notices))
    if late:
        notices.append(f"{len(late)} hits were not traced to conversations in time. `betterdb why PATH:LINE` does it.")
    return [
        replace(hit, conversations=each.conversations[:_CONVERSATIONS_PER_HIT]) if each else hit
        for hit, each in zip(hits, whys, strict=True)
    ], notices


@functools.cache
def _scout_of(context: Context) -> Scout:
    def keep_awake() -> None:
        context.last_used = time.monotonic()

    stores_embedder = functools.partial(live_generation, context.store, context.models)
    return Scout(context.home.folder("scout"), context.switches, context.models, stores_embedder, keep_awake)
