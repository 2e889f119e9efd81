"""Save and change: what a person does to one memory."""

from collections.abc import Sequence

from betterdb.cli.common import Arguments, Commands, add_command, add_project, ask, number_between, report
from betterdb.core.errors import InputError
from betterdb.core.kinds import KINDS
from betterdb.core.operations import memories
from betterdb.core.operations.hits import Hit
from betterdb.core.strings import one_line


def register(commands: Commands) -> None:
    parser = add_command(commands, "remember", remember, 'remember "We deploy on Tuesdays" --tag ops')
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument("--kind", choices=KINDS, default="decision", help="default: decision")
    add_project(parser)
    parser.add_argument("--tag", action="append", default=[], help="may be repeated")
    fraction = number_between(float, 0, 1)
    parser.add_argument("--importance", type=fraction, default=0.8, metavar="X", help="from 0 to 1 (default: 0.8)")

    parser = add_command(commands, "update", update, 'update 3f2b8c1e5a474d09 "We deploy on Tuesdays"')
    parser.add_argument("id", metavar="ID")
    parser.add_argument("text", nargs="+", metavar="TEXT")

    parser = add_command(commands, "pin", pin, 'pin 3f2b8c1e5a474d09 --reason "cost us a weekend"')
    parser.add_argument("id", nargs="?", metavar="ID")
    parser.add_argument("--reason", metavar="TEXT", help="why it is pinned")
    add_project(parser)
    for run in (unpin, archive, restore, close):
        add_command(commands, run.__name__, run, f"{run.__name__} 3f2b8c1e5a474d09").add_argument("id", metavar="ID")


def remember(arguments: Arguments) -> None:
    """Store one memory. It is durable and searchable on return."""
    saved = ask(arguments, memories.REMEMBER, text=" ".join(arguments.text), tags=arguments.tag)
    report(arguments, saved, f"Remembered as {saved.id} in the project {saved.project}.", notices=saved.notices)


def update(arguments: Arguments) -> None:
    """Correct a memory. The old text stays in its history."""
    saved = ask(arguments, memories.UPDATE, text=" ".join(arguments.text))
    is_unchanged = saved.id == arguments.id
    outcome = "It says that already." if is_unchanged else f"{saved.id} replaces {arguments.id}."
    report(arguments, saved, outcome, notices=saved.notices)


def pin(arguments: Arguments) -> None:
    """Pin a memory: it opens each brief, and never ages.

    With no ID, list the project's pinned memories.
    """
    if arguments.id is not None:
        hit = ask(arguments, memories.PIN, reason=arguments.reason or None)
        _report_change(arguments, hit, "is pinned", hit.notices)
        return
    if arguments.reason:
        raise InputError("--reason needs the ID of the memory to pin.")
    listing = ask(arguments, memories.PINNED)
    rows = (f"{hit.id}  {one_line(hit.text, 80)}  ({hit.pinned})" for hit in listing.memories)
    report(arguments, listing, "\n".join(rows) or "Nothing is pinned here.")


def unpin(arguments: Arguments) -> None:
    """Take a memory's pin away."""
    _report_change(arguments, ask(arguments, memories.UNPIN), "is not pinned")


def archive(arguments: Arguments) -> None:
    """Put a memory into the archive. It is not injected, and can be restored."""
    _report_change(arguments, ask(arguments, memories.ARCHIVE), "is in the archive")


def restore(arguments: Arguments) -> None:
    """Bring a memory back from the archive, or reopen a closed one."""
    _report_change(arguments, ask(arguments, memories.RESTORE), "is out of the archive, and open")


def close(arguments: Arguments) -> None:
    """Close a thread or a warning, so that it stays out of briefs. Search still finds it."""
    hit = ask(arguments, memories.CLOSE)
    report(arguments, hit, f"Closed: {one_line(hit.text, 100)}")


def _report_change(arguments: Arguments, hit: Hit, outcome: str, notices: Sequence[str] = ()) -> None:
    report(arguments, hit, f"{hit.id} {outcome}: {one_line(hit.text, 80)}", notices=notices)
