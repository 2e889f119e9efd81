"""The command that looks for faults."""

from betterdb.cli.common import Arguments, Commands, add_command, connect, printed_json, say
from betterdb.clients.installers.checks import client_findings
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.base import Request
from betterdb.core.operations.doctor import DOCTOR, Diagnosis, Finding
from betterdb.host.home import Home


def register(commands: Commands) -> None:
    add_command(commands, "doctor", doctor, "doctor --json")


def doctor(arguments: Arguments) -> None:
    """Look for faults, also those that leave a system which still answers. Exit status 1 means that there is one."""
    home = Home.from_environment()
    try:
        findings = connect().call(DOCTOR, Request()).findings
    except BetterDBError as error:
        findings = [Finding.of("service", str(error))]
        if waiting := sum(1 for folder in ("notes", "spool") for _ in (home.path / folder).glob("*.json")):
            problem = f"{waiting} hook events and captured items wait on disk for the service."
            findings.append(Finding(check="spool", problem=problem, remedy="They are taken in once it runs."))
    findings += client_findings(home)
    if not printed_json(arguments, Diagnosis(findings=findings)):
        say("\n".join(f"{each.check}: {each.problem}\n    {each.remedy}" for each in findings) or "No faults found.")
    if findings:
        raise BetterDBError(f"Faults found: {len(findings)}. Each is listed with its remedy.")
