"""What `send-history`, `connect` and `import` share: sending earlier history to the team, and saying what went."""

import sys

from betterdb.cli.common import Arguments, ask, confirm, remark, report, say
from betterdb.core.errors import BetterDBError
from betterdb.core.operations.send_history import SEND_HISTORY, SentHistory

_LATER = "What this machine already has of these projects stays here. `betterdb send-history` sends it."


def send_and_report(arguments: Arguments) -> None:
    sent = ask(arguments, SEND_HISTORY)
    if not sent.projects:
        text = "This machine's own store has nothing to send of the chosen projects."
    else:
        text = f"Would send {_amount(sent)}." if getattr(arguments, "dry_run", False) else describe_sent(sent)
    report(arguments, sent, text, notices=sent.notices)


def offer_to_send_history(arguments: Arguments) -> None:
    """Ask on the terminal, after connecting. With no terminal, only say how it is done."""
    if not sys.stdin.isatty():
        return say(_LATER)
    try:
        found = ask(arguments, SEND_HISTORY, dry_run=True)
        if not found.projects:
            return None
        if confirm(f"This machine has {_amount(found)}. Copy them to the team's server, where they stay personal?"):
            return send_and_report(arguments)
    except BetterDBError as error:
        remark(f"The history was not sent, or only in part. {error}")
    return say(_LATER)


def describe_sent(sent: SentHistory) -> str:
    return f"Sent {_amount(sent)} to the team. New there: {sent.new_turns} turns, {sent.new_memories} saved memories."


def _amount(sent: SentHistory) -> str:
    return f"{sent.conversations} conversations and {sent.memories} saved memories of {', '.join(sent.projects)}"
