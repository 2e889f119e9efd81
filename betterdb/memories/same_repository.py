"""Joins projects that are one repository, where a folder is gone or on another machine and git cannot be asked.

The evidence is read from the store, so the order in which transcripts came does not matter. A name alone joins nothing.
"""

import itertools
import os
import re
from dataclasses import dataclass, field

from betterdb.core.records import LOCAL_OWNER, Turn
from betterdb.git import locations
from betterdb.store.catalog import Project
from betterdb.store.project_merging import merge_projects
from betterdb.store.store import Store

_CONVERSATIONS_READ = 30
_SHARED_FILES = 2
_SHARED_FOLDER_DEPTH = 3
_PULL_REQUEST = re.compile(r"https://([\w.-]+/[\w./-]+?)/(?:pull|-/merge_requests|pull-requests)/\d+")
_OPENS_PULL_REQUEST = re.compile(r"\b(?:gh pr|glab mr) create\b(?!.*\s(?:-R|--repo)\b)")
_PATH = re.compile(r"(?<![\w./@~:-])(?:\./)?([A-Za-z][\w-]*(?:/[\w.-]*\w)+)")
_USUAL_WORDS = re.compile(
    r"src|libs?|apps?|api|cmd|pkg|packages|internal|bin|dist|build|docs?|scripts|tests?|spec|main|index|java|com|org"
    r"|resources|components|ui|pages?|layout|routes?|server|client|web|core|common|utils?|helpers?|models?|views?"
    r"|controllers?|services?|handlers?|middleware|auth|users?|db|schema|config|settings|types|init|mod|readme|origin"
)


@dataclass
class _Evidence:
    project: Project
    is_here: bool
    folders: set[str]
    remotes: set[str]
    pull_requests: set[str] = field(default_factory=set)
    """The repositories in which its conversations opened one, or that they mention and it is named after."""
    paths: set[str] = field(default_factory=set)
    """Paths inside it that not just any repository has."""

    @property
    def names(self) -> set[str]:
        return {_plain_name(each) for each in self.folders | self.remotes | self.pull_requests}


def join_same_repositories(store: Store) -> int:
    """Merge the projects that the evidence shows to be one, and return how many were merged away."""
    aliases = store.catalog.aliases()
    found = [_gather(store, each, aliases) for each in store.catalog.projects() if each.path]
    found.sort(key=_rank)
    count = len(found)
    while pair := next((pair for pair in itertools.combinations(found, 2) if _are_one(*pair)), None):
        target, source = pair
        merge_projects(store, source.project, target.project)
        found.remove(source)
        target.folders |= source.folders
        target.remotes |= source.remotes
        target.pull_requests |= source.pull_requests
        target.paths |= source.paths
    return count - len(found)


def _rank(evidence: _Evidence) -> tuple[bool, bool, bool, int, str]:
    """Put first the project that best stands for its repository: the others are merged into it."""
    path = evidence.project.path
    is_named_well = _plain_name(path) in map(_plain_name, evidence.remotes | evidence.pull_requests)
    return not evidence.is_here, not evidence.remotes, not is_named_well, len(path), path


def _gather(store: Store, project: Project, aliases: dict[str, str]) -> _Evidence:
    own = [alias.partition(":") for alias, id in aliases.items() if id == project.pk]
    folders = {project.path} | {value for kind, _, value in own if kind == "path"}
    remotes = {value for kind, _, value in own if kind == "remote"}
    evidence = _Evidence(project, os.path.isdir(project.path), folders, remotes)  # noqa: PTH112
    for conversation in store.catalog.conversations(project.pk, _CONVERSATIONS_READ):
        if conversation.owner == LOCAL_OWNER:
            _note(evidence, list(store.turns.all(conversation.pk)))
    return evidence


def _note(evidence: _Evidence, turns: list[Turn]) -> None:
    has_opened, names = False, evidence.names
    for turn in turns:
        is_action = turn.role == "action"
        paths = (*turn.files, *(_PATH.findall(turn.text) if is_action else ()))
        evidence.paths.update(filter(_is_telling, paths))
        if is_action:
            has_opened = has_opened or bool(_OPENS_PULL_REQUEST.search(turn.text))
        elif addresses := {each.lower() for each in _PULL_REQUEST.findall(turn.text)}:
            is_own = has_opened and turn.role == "assistant" and len(addresses) == 1
            evidence.pull_requests |= {each for each in addresses if is_own or _plain_name(each) in names}
            has_opened = False


def _are_one(first: _Evidence, second: _Evidence) -> bool:
    if first.is_here and second.is_here:  # git tells those apart
        return False
    ours, theirs = first.remotes or first.pull_requests, second.remotes or second.pull_requests
    if ours and theirs:
        return bool(ours & theirs)
    if _lies_in(first, second) or _lies_in(second, first):
        return True
    return bool(first.names & second.names) and _share_paths(first.paths, second.paths)


def _lies_in(inner: _Evidence, outer: _Evidence) -> bool:
    """Say whether a folder that is gone was the other's folder, or one inside its repository."""
    path = inner.project.path
    if inner.is_here or inner.remotes or locations.is_home(outer.project.path):
        return False
    if path in outer.folders:
        return True
    return outer.project.is_repository and path.startswith(f"{outer.project.path}/")


def _share_paths(ours: set[str], theirs: set[str]) -> bool:
    if len(ours & theirs) >= _SHARED_FILES:
        return True
    our_folders, their_folders = (_deep_folders(paths) for paths in (ours, theirs))
    return bool(our_folders & their_folders)


def _deep_folders(paths: set[str]) -> set[str]:
    """Return the telling folders, a few levels down, that hold several of the paths."""
    deep = (parts for path in paths if len(parts := path.split("/")) > _SHARED_FOLDER_DEPTH)
    folders = ["/".join(parts[:_SHARED_FOLDER_DEPTH]) for parts in deep]
    return {each for each in set(folders) if _is_telling(each) and folders.count(each) >= _SHARED_FILES}


def _is_telling(path: str) -> bool:
    if "/" not in path or path.startswith((".", "~", "node_modules/")) or locations.is_absolute(path):
        return False
    words = re.findall(r"[a-z]{2,}", re.sub(r"\.\w+$", "", path.lower()))
    return not all(map(_USUAL_WORDS.fullmatch, words))


def _plain_name(path: str) -> str:
    return re.sub(r"[-_. ]", "", path.rpartition("/")[2].casefold())
