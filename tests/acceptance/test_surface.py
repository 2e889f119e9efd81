"""The public surface only grows, and the docs agree with the code."""

import asyncio
import contextlib
import inspect
import re
import subprocess
import sys
import tempfile
import typing
from pathlib import Path

import msgspec

import betterdb
from betterdb.cli.completion import all_parsers
from betterdb.cli.install import Outcome
from betterdb.cli.main import build_parser
from betterdb.core.operations import team
from betterdb.core.operations.backup import Transferred
from betterdb.core.operations.conversations import Conversations, Handoff
from betterdb.core.operations.doctor import Diagnosis
from betterdb.core.operations.embeddings import MigrationResult
from betterdb.core.operations.failed import FailedItems
from betterdb.core.operations.forget import ForgetResult
from betterdb.core.operations.history import History, Story
from betterdb.core.operations.hits import Hit, Listing, Saved
from betterdb.core.operations.hooks import Brief, Injections, Switched
from betterdb.core.operations.index import Indexed
from betterdb.core.operations.ingest import IngestResult
from betterdb.core.operations.memories import Facts
from betterdb.core.operations.projects import ProjectInfo, Projects
from betterdb.core.operations.rules import Constraints, Review, RulesCheck
from betterdb.core.operations.scout import Scouted
from betterdb.core.operations.search import Detail, SearchResult
from betterdb.core.operations.send_history import SentHistory
from betterdb.core.operations.status import Replayed, Status
from betterdb.core.operations.upkeep import UpkeepReport
from betterdb.core.operations.viewer import ViewerAddress
from betterdb.core.operations.why import Why
from betterdb.frontends.mcp_server import build_server
from betterdb.service.team.operations import OFFERED
from tests.support.product import Product

ROOT = Path(__file__).parents[2]
PINNED = ROOT / "tests/fixtures/surface.txt"
ANSWERS = {
    Outcome: ["install", "uninstall"],
    IngestResult: ["ingest"],
    SearchResult: ["search"],
    Saved: ["remember", "update"],
    Facts: ["facts"],
    Detail: ["show"],
    Listing: ["list", "pin"],
    History: ["history"],
    Story: ["about"],
    ForgetResult: ["forget"],
    Projects: ["projects", "projects list"],
    ProjectInfo: ["projects merge"],
    Hit: ["pin ID", "unpin", "archive", "restore", "close"],
    UpkeepReport: ["maintain"],
    ViewerAddress: ["ui"],
    Transferred: ["export", "import"],
    MigrationResult: ["migrate-embeddings"],
    Brief: ["brief"],
    Injections: ["log"],
    Switched: ["pause", "resume", "off", "on"],
    RulesCheck: ["rules", "rules check"],
    Constraints: ["rules for"],
    Indexed: ["index"],
    team.Tokens: ["token", "token list", "token revoke"],
    team.TokenInfo: ["token add"],
    team.Membership: ["connect"],
    team.Shared: ["share"],
    SentHistory: ["send-history"],
    Status: ["status", "start"],
    Replayed: ["replay"],
    FailedItems: ["failed"],
    Diagnosis: ["doctor"],
    Conversations: ["conversations"],
    Handoff: ["handoff"],
    Why: ["why"],
    Scouted: ["scout"],
    Review: ["rules review"],
}
"""The commands that print each type. A type also shows the fields inside a list that a run would leave empty."""
UNTYPED = {
    "rules init": [],
    "rules add": ["Amounts are cents"],
    "index --list-patterns": [],
    "disconnect": [],
    "stop": [],
}
"""The commands whose answer has no type, and so are run, with their arguments."""
ROUTES = ("search", "remember", "list", "show", "forget", "share", "projects", "membership")
"""Those in docs/teams.md."""


def fields(annotation, *, in_json=True):
    """Return the fields of a type, with nested ones as dotted paths."""
    if not (isinstance(annotation, type) and issubclass(annotation, msgspec.Struct)):
        return [path for inner in typing.get_args(annotation) for path in fields(inner, in_json=in_json)]
    paths = []
    for field in msgspec.structs.fields(annotation):
        name = field.encode_name if in_json else field.name
        paths += [name, *(f"{name}.{path}" for path in fields(field.type, in_json=in_json))]
    return paths


def command_surface(product):
    for command in all_parsers(build_parser()):
        yield command.prog, [flag for action in command._actions for flag in action.option_strings if flag != "-h"]
    for answer, commands in ANSWERS.items():
        for command in commands:
            yield f"betterdb {command} --json", fields(answer)
    for command, arguments in UNTYPED.items():
        yield f"betterdb {command} --json", list(product.json(*command.split(), *arguments))


def mcp_surface():
    server = build_server(lambda *_: "", "/", code_tools=True)
    for tool in asyncio.run(server.list_tools()):
        yield f"tool {tool.name}", list(tool.input_schema["properties"])
    yield "resources", [str(resource.uri) for resource in asyncio.run(server.list_resources())]


def team_surface():
    yield "POST /v1/add result", fields(OFFERED["add"].answer)
    for name in ROUTES:
        unshown = {"folder", "branch", "commit"} if name == "remember" else {"folder"}  # no command takes these
        yield f"POST /v1/{name}", [field for field in fields(OFFERED[name].request) if field not in unshown]


def python_surface():
    yield "python", betterdb.__all__
    yield "python errors", [name for name, value in inspect.getmembers(betterdb, is_error)]
    yield "python MemoryStore()", list(inspect.signature(betterdb.MemoryStore).parameters)
    for name, method in inspect.getmembers(betterdb.MemoryStore, inspect.isfunction):
        if not name.startswith("_"):
            yield f"python MemoryStore.{name}()", list(inspect.signature(method).parameters)[1:]
            if result := fields(typing.get_type_hints(method).get("return"), in_json=False):
                yield f"python MemoryStore.{name}() result", result


def is_error(value):
    return isinstance(value, type) and issubclass(value, Exception)


def surface(product):
    """Return each command, answer, tool, route and method, with the names that it takes or gives."""
    return dict([*command_surface(product), *mcp_surface(), *team_surface(), *python_surface()])


def test_the_readmes_python_example_runs(shared_product):
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)

    done = subprocess.run(
        [sys.executable, "-c", example], env=shared_product.env, capture_output=True, text=True, check=True
    )

    assert "Amounts are integer cents" in done.stdout


def test_nothing_that_was_released_is_gone(shared_product):
    now = surface(shared_product)
    pinned = {line.partition(":")[0]: line.partition(":")[2].split() for line in PINNED.read_text().splitlines()}

    assert [name for name in pinned if name not in now] == []
    assert [(name, word) for name, words in pinned.items() for word in words if word not in now[name]] == []


def test_the_answer_of_every_command_with_json_is_known():
    known = {f"betterdb {command}" for commands in (UNTYPED, *ANSWERS.values()) for command in commands}
    with_json = {each.prog for each in all_parsers(build_parser()) if "--json" in each._option_string_actions}

    assert with_json - known <= {"betterdb"}


if __name__ == "__main__":  # python -m tests.acceptance.test_surface pins what is there now
    with tempfile.TemporaryDirectory() as scratch, contextlib.closing(Product(Path(scratch))) as product:
        lines = [f"{name}: {' '.join(words)}".rstrip() + "\n" for name, words in surface(product).items()]
    PINNED.write_text("".join(lines))
