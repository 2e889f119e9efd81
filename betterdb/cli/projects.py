"""Look after the store: listing and merging projects."""

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.operations.projects import MERGE_PROJECTS, PROJECTS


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
    rows = (f"{each.id}  {each.name:{width}}  {each.memories:7} memories  {each.path}" for each in answer.projects)
    nothing = "No projects yet. `betterdb ingest` and `betterdb remember` make them."
    report(arguments, answer, "\n".join(rows) or nothing)


def merge(arguments: Arguments) -> None:
    """Move one project's memories into another. What led to the first then leads to the second."""
    project = ask(arguments, MERGE_PROJECTS)
    report(arguments, project, f"Merged. {project.name} now has {project.memories} memories.")
