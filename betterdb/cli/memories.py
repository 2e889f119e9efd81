"""Save and change: what a person does to one memory."""

from collections.abc import Sequence

from betterdb.cli.common import Arguments, Commands, add_command, add_project, ask, number_between, report
from betterdb.core.errors import InputError
from betterdb.core.kinds import KINDS
from betterdb.core.operations import memories
from betterdb.core.operations.hits import Hit
from betterdb.core.profile import PROFILE_NAME
from betterdb.core.strings import one_line
from betterdb.core.times import day_of


def register(commands: Commands) -> None:
    parser = add_command(commands, "remember", remember, 'remember "We deploy on Tuesdays" --tag ops')
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument("--kind", choices=KINDS, default="decision", help="default: decision")
    add_project(parser)
    parser.add_argument("--tag", action="append", default=[], help="may be repeated")
    fraction = number_between(float, 0, 1)
    parser.add_argument("--importance", type=fraction, default=0.8, metavar="X", help="from 0 to 1 (default: 0.8)")

    parser.add_argument("--everywhere", action="store_true", help="save it in your profile, for all projects")
    parser.add_argument("--replaces", action="append", default=[], metavar="ID", help="a fact that it ends; repeatable")
    parser.add_argument("--file", metavar="PATH", help="the file that shows it")

    parser = add_command(commands, "facts", facts, "facts --confirm 3f2b8c1e5a474d09")
    add_project(parser)
    answer = parser.add_mutually_exclusive_group()
    answer.add_argument("--confirm", metavar="ID", help="make a suggested fact a standing one")
    answer.add_argument("--dismiss", metavar="ID", help="never suggest or inject it again")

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
    place = "your profile" if saved.project == PROFILE_NAME else f"the project {saved.project}"
    lines = [f"Remembered as {saved.id} in {place}."]
    if saved.replaced:
        lines.append(f"It replaces {', '.join(saved.replaced)}.")
    if saved.related:
        lines.append("Related facts. If it ends one, repeat the command with --replaces ID:")
        lines += (f"  {fact.id}  {one_line(fact.text, 100)}" for fact in saved.related)
    report(arguments, saved, *lines, notices=saved.notices)


def facts(arguments: Arguments) -> None:
    """List the current facts, your profile included, and the suggested ones to confirm or dismiss."""
    if arguments.confirm is not None:
        _report_change(arguments, ask(arguments, memories.CONFIRM_FACT, id=arguments.confirm), "is confirmed")
        return
    if arguments.dismiss is not None:
        _report_change(arguments, ask(arguments, memories.DISMISS_FACT, id=arguments.dismiss), "is dismissed")
        return
    found = ask(arguments, memories.FACTS)
    lines = [_fact_row(hit) for hit in found.facts] or ["There are no facts here yet. `betterdb remember` saves one."]
    if found.suggested:
        lines.append("\nSuggested. Answer with `betterdb facts --confirm ID` or `--dismiss ID`:")
        lines += map(_fact_row, found.suggested)
    report(arguments, found, *lines, notices=found.notices)


def _fact_row(hit: Hit) -> str:
    labels = (
        "everywhere" if hit.project == PROFILE_NAME and not hit.marks else "",
        "saved by an agent" if hit.is_saved_by_agent else "",
        f"shared by {hit.author}" if hit.author else "",
        *hit.marks,
    )
    noted = f"  ({'; '.join(filter(None, labels))})" if any(labels) else ""
    return f"{hit.id}  {day_of(hit.created_at)}  {one_line(hit.text, 300)}{noted}"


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
