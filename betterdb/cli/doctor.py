"""Run and check the service: looking for faults."""

import contextlib
from collections.abc import Iterator

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.clients.installers.checks import check_clients, require_data_folder
from betterdb.core.errors import BetterDBError, InputError
from betterdb.core.operations.doctor import DOCTOR, Diagnosis, Finding
from betterdb.core.settings import unknown_names
from betterdb.host.files import full_disk
from betterdb.host.home import Home


def register(commands: Commands) -> None:
    add_command(commands, "doctor", doctor, "doctor --json")


def doctor(arguments: Arguments) -> None:
    """Look for faults, also those that leave a system which still answers. Exit status 1 means that there is one."""
    home = Home.from_environment()
    try:
        require_data_folder(home)
        findings = ask(arguments, DOCTOR).findings
    except (BetterDBError, OSError) as error:
        full = full_disk(home.path)
        findings = [Finding.of("disk", str(full)) if full else Finding.of("service", str(error))]
        if waiting := sum(1 for folder in ("notes", "spool") for _ in (home.path / folder).glob("*.json")):
            problem = f"{waiting} hook events and captured items wait on disk for the service."
            findings.append(Finding(check="spool", problem=problem, remedy="They are taken in once it runs."))
    clients = check_clients(home)
    findings += [*_ignored_settings(home), *clients.findings]
    text = "\n".join(f"{each.check}: {each.problem}\n    {each.remedy}" for each in findings)
    steps = (f"Next step: {each.problem}\n    {each.remedy}" for each in clients.next_steps)
    report(arguments, Diagnosis(findings=findings, next_steps=clients.next_steps), text or "No faults found.", *steps)
    if findings:
        raise BetterDBError(f"Faults found: {len(findings)}. Each is listed with its remedy.")


def _ignored_settings(home: Home) -> Iterator[Finding]:
    with contextlib.suppress(InputError):  # an unreadable file is the service's finding
        if names := unknown_names(home.saved_settings()):
            yield Finding(
                check="settings",
                problem=f"{home.settings_file} holds names that have no effect there: {', '.join(names)}.",
                remedy="Correct or remove them. docs/configuration.md lists the settings.",
            )
