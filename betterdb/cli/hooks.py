"""Steer the hooks: what they inject, and where memory is on."""

import os
from pathlib import Path

from betterdb.cli.common import Arguments, Commands, add_command, add_limit, add_project, ask, report
from betterdb.core.ids import short_session_id
from betterdb.core.operations.hooks import BRIEF, LOG, RATE, SWITCH
from betterdb.core.times import time_of


def register(commands: Commands) -> None:
    add_project(add_command(commands, "brief", brief, "brief"))
    parser = add_command(commands, "log", log, "log --limit 5")
    add_limit(parser, 20)
    rating = parser.add_mutually_exclusive_group()
    rating.add_argument("--not-useful", metavar="ID", help="keep this item from coming where it last came")
    rating.add_argument("--useful", metavar="ID", help="undo --not-useful")
    add_command(commands, "pause", pause, "pause")
    add_command(commands, "resume", resume, "resume")
    for name, run in (("off", off), ("on", on)):
        group = add_command(commands, name, run, f"{name} --path '~/clients/*'").add_mutually_exclusive_group()
        group.add_argument("--project", metavar="NAME", help="a project's name or folder (default: this folder's)")
        group.add_argument("--path", metavar="GLOB", help="every folder and file that matches")


def brief(arguments: Arguments) -> None:
    """Show the brief that a conversation here would start with."""
    answer = ask(arguments, BRIEF)
    report(arguments, answer, answer.text or "There is nothing to say yet.")


def log(arguments: Arguments) -> None:
    """Show what was injected, when, why, and what it cost. The latest first."""
    if id := arguments.not_useful or arguments.useful:
        rated = ask(arguments, RATE, id=id, is_useful=not arguments.not_useful)
        report(arguments, rated, f"It is kept from {rated.kept_from}." if rated.kept_from else "It may come again.")
        return
    answer = ask(arguments, LOG)
    lines = []
    for each in answer.injections:
        source = f"{each.client} {short_session_id(each.session_id)}"
        lines.append(f"{time_of(each.at)}  {source}  {each.event}  {each.tokens} tokens  {each.folder}")
        for item in each.items:
            text = "(no longer stored)" if item.text is None else item.text
            lines.append(f"  {item.id}  {item.why}{', followed up' if item.followed_up else ''}\n    {text}".rstrip())
    if answer.conversations_given:
        lines.append(f"{answer.followed_up} of {answer.conversations_given} conversations were followed up.")
    report(arguments, answer, "\n".join(lines) or "Nothing was injected yet.")


def pause(arguments: Arguments) -> None:
    """Stop capturing and injecting everywhere. What is said meanwhile is never picked up."""
    _switch(arguments, on=False, everything=True)


def resume(arguments: Arguments) -> None:
    """End a pause."""
    _switch(arguments, on=True, everything=True)


def off(arguments: Arguments) -> None:
    """Stop capturing and injecting for a project or a path. What is said meanwhile is never picked up."""
    _switch(arguments, on=False, pattern=_pattern(arguments.path))


def on(arguments: Arguments) -> None:
    """Undo `off`."""
    _switch(arguments, on=True, pattern=_pattern(arguments.path))


def _pattern(glob: str | None) -> str | None:
    """Expand a leading `~`, `.` or `..`."""
    pattern = glob and os.path.expanduser(glob)  # noqa: PTH111 (a glob is not a path)
    if pattern and pattern.partition("/")[0] in (".", ".."):
        return os.path.normpath(f"{Path.cwd()}/{pattern}")
    return pattern


def _switch(arguments: Arguments, *, on: bool, everything: bool = False, pattern: str | None = None) -> None:
    answer = ask(arguments, SWITCH, on=on, everything=everything, pattern=pattern)
    places = ", ".join(answer.off)
    report(arguments, answer, f"Memory is off for: {places}." if places else "Memory is on everywhere.")
