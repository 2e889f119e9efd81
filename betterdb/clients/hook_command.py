"""The shell command that clients run for every hook event."""

import shlex
import sys
from pathlib import Path

from betterdb.clients.table import known_clients
from betterdb.host.home import Home


def hook_command(home: Home, client: str) -> str:
    """Return a command that cannot fail, even if the relay is gone: a client would drop the user's prompt."""
    relay = Path(__file__).with_name("relay.py")
    words = (sys.executable, "-IS", relay, client, home.path, home.service_socket)
    command = f"{shlex.join(map(str, words))} 2>/dev/null || true"
    return f"{{ {command}; }}" if known_clients()[client].needs_braces else command
