"""Takes in clients' own memory files, and follows their changes."""

import contextlib
import difflib
import functools
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Literal

import msgspec

from betterdb.clients.memory_files import Entry, MemoryFormat
from betterdb.clients.table import known_clients
from betterdb.core.batching import batched
from betterdb.core.errors import BetterDBError
from betterdb.core.ids import derive_id
from betterdb.core.operations.ingest import FILE_FACTS, FILE_FACTS_AT_ONCE, FileFact, FileFactsRequest
from betterdb.core.private_echoes import private_keys, without_private_echoes
from betterdb.core.records import LOCAL_OWNER, Batch, Circumstances, Origin, ProjectLocation, Turn
from betterdb.core.redaction import redact
from betterdb.core.strings import one_line
from betterdb.core.times import DAY_MS, MINUTE_MS
from betterdb.git import locations
from betterdb.host.files import read_json, write_atomically
from betterdb.memories.from_files import is_dismissed, store_file_facts
from betterdb.memories.remembering import EVERYWHERE
from betterdb.service.context import Context
from betterdb.service.hooks.sessions import Session
from betterdb.text.notes import decode_notes

_FILE_BYTES = 4 * 2**20
_FACT_CHARS = 2_000
_MOST_FOLLOWED = 50
_AT_WORK_MS = 10 * MINUTE_MS
_SERVER_TIMEOUT_S = 10
_one_at_a_time = threading.Lock()

Root = tuple[str, str]
"""A client, and a folder in which to look for its memory files."""


class _Seen(msgspec.Struct):
    key: str
    follows: tuple[str, ...] = ()
    kept_in: Literal["", "own store", "team"] = ""


class _File(msgspec.Struct):
    stamp: str = ""
    facts: list[_Seen] = []


class _Ledger(msgspec.Struct):
    """What each file held when it was last read. Files and facts are named by digests, so it quotes nothing."""

    roots: list[Root] = []
    files: dict[str, _File] = {}
    gone_from_team: list[str] = []
    """Keys that the team's server has yet to hear of."""


@dataclass
class Intake:
    files: int = 0
    added: int = 0
    notices: list[str] = field(default_factory=list)


def follow_memory_files(context: Context) -> None:
    """Take in what has changed, also for the clients that are at work. After a fault, the next call tries again."""
    sessions = filter(context.sessions.is_for_this_store, context.sessions.since(context.store.clock() - DAY_MS))
    formats = _formats()
    live = ((each.client, Path(each.transcript)) for each in sessions if each.client in formats and each.transcript)
    roots = [(client, str(root)) for client, transcript in live if (root := formats[client].root_of(transcript))]
    with contextlib.suppress(BetterDBError, OSError):
        take_in_memory_files(context, roots, again=False)


def take_in_memory_files(context: Context, roots: Iterable[Root], *, again: bool) -> Intake:
    """Watch these folders from now on, and read the files that have changed. With `again`, read all."""
    path, formats, intake = context.home.path / "memory-files.json", _formats(), Intake()
    with _one_at_a_time:
        ledger = read_json(path, _Ledger) or _Ledger()
        before = msgspec.json.encode(ledger)
        ledger.roots = [root for root in dict.fromkeys((*ledger.roots, *roots)) if root[0] in formats]
        found = {file: root for root in ledger.roots for file in formats[root[0]].files_in(Path(root[1]))}
        known, ledger.files = ledger.files, {}
        for file, root in found.items():
            old = known.get(name := derive_id(file.resolve()), _File())
            try:
                if name not in ledger.files:
                    ledger.files[name] = _take_in(context, root, file, old, intake, again=again)
                    intake.files += 1
            except (BetterDBError, OSError) as error:
                ledger.files[name] = old
                intake.notices.append(f"The memory file {file} was passed over: {error}")
        _retire(context, ledger, known)
        if (after := msgspec.json.encode(ledger)) != before:
            write_atomically(path, after)
    return intake


def _formats() -> dict[str, MemoryFormat]:
    modules = {name: each.memory_module for name, each in known_clients().items() if each.memory_module}
    return {name: import_module(module).MEMORY_FORMAT for name, module in modules.items()}


def _take_in(context: Context, root: Root, file: Path, old: _File, intake: Intake, *, again: bool) -> _File:
    status = file.stat()
    stamp = derive_id(status.st_mtime_ns, status.st_size, context.switches.off_now())
    if stamp == old.stamp and not again:
        return old
    if not file.is_file() or status.st_size > _FILE_BYTES:
        raise OSError(f"it is no plain file of at most {_FILE_BYTES // 2**20} MB. Split it.")
    client, written_ms = root[0], status.st_mtime_ns // 1_000_000
    entries = _read(context, root, file, written_ms)
    if not all(entry.folders or entry.is_everywhere for entry in entries):
        intake.notices.append(f"{file} has memories whose project is unknown. Save them with `betterdb remember`.")
    places = functools.cache(_places)
    placed = {
        derive_id(client, location.path, entry.text): (entry, location, folder)
        for entry in entries
        for location, folder in ([(EVERYWHERE, "")] if entry.is_everywhere else places(entry.folders))
    }
    seen = _lined_up(old.facts, list(placed))
    facts: list[tuple[_Seen, FileFact]] = []
    for each in seen:
        entry, location, folder = placed[each.key]
        fact = FileFact(
            key=each.key,
            follows=each.follows,
            client=client,
            location=location,
            kind=entry.kind,
            text=entry.text,
            said_at_ms=written_ms if each.follows else max(entry.times_ms, default=written_ms),
            session_id=one_line(entry.session_ids[0], 100) if len(entry.session_ids) == 1 else "",
            is_whole_file=entry.is_whole_file,
        )
        if each.kept_in and context.switches.is_off(location, folder, ""):
            continue
        if each.kept_in or _is_admitted(context, fact, entry, folder, written_ms):
            facts.append((each, fact))
    intake.added += _store(context, facts)
    return _File(stamp, seen)


def _read(context: Context, root: Root, file: Path, written_ms: int) -> list[Entry]:
    """Return a file's entries without secrets, private blocks, and what their conversations said in private."""
    lineages, text = context.capture.lineages, decode_notes(file.read_bytes())
    keys_of = functools.cache(lambda session_id: lineages.get(root[0], session_id).private_keys)
    at_work = (key for each in _at_work(context, root[0], written_ms) for key in keys_of(each.id))
    of_file = {*private_keys(text, lineages.salt), *at_work}
    entries = []
    for entry in _formats()[root[0]].entries(Path(root[1]), file, redact(text) + "\n"):
        keys = of_file.union(*map(keys_of, entry.session_ids))
        if words := one_line(without_private_echoes(redact(entry.text), keys, lineages.salt), _FACT_CHARS):
            entries.append(entry._replace(text=words))
    return entries


def _at_work(context: Context, client: str, at_ms: int) -> list[Session]:
    """Return the client's sessions that may have written a file at that time."""
    return [each for each in context.sessions.since(at_ms - _AT_WORK_MS) if each.client == client and each.folder]


def _places(folders: tuple[str, ...]) -> list[tuple[ProjectLocation, str]]:
    """Return each folder after its project. Of several, those that are gone count only if all are."""
    places = [(locations.locate(folder), folder) for folder in folders]
    return [place for place in places if not place[0].is_gone] or places[:1]


def _lined_up(old: Sequence[_Seen], keys: list[str]) -> list[_Seen]:
    """Say for each key what is known of it, or else which facts stood in its place before the file was edited."""
    known, lined_up = {each.key: each for each in old}, []
    matcher = difflib.SequenceMatcher(None, [each.key for each in old], keys, autojunk=False)
    for _, old_start, old_end, start, end in matcher.get_opcodes():
        lost = [each for each in old[old_start:old_end] if each.key not in keys]
        for number, key in enumerate(keys[start:end]):
            earlier = [lost[number]] if len(lost) == end - start else lost
            follows = (key for each in earlier for key in (each.key, *(() if each.kept_in else each.follows)))
            fresh = _Seen(key, tuple(dict.fromkeys(follows))[-_MOST_FOLLOWED:])
            lined_up.append(msgspec.structs.replace(known.get(key, fresh)))
    return lined_up


def _is_admitted(context: Context, fact: FileFact, entry: Entry, folder: str, written_ms: int) -> bool:
    """Have the off switches judge a fact as a turn, said at each time that is known of it."""
    checkouts = (fact.location.path, fact.location.worktree)
    at_work = _at_work(context, fact.client, written_ms)
    here = (each.id for each in at_work if any(map(Path(each.folder).is_relative_to, checkouts)))
    sessions = (*entry.session_ids, *here)
    turn = Turn(
        id=fact.key,
        conversation=fact.key,
        position=0,
        exchange=0,
        role="assistant",
        text="",
        said_at_ms=written_ms,
        other_ids=fact.follows,
        circumstances=Circumstances(folders=entry.folders, session_ids=sessions),
    )
    turns = (turn, *(msgspec.structs.replace(turn, said_at_ms=ms) for ms in entry.times_ms))
    origin = Origin(conversation=fact.key, session_id="", client=fact.client, source="", location=fact.location)
    admitted = context.switches.admit(Batch(format=1, origin=origin, turns=turns), folder)
    return admitted is not None and not context.switches.is_off(fact.location, folder, "")


def _store(context: Context, facts: Sequence[tuple[_Seen, FileFact]]) -> int:
    """Store each fact where its project is kept. One that went to a team stays there: it may be forgotten there."""
    context.open()
    store, team = context.store, context.team
    own, theirs = [], []
    for seen, fact in facts:
        is_chosen = fact.location != EVERYWHERE and context.team_for(fact.location)
        if is_chosen and not is_dismissed(store, LOCAL_OWNER, fact):
            theirs.append(fact)
            seen.kept_in = "team"
        elif seen.kept_in != "team":
            own.append(fact)
            seen.kept_in = "own store"
    requests = (FileFactsRequest(facts=tuple(some)) for some in batched(theirs, FILE_FACTS_AT_ONCE))
    added = sum(team.call(FILE_FACTS, request, timeout_s=_SERVER_TIMEOUT_S) for request in requests) if team else 0
    return added + store_file_facts(store, LOCAL_OWNER, own, gone=[fact.key for fact in theirs])


def _retire(context: Context, ledger: _Ledger, known: dict[str, _File]) -> None:
    """Remove the facts that no file states any more."""
    stated = {each.key for file in ledger.files.values() for each in file.facts}
    gone = [each for file in known.values() for each in file.facts if each.key not in stated]
    store_file_facts(context.store, LOCAL_OWNER, (), [each.key for each in gone if each.kept_in == "own store"])
    waiting = [*ledger.gone_from_team, *(each.key for each in gone if each.kept_in == "team")]
    ledger.gone_from_team = [key for key in waiting if key not in stated]
    with contextlib.suppress(BetterDBError):
        while (team := context.team) and (some := ledger.gone_from_team[:FILE_FACTS_AT_ONCE]):
            team.call(FILE_FACTS, FileFactsRequest(gone=tuple(some)), timeout_s=_SERVER_TIMEOUT_S)
            del ledger.gone_from_team[: len(some)]
