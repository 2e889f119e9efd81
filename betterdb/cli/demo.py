"""Set up: a demo with a few example conversations in a throwaway data folder."""

import os
import tempfile
import textwrap
from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, ask, remark, say
from betterdb.cli.descriptions import describe_ingest
from betterdb.core.operations.hooks import BRIEF
from betterdb.core.operations.ingest import INGEST
from betterdb.core.operations.search import SEARCH
from betterdb.core.settings import PREFIX
from betterdb.core.times import day_of
from betterdb.frontends import launcher
from betterdb.frontends.connection import Connection
from betterdb.host.home import Home

EXAMPLES = Path(__file__).parent / "examples"
QUESTIONS = (
    "Why don't we store prices as floats?",
    "What made the checkout tests fail at random?",
    "When do we release to production?",
    "parseWebhookSignature",
)


def register(commands: Commands) -> None:
    add_command(commands, "demo", demo, "demo", json=False)


def demo(arguments: Arguments) -> None:
    """Ingest a few example conversations into a throwaway data folder, show their brief, and search them."""
    # The user's own settings could lead the examples into a real store, or start a slow chat model.
    for name in [name for name in os.environ if name.startswith(PREFIX) and name != PREFIX + "OLLAMA_URL"]:
        del os.environ[name]
    os.environ[PREFIX + "EMBED_PROVIDER"] = "builtin"
    os.environ[PREFIX + "SUMMARIZE_MODEL"] = "none"
    with tempfile.TemporaryDirectory(prefix="betterdb-demo-") as folder:
        home = Home.at(folder)
        try:
            _show(arguments, Connection(home, remark), folder)
        finally:
            launcher.stop(home)
    say("\nThe demo's data is gone. `betterdb install` sets up your agents, and offers to import their history.")


def _show(arguments: Arguments, service: Connection, folder: str) -> None:
    say("Ingesting example conversations about a web shop.")
    result = ask(arguments, INGEST, service, folder=folder, project="shop", paths=[str(EXAMPLES)], wait=True)
    say(" ".join([describe_ingest(result), *result.notices]))
    say("\nA new conversation starts with this brief:\n")
    say(ask(arguments, BRIEF, service, folder=folder, project="shop").text)
    for question in QUESTIONS:
        say(f"\n? {question}")
        for hit in ask(arguments, SEARCH, service, folder=folder, project="shop", query=question, limit=1).hits:
            say(f"  {day_of(hit.created_at)}, in the conversation “{hit.session_id}”:")
            for line in hit.text.splitlines():
                say(textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="      "))
