"""Work as a team: bringing earlier conversations and memories along."""

from betterdb.cli.common import Arguments, Commands, add_command
from betterdb.cli.sending import send_and_report


def register(commands: Commands) -> None:
    parser = add_command(commands, "send-history", send_history, "send-history")
    parser.add_argument("--dry-run", action="store_true", help="only count what would be sent")


def send_history(arguments: Arguments) -> None:
    """Copy the chosen projects' earlier conversations and memories to the team's server.

    They stay personal. Nothing that is forgotten or switched off is sent. It is safe to interrupt and to repeat.
    """
    send_and_report(arguments)
