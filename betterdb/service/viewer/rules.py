"""The rules files that apply in a project, whole."""

from pathlib import Path

from betterdb.core.operations.base import Answer, Name, Request
from betterdb.guard.rule_files import Component, Rule
from betterdb.guard.rule_reports import check
from betterdb.guard.rules import describe_broken_file, layers_for
from betterdb.service.context import Context


class RulesRequest(Request, frozen=True, kw_only=True):
    project: Name | None = None
    """An id. The page never names a folder."""


class RulesFile(Answer, frozen=True, kw_only=True):
    path: str
    stale: bool
    components: dict[str, Component]
    rules: tuple[Rule, ...]


class Rules(Answer, frozen=True, kw_only=True):
    files: list[RulesFile]
    problems: list[str]


def rules(context: Context, request: RulesRequest, owner: str) -> Rules:
    """List the rules files. They are checked only for one project at a time, as that lists its repository."""
    projects = [each for each in context.store.catalog.projects() if request.project in (None, each.pk)]
    folders = [Path(each.path) for each in projects if each.path and Path(each.path).is_dir()]
    layers = (layer for folder in folders for layer in layers_for(context.rule_files, folder, folder))
    files = {layer.file.path: layer.file for layer in layers}.values()
    if files and request.project:
        problems = check(context.rule_files, folders[0]).problems
    else:
        problems = [describe_broken_file(file) for file in files if file.error]
    shown = [
        RulesFile(path=str(file.path), stale=bool(file.error), components=file.map.components, rules=file.map.rules)
        for file in files
    ]
    return Rules(files=shown, problems=problems)
