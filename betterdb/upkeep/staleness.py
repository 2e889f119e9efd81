"""Compares what a memory is about with what the repository holds now."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from betterdb.core.ids import derive_id
from betterdb.core.records import Memory
from betterdb.core.strings import one_line
from betterdb.core.times import DAY_MS
from betterdb.git.branches import Branches
from betterdb.git.commits import Commits, FileEdit
from betterdb.git.merges import Merges
from betterdb.recall.cards import cards_of
from betterdb.store.database import Transaction
from betterdb.store.store import Store
from betterdb.text.entities import named_in

_OWN_WORK_MS = 3 * DAY_MS
_REWRITTEN = 0.3
"""With less than this share of its lines left, a file is largely rewritten."""
_FEWEST_LINES = 5
_SYMBOLS = 10
_REASONS = 3


class _Fate(NamedTuple):
    """What became of a file since a memory was made."""

    path: str
    now: str
    """Empty if it is gone."""
    old_blob: str
    new_blob: str


class StalenessChecker:
    """Marks the memories that one state of one repository has made stale, and closes merged branches' threads."""

    def __init__(
        self, store: Store, commits: Commits, branches: Branches, merges: Merges, earlier_tips: Mapping[str, str]
    ) -> None:
        """`earlier_tips` holds the last known commit of each branch, by the digest of its name."""
        self._earlier_tips = earlier_tips
        self._store = store
        self._commits = commits
        self._branches = branches
        self._merges = merges
        self._files_changed_in = functools.cache(self._read_changed_files)
        self._is_rewritten = functools.cache(self._compare_blobs)

    def check(self, ids: Sequence[str]) -> None:
        """Write the marks that have changed. Git is asked outside the transaction."""
        # Documents are kept in step by the indexer.
        memories = {id: memory for id, memory in self._store.memories.get(ids).items() if memory.kind != "doc"}
        saved = (memory for memory in memories.values() if not memory.conversation)
        self._commits.held(self._commits.head, (name for memory in saved for name in _symbols(memory)))  # in one go
        checked = {id: new for id, memory in memories.items() if (new := self._marked(memory)) != memory}

        def write(transaction: Transaction) -> None:
            # One that changed meanwhile is in the change log, and so is checked again.
            current = self._store.memories.get(list(checked), transaction)
            unchanged = [id for id in current if current[id] == memories[id]]
            self._store.memories.update_state(transaction, [checked[id] for id in unchanged])

        if checked:
            self._store.transact(write)

    def _marked(self, memory: Memory) -> Memory:
        last_known = self._earlier_tips.get(derive_id(memory.branch), memory.commit)
        if self._is_finished_by_merge(memory, last_known):
            memory = replace(memory, closed=True)
        if self._branches.is_unmerged(memory.branch, last_known):
            reason = f"from the branch {one_line(memory.branch, 80)}, which was never merged"
            return replace(memory, stale=(reason,), renamed=())
        position = self._commits.position_of(memory.commit)
        # A conversation records the commit that it began at, and may have made others since.
        if position is None or memory.conversation:
            position = self._commits.position_at(memory.created_at_ms)
        files = memory.files if memory.conversation else (*memory.files, *self._named_files(memory))
        fates = [fate for path in dict.fromkeys(files) if (fate := self._fate(memory, path, position))]
        lost = {fate.path: reason for fate in fates if (reason := self._loss(fate))}
        # A passage lists every file that its exchange changed. One of many says little, unless the text names it.
        is_central = 2 * len(lost) >= len(set(files))
        reasons = [reason for path, reason in lost.items() if is_central or path.rpartition("/")[2] in memory.text]
        if not reasons:
            reasons = [f"{name} is gone from the code" for name in self._lost_symbols(memory, fates, position)]
        renamed = tuple((fate.path, fate.now) for fate in fates if fate.now not in ("", fate.path))
        return replace(memory, stale=tuple(reasons[:_REASONS]), renamed=renamed)

    def _is_finished_by_merge(self, memory: Memory, last_known: str) -> bool:
        """Say whether it is a conversation's open thread on a merged branch. One saved on purpose may outlast that."""
        if memory.kind != "thread" or memory.closed or not memory.conversation:
            return False
        starts = [each.card.started_at_ms for each in cards_of(self._store, [memory.conversation]) if each.card]
        return self._merges.is_merged(memory.branch, last_known, min(starts, default=memory.created_at_ms))

    def _named_files(self, memory: Memory) -> list[str]:
        names = (entity.name for entity in named_in(memory.text) if entity.type == "file")
        return [path for name in names if (path := self._commits.path_of(name))]

    def _fate(self, memory: Memory, path: str, position: int) -> _Fate | None:
        edits = list(self._commits.edits(path, position))
        if not edits:
            return None
        first, last = edits[0], edits[-1]
        is_own = not first.old_blob or self._is_own_work(memory, path, first)
        if is_own and not first.path and not last.path:
            return None  # it tells of the deletion
        return _Fate(path, last.path, first.new_blob if is_own else first.old_blob, last.new_blob)

    def _is_own_work(self, memory: Memory, path: str, edit: FileEdit) -> bool:
        """Say whether the edit commits the very work that the memory tells of, which does not outdate it."""
        if not memory.conversation:
            return path in memory.uncommitted or (
                bool(memory.commit) and self._commits.position_of(memory.commit) is None
            )
        is_soon = edit.at_ms - memory.created_at_ms < _OWN_WORK_MS
        return is_soon and bool(edit.path) and path in self._files_changed_in(memory.conversation)

    def _read_changed_files(self, conversation: str) -> set[str]:
        return {path for turn in self._store.turns.all(conversation) if turn.changes_files for path in turn.files}

    def _loss(self, fate: _Fate) -> str:
        if not fate.now:
            return f"{fate.path} is gone"
        return f"{fate.now} was largely rewritten" if self._is_rewritten(fate.old_blob, fate.new_blob) else ""

    def _compare_blobs(self, old_blob: str, new_blob: str) -> bool:
        if old_blob == new_blob:
            return False
        old, new = (_lines(self._commits.blob(id)) for id in (old_blob, new_blob))
        return len(old) >= _FEWEST_LINES and bool(new) and len(old & new) < _REWRITTEN * len(old)

    def _lost_symbols(self, memory: Memory, fates: Sequence[_Fate], position: int) -> list[str]:
        """Return the memory's symbols that the code held then, and that no file holds now."""
        commits = self._commits
        names = _symbols(memory)
        lost: set[str] = set()
        if not memory.conversation and position >= 0 and not memory.uncommitted:
            lost = commits.held(commits.ids[position], set(names) - commits.held(commits.head, names))
        for fate in fates:
            if names and fate.now and fate.old_blob != fate.new_blob:
                old, new = (set(re.findall(r"\w+", commits.blob(id))) for id in (fate.old_blob, fate.new_blob))
                left = {name for name in names if name in old and name not in new}
                lost |= left - commits.held(commits.head, left)
        return sorted(lost)


def _symbols(memory: Memory) -> list[str]:
    named = [entity.name for entity in named_in(memory.text) if entity.type in ("symbol", "error")]
    return named[:_SYMBOLS]


def _lines(text: str) -> set[str]:
    """Return the lines without spacing, quotes and brackets, so that a formatter rewrites nothing."""
    return {" ".join(words) for line in text.splitlines() if (words := re.findall(r"\w+", line))}
