"""Finds the rules whose source document has changed since they were written."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from betterdb.core.strings import one_line
from betterdb.git.runner import try_git
from betterdb.guard.rule_files import Rule, RuleFile

_BLAMED = re.compile(r"^([0-9a-f]{40,64}) \d+ \d+.*?^\t([^\n]*)", re.MULTILINE | re.DOTALL)
_HEADER = re.compile(r"\s*\[\[?\s*([\w.\"' -]+?)\s*\]")


def source_problems(file: RuleFile, folder: Path, rules: Sequence[Rule]) -> list[str]:
    """List the sources that are missing, or newer than their rule: by commits, or else by the files' times."""
    sources = {rule: rule.source.partition("#")[0] for rule in rules if rule.source and "://" not in rule.source}
    commits = _commits(file) if sources and not file.error else {}
    missing = [rule for rule, source in sources.items() if not os.path.exists(folder / source)]  # noqa: PTH110
    by_commit: defaultdict[str, list[Rule]] = defaultdict(list)
    for rule in sources:
        if rule not in missing:
            by_commit[commits.get(rule, "")].append(rule)
    changed: list[Rule] = []
    for commit, group in by_commit.items():
        paths = {sources[rule] for rule in group}
        listed = try_git(folder, "diff", "--name-only", "--relative", "-z", commit, "--", *paths) if commit else None
        if listed is None:
            written_s = file.good_at_s or file.path.stat().st_mtime
            changed += (rule for rule in group if (folder / sources[rule]).stat().st_mtime > written_s)
        else:
            changed += (rule for rule in group if os.path.normpath(sources[rule]) in listed.split("\0"))
    return [
        *(f'{rule.source}, the source of "{one_line(rule.text, 60)}", does not exist.' for rule in missing),
        *(f'{rule.source} changed after the rule "{one_line(rule.text, 60)}". Review the rule.' for rule in changed),
    ]


def _commits(file: RuleFile) -> dict[Rule, str]:
    """Return the latest commit among each rule's lines, or nothing for a rule with a line that is not committed."""
    blocks: list[list[str]] = []
    is_in_rule = False
    blamed = try_git(file.path.parent, "blame", "--line-porcelain", "--", file.path.name) or ""
    for commit, line in _BLAMED.findall(blamed):
        if (header := _HEADER.match(line)) and (is_in_rule := header[1] == "rules"):
            blocks.append([])
        if is_in_rule and line.strip():
            blocks[-1].append(commit)
    if len(blocks) != len(file.map.rules):
        return {}
    history = (try_git(file.path.parent, "rev-list", "HEAD", "--", file.path.name) or "").split()
    age = {commit: position for position, commit in enumerate(history)}
    latest = (min(block, key=lambda commit: age.get(commit, -1)) for block in blocks)
    return {rule: commit for rule, commit in zip(file.map.rules, latest, strict=True) if commit.strip("0")}
