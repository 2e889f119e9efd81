"""Look after the store: changing the embedder."""

import os

from betterdb.cli.common import Arguments, Commands, add_command, ask, remark, report
from betterdb.core.operations.embeddings import MIGRATE, MigrationResult
from betterdb.core.settings import EMBEDDER_VARIABLES, parse_settings
from betterdb.frontends.connection import Connection
from betterdb.host import service_info
from betterdb.host.home import Home


def register(commands: Commands) -> None:
    parser = add_command(commands, "migrate-embeddings", migrate, "migrate-embeddings --model nomic-embed-text")
    parser.add_argument("--model", metavar="NAME", help="a model, or `builtin` (default: the configured one)")
    parser.add_argument("--dry-run", action="store_true", help="show the count, both models and an estimated time")
    parser.add_argument("--cancel", action="store_true", help="give up a migration, and keep the old vectors")


def migrate(arguments: Arguments) -> None:
    """Embed every memory with another model.

    Search answers from the old vectors until all the new ones are there. The workers carry the migration out, so it
    goes on if this command ends. Run it again to watch.
    """
    if arguments.cancel and (arguments.dry_run or arguments.model is not None):
        arguments.usage_error("--cancel goes with no other option")
    if arguments.model is not None and not arguments.model.strip():
        arguments.usage_error("--model needs a name")
    home = Home.from_environment()
    model = arguments.model and arguments.model.strip()
    service = Connection(home, remark, may_differ=EMBEDDER_VARIABLES)
    try:
        result = ask(arguments, MIGRATE, service, choice=home.settings().embedder, model=model)
    except KeyboardInterrupt:
        remark("A migration that has begun goes on. `betterdb migrate-embeddings --cancel` gives it up.")
        raise
    if not (arguments.dry_run or arguments.cancel):
        _update_settings(home)
    report(arguments, result, _describe(result))


def _update_settings(home: Home) -> None:
    """Correct saved settings that name the old embedder, and tell the user of variables that do."""
    state = service_info.read_generations(home)
    if state is None or (live := state.live) is None:
        return
    current = dict(zip(EMBEDDER_VARIABLES, (live.provider, live.model, live.dim), strict=True))
    saved = home.saved_settings()
    if not parse_settings({name: saved.get(name) for name in current}).embedder.fits(live):
        home.save_settings({name: value for name, value in current.items() if name in saved})
    if not home.settings().embedder.fits(live):
        lines = " ".join(f"{name}={value}" for name, value in current.items() if os.environ.get(name))
        remark(f"Your environment names another embedder, which this migration overrules. To agree, set {lines}.")


def _describe(result: MigrationResult) -> str:
    old = f"{result.from_model} ({result.from_dim} dimensions)" if result.from_model else "no embedder"
    new = f"{result.to_model} ({result.to_dim} dimensions)"
    match result.outcome:
        case "planned":
            time = _duration(result.estimated_seconds or 0)
            return f"{result.memories} memories would go from {old} to {new}, in about {time}. Nothing was changed."
        case "migrated":
            return f"{result.memories} memories went from {old} to {new}."
        case "cancelled":
            return f"The migration to {new} is cancelled. The store stays with {old}."
    if result.to_model is None:
        return "No migration is running."
    return f"Nothing to do: the {result.memories} memories are already embedded with {new}."


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:.1f} h"
