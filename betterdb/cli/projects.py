"""Look after the store: listing and merging projects."""

import re
from collections import defaultdict

from msgspec.structs import replace

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.operations.projects import MERGE_PROJECTS, PROJECTS, ProjectInfo, SuggestedMerge


def register(commands: Commands) -> None:
    actions = add_command(commands, "projects", projects, "projects").add_subparsers(metavar="ACTION")
    add_command(actions, "list", projects, "projects list")
    parser = add_command(actions, "merge", merge, "projects merge shop-old shop")
    parser.add_argument("source", metavar="FROM", help="a name, id or folder")
    parser.add_argument("target", metavar="INTO", help="a name, id or folder")


def projects(arguments: Arguments) -> None:
    """List the projects."""
    answer = ask(arguments, PROJECTS)
    width = max((len(project.name) for project in answer.projects), default=0)
    lines = [f"{each.id}  {each.name:{width}}  {each.memories:7} memories  {_where(each)}" for each in answer.projects]
    if pairs := _namesakes(answer.projects):
        lines += ["", "These have one name, but nothing shows that they are one repository. If they are, run:"]
        lines += (f"  betterdb projects merge {a.id} {b.id}  # {_where(a)} into {_where(b)}" for a, b in pairs)
    answer = replace(answer, suggested_merges=[SuggestedMerge(source=a.id, target=b.id) for a, b in pairs])
    nothing = "No projects yet. `betterdb ingest` and `betterdb remember` make them."
    report(arguments, answer, "\n".join(lines) or nothing)


def _where(project: ProjectInfo) -> str:
    return f"{project.path} ({project.remote})" if project.path and project.remote else project.path or project.remote


def _namesakes(projects: list[ProjectInfo]) -> list[tuple[ProjectInfo, ProjectInfo]]:
    """Pair each project with the largest of its name. Case and punctuation do not count."""
    groups = defaultdict(list)
    for project in sorted(projects, key=lambda each: -each.memories):
        groups[re.sub(r"[-_. ]", "", project.name.casefold())].append(project)
    return [(other, largest) for largest, *others in groups.values() for other in others]


def merge(arguments: Arguments) -> None:
    """Move one project's memories into another. What led to the first then leads to the second."""
    project = ask(arguments, MERGE_PROJECTS)
    report(arguments, project, f"Merged. {project.name} now has {project.memories} memories.")
