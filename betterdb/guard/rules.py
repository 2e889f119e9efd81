"""Finds the rules that bear on a path: its repository's, its workspace's and the user's own."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from betterdb.core.ids import derive_id
from betterdb.core.operations.rules import Constraint
from betterdb.git.repository import find_repository
from betterdb.git.subprojects import RULES_FILE
from betterdb.guard.rule_files import Rule, RuleFile, RuleFiles


@dataclass(frozen=True)
class Layer:
    """One rules file, as it applies to one path."""

    file: RuleFile
    root: Path
    """What its globs are relative to."""
    path: str
    is_personal: bool = False

    @property
    def documents(self) -> Path:
        """What its sources are relative to."""
        return self.file.path.parent if self.is_personal else self.root

    def components(self) -> list[str]:
        return self.file.map.components_of(self.path)

    def rules(self) -> list[Rule]:
        """The path's own rules, then those of what it depends on, then those for everything."""
        rule_map, own = self.file.map, self.components()
        needed = (other for name in own for other in rule_map.components[name].depends_on)
        reach = dict.fromkeys(name for name in (*own, *needed) if name in rule_map.components)
        order = {name: position for position, name in enumerate((*reach, ""))}
        return sorted((rule for rule in rule_map.rules if rule.component in order), key=lambda r: order[r.component])


def absolute(folder: str, path: str) -> Path:
    """Make a path absolute. Only its folder is resolved, as the file may be a link that leads out of the repository."""
    whole = Path(os.path.normpath(Path(folder, os.path.expanduser(path.replace("\0", "")))))  # noqa: PTH111
    return Path(os.path.realpath(whole.parent), whole.name)


def layers_for(files: RuleFiles, target: Path, folder: Path) -> list[Layer]:
    """Return the rules files that apply to `target`, the nearest first. Outside git, `folder` is the project."""
    is_folder = os.path.isdir(target)  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
    start = target if is_folder else target.parent
    repository = find_repository(start)
    top = repository.worktree if repository else folder if start.is_relative_to(folder) else None

    def inside(path: Path, root: Path) -> str:
        return f"{path.relative_to(root)}{'/' if is_folder else ''}"

    layers = []
    for root in (start, *start.parents):
        if repository and not root.is_relative_to(repository.worktree):
            break
        if file := files.load(root / RULES_FILE, only_own=repository is None):
            layers.append(Layer(file, root, inside(target, root)))
    if repository:  # a linked worktree may lie anywhere, and belongs to the workspace of the main checkout
        in_main = repository.main_worktree / target.relative_to(repository.worktree)
        for root in repository.main_worktree.parents:
            if file := files.load(root / RULES_FILE, only_own=True):
                layers.append(Layer(file, root, inside(in_main, root)))
    if top and (file := files.load(files.personal)):
        layers.append(Layer(file, top, inside(target, top), is_personal=True))
    return layers


def is_trusted(files: RuleFiles, layer: Layer, folder: Path) -> bool:
    """Say whether a layer may give orders to a conversation that started in `folder`, which the user trusts.

    It may if it is the user's own, lies under that folder, or applies to the folder itself.
    """
    if layer.is_personal or Path(os.path.realpath(layer.root)).is_relative_to(folder):
        return True
    return any(own.file.path == layer.file.path for own in layers_for(files, folder, folder))


def rule_id(rule: Rule) -> str:
    return f"rule:{derive_id(rule.level, rule.text)}"


def rule_line(rule: Rule | Constraint, *, is_stale: bool = False) -> str:
    labels = filter(None, (rule.component, rule.source and f"source: {rule.source}", "stale" if is_stale else ""))
    return f"- {rule.level.upper()}: {' '.join(rule.text.split())} ({'; '.join(labels)})".removesuffix(" ()")


def describe_broken_file(file: RuleFile) -> str:
    """Say that the file is broken, why, and what is served in its place."""
    if file.good_at_s is None:
        return f"{file.path} is broken, so none of its rules apply: {file.error}."
    age = _age(time.time() - file.good_at_s)
    return f"{file.path} is broken, so its last good version is served (stale, {age} old): {file.error}."


def _age(seconds: float) -> str:
    units = (("day", 86_400), ("hour", 3_600), ("minute", 60))
    unit, size = next((each for each in units if seconds >= each[1]), ("second", 1))
    count = max(0, int(seconds // size))
    return f"{count} {unit}{'' if count == 1 else 's'}"
