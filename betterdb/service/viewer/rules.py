"""The rules files that apply in a project, or anywhere below its folder, whole."""

from pathlib import Path

from betterdb.core.operations.base import Answer, InProject
from betterdb.git.repository import find_repository
from betterdb.git.subprojects import RULES_FILE
from betterdb.guard.rule_files import Component, Rule, RuleFile
from betterdb.guard.rule_reports import check, files_in
from betterdb.guard.rules import describe_broken_file, layers_for
from betterdb.service.context import Context


class RulesFile(Answer, frozen=True, kw_only=True):
    path: str
    stale: bool
    components: dict[str, Component]
    rules: tuple[Rule, ...]


class Rules(Answer, frozen=True, kw_only=True):
    files: list[RulesFile]
    problems: list[str]


def rules(context: Context, request: InProject, owner: str) -> Rules:
    """List the rules files of a project, or with none, of all. They are checked only for one project at a time."""
    paths = [request.folder] if request.project else [each.path for each in context.store.catalog.projects()]
    folders = [Path(path) for path in paths if path not in ("", "/") and Path(path).is_dir()]
    personal = context.rule_files.load(context.rule_files.personal)
    own = [file for folder in folders for file in _files(context, folder)]
    files = {file.path: file for file in (*own, personal) if file}.values()
    if request.project and own and _is_listed(folders[0]):
        problems = check(context.rule_files, folders[0]).problems
    else:
        problems = [describe_broken_file(file) for file in files if file.error]
    shown = [
        RulesFile(path=str(file.path), stale=bool(file.error), components=file.map.components, rules=file.map.rules)
        for file in files
    ]
    return Rules(files=shown, problems=problems)


def _files(context: Context, folder: Path) -> list[RuleFile]:
    if _is_listed(folder):
        return [file for file, _ in files_in(context.rule_files, folder).values()]
    return [layer.file for layer in layers_for(context.rule_files, folder, folder)]


def _is_listed(folder: Path) -> bool:
    """Say whether to look through a folder. One that is no repository may be as large as the user's home."""
    return find_repository(folder) is not None or (folder / RULES_FILE).is_file()
