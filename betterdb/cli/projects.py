"""Commands on projects."""

from betterdb.cli.common import Arguments, Commands, add_command, connect, here, printed_json, say
from betterdb.core.operations.base import Request
from betterdb.core.operations.projects import MERGE_PROJECTS, PROJECTS, MergeRequest


def register(commands: Commands) -> None:
    actions = add_command(commands, "projects", projects, "projects").add_subparsers(metavar="ACTION")
    add_command(actions, "list", projects, "projects list")
    parser = add_command(actions, "merge", merge, "projects merge shop-old shop")
    parser.add_argument("source", metavar="FROM", help="a name, id or folder")
    parser.add_argument("target", metavar="INTO", help="a name, id or folder")


def projects(arguments: Arguments) -> None:
    """List the projects."""
    answer = connect().call(PROJECTS, Request())
    if printed_json(arguments, answer):
        return
    width = max((len(project.name) for project in answer.projects), default=0)
    rows = (f"{each.id}  {each.name:{width}}  {each.memories:7} memories  {each.path}" for each in answer.projects)
    say("\n".join(rows) or "No projects yet. `betterdb ingest` and `betterdb remember` make them.")


def merge(arguments: Arguments) -> None:
    """Move one project's memories into another. What led to the first then leads to the second."""
    request = MergeRequest(folder=here(), source=arguments.source, target=arguments.target)
    project = connect().call(MERGE_PROJECTS, request)
    if not printed_json(arguments, project):
        say(f"Merged. {project.name} now has {project.memories} memories.")
