"""Commands that show and steer what the hooks do."""

import os
from functools import partial

from betterdb.cli.common import (
    Arguments,
    Commands,
    add_command,
    add_limit,
    add_project,
    connect,
    here,
    printed_json,
    say,
)
from betterdb.core.operations.base import ById, Latest
from betterdb.core.operations.hooks import BRIEF, LOG, SWITCH, BriefRequest, SwitchRequest
from betterdb.core.operations.memories import CLOSE
from betterdb.core.strings import one_line


def register(commands: Commands) -> None:
    add_project(add_command(commands, "brief", brief, "brief"))
    add_limit(add_command(commands, "log", log, "log --limit 5"), 20)
    parser = add_command(commands, "close", close, "close 3f2b8c1e5a474d09")
    parser.add_argument("id", metavar="ID", help="as the brief shows it")
    add_command(commands, "pause", pause, "pause")
    add_command(commands, "resume", resume, "resume")
    for name, run in (("off", off), ("on", on)):
        group = add_command(commands, name, run, f"{name} --path '~/clients/*'").add_mutually_exclusive_group()
        group.add_argument("--project", metavar="NAME", help="a project's name or folder (default: this folder's)")
        group.add_argument("--path", metavar="GLOB", help="every folder and file that matches")


def brief(arguments: Arguments) -> None:
    """Show the brief that a conversation here would start with."""
    answer = connect().call(BRIEF, BriefRequest(folder=here(), project=arguments.project))
    if not printed_json(arguments, answer):
        say(answer.text or "There is nothing to say yet.")


def log(arguments: Arguments) -> None:
    """Show what was injected, when, why, and what it cost. The latest first."""
    answer = connect().call(LOG, Latest(limit=arguments.limit))
    if printed_json(arguments, answer):
        return
    for each in answer.injections:
        say(f"{each.at}  {each.client} {each.session_id[:8]}  {each.event}  {each.tokens} tokens  {each.folder}")
        for item in each.items:
            text = "(no longer stored)" if item.text is None else item.text
            say(f"  {item.id}  {item.why}\n    {text}".rstrip())
    if not answer.injections:
        say("Nothing was injected yet.")


def close(arguments: Arguments) -> None:
    """Close a thread or a warning, so that it stays out of briefs. Search still finds it."""
    hit = connect().call(CLOSE, ById(id=arguments.id))
    if not printed_json(arguments, hit):
        say(f"Closed: {one_line(hit.text, 100)}")


def pause(arguments: Arguments) -> None:
    """Stop capturing and injecting everywhere. What is said meanwhile is never picked up."""
    _switch(arguments, SwitchRequest(folder=here(), on=False, everything=True))


def resume(arguments: Arguments) -> None:
    """End a pause."""
    _switch(arguments, SwitchRequest(folder=here(), on=True, everything=True))


def off(arguments: Arguments) -> None:
    """Stop capturing and injecting for a project or a path. What is said meanwhile is never picked up."""
    _switch(arguments, _for_place(arguments)(on=False))


def on(arguments: Arguments) -> None:
    """Undo `off`."""
    _switch(arguments, _for_place(arguments)(on=True))


def _for_place(arguments: Arguments) -> partial[SwitchRequest]:
    pattern = arguments.path and os.path.expanduser(arguments.path)  # noqa: PTH111 (a glob is not a path)
    if pattern and pattern.partition("/")[0] in (".", ".."):
        pattern = os.path.normpath(f"{here()}/{pattern}")
    return partial(SwitchRequest, folder=here(), project=arguments.project, pattern=pattern)


def _switch(arguments: Arguments, request: SwitchRequest) -> None:
    answer = connect().call(SWITCH, request)
    if not printed_json(arguments, answer):
        say(f"Memory is off for: {', '.join(answer.off)}." if answer.off else "Memory is on everywhere.")
