"""Set up: connecting agent clients to the memory, and disconnecting them."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec

from betterdb.cli.agent_offer import offer_agent_command
from betterdb.cli.common import Arguments, Commands, add_command, ask, confirm, remark, report, say
from betterdb.cli.descriptions import describe_ingest, describe_learned
from betterdb.clients.client import Client
from betterdb.clients.installers import changes, permissions
from betterdb.clients.installers.changes import SetupChange
from betterdb.clients.installers.checks import rival_findings
from betterdb.clients.installers.entries import PLUGIN
from betterdb.clients.table import known_clients
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.operations.ingest import INGEST, IngestResult
from betterdb.host.home import Home


class Outcome(msgspec.Struct):
    """What `install` or `uninstall` did, as `--json` prints it."""

    clients: list[str]
    changed: list[str] = []
    backups: list[str] = []
    imported: IngestResult | None = None
    notices: list[str] = []
    errors: list[str] = []


def register(commands: Commands) -> None:
    names = list(known_clients())
    for name, run in (("install", install), ("uninstall", uninstall)):
        parser = add_command(commands, name, run, f"{name} --client codex")
        parser.add_argument("--client", action="append", choices=names, help="may be repeated (default: all found)")
        parser.add_argument("--yes", action="store_true", help="answer yes to every question")
        if run is install:
            parser.add_argument("--no-import", action="store_true", help="do not import past conversations")
            parser.add_argument("--no-allow", action="store_true", help="do not allow our tools in the clients")


def install(arguments: Arguments) -> None:
    """Register hooks, the MCP server and skills with your agent clients, and import their past conversations."""
    home = Home.from_environment()
    home.settings()  # a bad value must not be saved
    home.folder("run")  # nor a data folder pinned that cannot be used
    clients = _chosen(arguments)
    if not clients:
        raise InputError(f"Found no agent client. Name one with --client: {', '.join(known_clients())}.")
    outcome = Outcome([client.name for client in clients])
    wanted = [changes.saving_settings(home)]
    for client in clients:
        if changes.uses_plugin(client):
            outcome.notices.append(f"{client.title} gets its hooks, MCP server and skills from the plugin.")
        else:
            wanted += changes.installing(client, home)
        outcome.notices += (f"{finding.problem} {finding.remedy}" for finding in rival_findings(client))
    _apply(arguments, wanted, outcome)
    outcome.notices += (client.first_step for client in clients if str(client.hooks_file) in outcome.changed)
    if not arguments.no_allow:
        _offer_permissions(
            arguments, [each for client in clients for each in permissions.allowing(client, home)], outcome
        )
    outcome.notices += offer_agent_command(arguments, home)
    if not arguments.no_import:
        _import(arguments, clients, outcome)
    _finish(arguments, outcome)


def uninstall(arguments: Arguments) -> None:
    """Remove our hooks, MCP server, skills and permissions from your agent clients. The memories are kept."""
    home, clients = Home.from_environment(), _chosen(arguments)
    outcome = Outcome([client.name for client in clients])
    steps = (changes.uninstalling, permissions.disallowing)
    _apply(arguments, [change for client in clients for step in steps for change in step(client, home)], outcome)
    if any(map(changes.uses_plugin, clients)):
        outcome.notices.append(f"The plugin is still on. Remove it with `claude plugin uninstall {PLUGIN}`.")
    outcome.notices.append(f"The memories are kept, in {home.path} or in the Valkey that you configured.")
    _finish(arguments, outcome)


def _chosen(arguments: Arguments) -> list[Client]:
    if arguments.client:
        return [client for client in known_clients().values() if client.name in arguments.client]
    return [client for client in known_clients().values() if changes.is_present(client)]


def _apply(arguments: Arguments, wanted: Iterable[SetupChange], outcome: Outcome) -> None:
    """List the changes that are needed, ask, and make them. One that fails does not hold up the others."""
    needed = _listed(arguments, wanted, outcome)
    if needed and not arguments.yes and not confirm("Make these changes?"):
        raise InputError("Nothing was changed. Add --yes to make these changes.")
    _make(arguments, needed, outcome)
    if outcome.changed or not outcome.errors:
        _tell(arguments, "The changes are made." if needed else "Nothing needs to change.")


def _offer_permissions(arguments: Arguments, wanted: Iterable[SetupChange], outcome: Outcome) -> None:
    needed = _listed(arguments, wanted, outcome)
    if needed and (arguments.yes or confirm("Let your agents read memory and save facts without asking each time?")):
        _make(arguments, needed, outcome)


def _listed(arguments: Arguments, wanted: Iterable[SetupChange], outcome: Outcome) -> list[SetupChange]:
    """Show and return the changes that are needed."""
    needed: list[SetupChange] = []
    for change in wanted:
        with _noting_failure(change, outcome):
            if change.is_needed():
                needed.append(change)
                _tell(arguments, f"{change.path}\n    {change.what}")
    return needed


def _make(arguments: Arguments, needed: Iterable[SetupChange], outcome: Outcome) -> None:
    for change in needed:
        with _noting_failure(change, outcome):
            if backup := change.make(back_up=str(change.path) not in outcome.changed):
                outcome.backups.append(str(backup))
                _tell(arguments, f"Backup: {backup}")
            outcome.changed.append(str(change.path))


def _tell(arguments: Arguments, text: str) -> None:
    (remark if arguments.json else say)(text)


@contextlib.contextmanager
def _noting_failure(change: SetupChange, outcome: Outcome) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        outcome.errors.append(str(error))
    except OSError as error:
        outcome.errors.append(f"Could not change {change.path}: {error.strerror}. Check its rights and the disk space.")


def _import(arguments: Arguments, clients: Sequence[Client], outcome: Outcome) -> None:
    """Offer to ingest the clients' past conversations. The newest go first, as the user may not wait for the end."""
    times: dict[Path, float] = {}
    for client in clients:
        try:
            times |= client.past_transcripts()
        except InputError as error:
            outcome.errors.append(str(error))
    files = sorted(times, key=times.__getitem__, reverse=True)
    folders = {client.name: str(client.folder) for client in clients if client.memory_files()}
    also = ", and your agents' own memory files" if folders else ""
    if not (files or folders) or not (arguments.yes or confirm(f"Import {len(files)} past conversations{also}?")):
        return
    remark(f"Importing {len(files)} past conversations, newest first. After Ctrl-C, `betterdb install` resumes it.")
    try:
        outcome.imported = ask(arguments, INGEST, paths=[str(file) for file in files], client_folders=folders)
    except InputError as error:  # none of the files is a transcript, which does not make the installation a failure
        outcome.notices.append(str(error))
    except BetterDBError as error:
        outcome.errors.append(f"The import did not finish; `betterdb install` goes on with it. {error}")


def _finish(arguments: Arguments, outcome: Outcome) -> None:
    # Gemini CLI has hooks and servers in one file.
    outcome.changed, outcome.errors = list(dict.fromkeys(outcome.changed)), list(dict.fromkeys(outcome.errors))
    lines, notices = outcome.notices, []
    if imported := outcome.imported:
        lines, notices = (
            [describe_ingest(imported), *describe_learned(imported), *lines],
            [*imported.errors, *imported.notices],
        )
    report(arguments, outcome, *lines, notices=notices)
    if outcome.errors:
        raise BetterDBError(" ".join(outcome.errors))
