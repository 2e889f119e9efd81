"""Weighs what one conversation shows against the clues, and says how sure the match is."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from betterdb.core import annotations
from betterdb.core.operations.why import Clues, Confidence
from betterdb.core.records import Memory, Turn
from betterdb.core.times import LAST_MS, MINUTE_MS
from betterdb.git.locations import is_absolute
from betterdb.text.fingerprints import reference_digests, subject_digest

_CLOCK_SLACK_MS = 2 * MINUTE_MS
_SEVERAL_LINES = 3
_SOME_OF_A_CHANGE = 0.2
_MOST_OF_A_CHANGE = 0.5
_SHORTEST_HASH = 7
_HASH = re.compile(r"\b[0-9a-f]{7,64}\b")
_QUOTED = re.compile(r"""[\n"`]|-m '|'$|' """, re.MULTILINE)
_CONFIDENCES: tuple[Confidence, ...] = ("possible", "likely", "certain")
_POSSIBLE, _LIKELY, _CERTAIN = range(3)


class Verdict(NamedTuple):
    confidence: Confidence
    evidence: list[str]
    rank: tuple[float, ...]


class Anchor(NamedTuple):
    """A turn that matched, in its exchange."""

    weight: tuple[int, ...]
    turn: Turn
    exchange: Sequence[Turn]


def latest_ms(clues: Clues) -> int:
    """Return the time after which nothing can have gone into the commit."""
    return min(LAST_MS, clues.committed_at_ms + _CLOCK_SLACK_MS)


def names_target(clues: Clues, text: str) -> bool:
    """Say whether a text names the issue, the pull request or the commit that was asked about."""
    if clues.sort == "reference":
        return not reference_digests(text).isdisjoint(clues.references)
    return any(clues.hashes[0].startswith(hash) for hash in _HASH.findall(text)) if clues.hashes else False


class Evidence:
    def __init__(self, clues: Clues, card: Memory) -> None:
        self.card = card
        self._clues = clues
        self._wanted = frozenset(clues.lines)
        self._lines: set[str] = set()
        self._lines_elsewhere: set[str] = set()
        """Written to a file that the change does not have, which may have been renamed before the commit."""
        self._anchors: list[Anchor] = []
        self._wrote_at_ms = 0
        self._changed_the_file = self._names_it = self._opened_it = self._committed_then = False
        commits = card.card.commits if card.card else ()
        self._has_hash = any(self._is_the_hash(commit.hash) for commit in commits)
        is_in_time = card.card is not None and card.card.started_at_ms <= latest_ms(clues)
        self._has_subject = is_in_time and any(subject_digest(each.subject) in clues.subjects for each in commits)

    def add(self, exchange: Sequence[Turn]) -> bool:
        """Take in an exchange, and return whether it wrote any of the lines or, for a file, changed it."""
        failed = {turn.call for turn in exchange if turn.role == "error" and turn.call}
        has_written = False
        for turn in exchange:
            if turn.role != "annotation" and not turn.is_taken_back:
                self._add_words(turn, exchange)
            if turn.call in failed or turn.said_at_ms > latest_ms(self._clues):
                continue
            if turn.role == "annotation" and turn.tool == annotations.LINES:
                has_written |= self._add_lines(turn, exchange)
            elif turn.role == "annotation" and turn.tool in (annotations.COMMIT, annotations.PULL_REQUEST):
                self._add_commit(turn, exchange)
            elif turn.changes_files and _holds(self._clues.paths, turn.files):
                self._changed_the_file = True
                has_written |= self._clues.sort == "file"
                self._anchors.append(Anchor((1, 0, turn.said_at_ms), turn, exchange))
        return has_written

    def anchors(self) -> list[Anchor]:
        """Return the turns that matched, the most telling first."""
        return sorted(self._anchors, key=lambda anchor: anchor.weight, reverse=True)

    @property
    def wrote_the_line(self) -> bool:
        return self._clues.line in self._written and self._lines_confidence() is not None

    @property
    def has_only_other_lines(self) -> bool:
        made_the_commit = self._has_hash or self._has_subject or self._committed_then
        return not (self.wrote_the_line or made_the_commit or self._names_it)

    @property
    def explains_the_target(self) -> bool:
        if self._clues.sort == "file":
            return self._changed_the_file
        return self.wrote_the_line if self._clues.line else self._lines_confidence() is not None

    def verdict(self) -> Verdict | None:
        """Return None if the conversation is no match."""
        clues, written = self._clues, self._written
        commit = "a commit that names it" if clues.sort == "reference" else "the commit"
        is_on_card = self.card.card is not None and names_target(clues, " ".join(self.card.card.references))
        lines = self._lines_confidence()
        signs = (
            (self._has_hash, _CERTAIN, f"it made {commit}, and shows its hash"),
            (self._opened_it, _CERTAIN, "it opened the pull request, or is linked to it"),
            (self._committed_then and not self._has_hash, _LIKELY, "it committed with this subject at that time"),
            (
                self._has_subject and not (self._has_hash or self._committed_then),
                _LIKELY,
                f"it wrote the subject of {commit}",
            ),
            (lines is not None, lines or _POSSIBLE, self._describe_lines()),
            (
                clues.sort == "file" and self._changed_the_file and not written,
                _POSSIBLE,
                "it changed the file, but no line that is there now can be traced to it",
            ),
            (
                clues.sort == "reference" and (is_on_card or self._names_it),
                _LIKELY if is_on_card else _POSSIBLE,
                "it names the number",
            ),
            (
                clues.sort != "reference" and self._names_it and not self._has_hash,
                _POSSIBLE,
                "it names the commit's hash",
            ),
        )
        shown = [(level, text) for is_shown, level, text in signs if is_shown]
        if not shown:
            return None
        level = max(level for level, _ in shown)
        near = len(written.intersection(clues.neighbours)) if lines is not None and not clues.line else 0
        made = self._has_hash + (self._has_subject or self._committed_then)
        last_ms = self._wrote_at_ms or self.card.created_at_ms
        rank = (self.wrote_the_line, near > 0, level, made, near, len(written), last_ms)
        return Verdict(_CONFIDENCES[level], [text for _, text in shown], tuple(map(float, rank)))

    @property
    def _written(self) -> set[str]:
        is_renamed = self._clues.sort != "file" and len(self._lines_elsewhere) >= _SEVERAL_LINES
        is_most = len(self._lines_elsewhere) >= _MOST_OF_A_CHANGE * len(self._wanted)
        return self._lines | self._lines_elsewhere if is_renamed and is_most else self._lines

    def _lines_confidence(self) -> int | None:
        """One or two lines of a larger change may be chance, unless one is the very line that was asked about."""
        clues, written = self._clues, self._written
        if not written:
            return None
        share, are_several = len(written) / len(self._wanted), len(written) >= _SEVERAL_LINES
        near = len(written.intersection(clues.neighbours))
        if share > _MOST_OF_A_CHANGE or (are_several and (clues.line in written or clues.sort == "file")):
            return _LIKELY
        is_close = clues.line in written or (not clues.line and near > _MOST_OF_A_CHANGE * len(clues.neighbours))
        if (
            is_close
            or clues.sort == "file"
            or (share >= _SOME_OF_A_CHANGE and are_several)
            or share == _MOST_OF_A_CHANGE
        ):
            return _POSSIBLE
        return None

    def _describe_lines(self) -> str:
        clues = self._clues
        whole = (
            "file"
            if clues.sort == "file"
            else "commit"
            if clues.hashes or clues.committed_at_ms < LAST_MS
            else "uncommitted change"
        )
        count = f"{len(self._written)} of the {whole}'s {len(self._wanted)} distinctive lines"
        if not clues.line:
            return f"its edits wrote {count}"
        return (
            f"its edits wrote {count}, {'this one among them' if clues.line in self._written else 'but not this one'}"
        )

    def _add_lines(self, turn: Turn, exchange: Sequence[Turn]) -> bool:
        clues = self._clues
        if not (found := self._wanted.intersection(turn.text.split())):
            return False
        is_in_change = _holds((*clues.paths, *clues.other_paths), turn.files)
        (self._lines if is_in_change else self._lines_elsewhere).update(found)
        self._wrote_at_ms = max(self._wrote_at_ms, turn.said_at_ms)
        closeness = 4 if clues.line in found else 3 if found.intersection(clues.neighbours) else 2
        self._anchors.append(Anchor((closeness * is_in_change, len(found), -turn.said_at_ms), turn, exchange))
        return is_in_change

    def _add_commit(self, turn: Turn, exchange: Sequence[Turn]) -> None:
        """Take in a commit or a pull request. The title of the second becomes the subject of a squash."""
        clues, (name, _, subject) = self._clues, turn.text.partition(" ")
        digest = subject_digest(subject)
        has_hash, has_subject = self._is_the_hash(name), digest in clues.subjects
        is_then = digest in clues.short_subjects and abs(turn.said_at_ms - clues.authored_at_ms) <= _CLOCK_SLACK_MS
        opened = clues.sort == "reference" and names_target(clues, name)
        self._has_hash |= has_hash
        self._has_subject |= has_subject
        self._committed_then |= is_then
        self._opened_it |= opened
        if has_hash or has_subject or is_then or opened:
            self._anchors.append(Anchor((1, 1, turn.said_at_ms), turn, exchange))

    def _add_words(self, turn: Turn, exchange: Sequence[Turn]) -> None:
        """Note a turn that names the target, or that proposes the commit's subject."""
        clues = self._clues
        names_it = turn.role != "error" and names_target(clues, turn.text)
        may_propose = turn.role == "assistant" and clues.subjects and turn.said_at_ms <= latest_ms(clues)
        proposes = False
        if may_propose and "commit message" in turn.text.lower() and clues.sort != "reference":
            proposes = any(subject_digest(part) in clues.subjects for part in _QUOTED.split(turn.text))
        self._names_it |= names_it
        self._has_subject |= proposes
        if names_it or proposes:
            self._anchors.append(Anchor((1, 2 * (clues.sort == "reference"), -turn.said_at_ms), turn, exchange))

    def _is_the_hash(self, hash: str) -> bool:
        return len(hash) >= _SHORTEST_HASH and any(whole.startswith(hash) for whole in self._clues.hashes)


def _holds(paths: Sequence[str], files: Sequence[str]) -> bool:
    """Say whether one of a turn's files has one of these paths, in this checkout or in another."""
    return any(file == path or (is_absolute(file) and file.endswith(f"/{path}")) for file in files for path in paths)
