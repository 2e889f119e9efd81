"""Find and read: opening the viewer."""

import os
import subprocess

from betterdb.cli.common import Arguments, Commands, add_command, ask, report
from betterdb.core.operations.viewer import OPEN_VIEWER
from betterdb.host.children import python_module


def register(commands: Commands) -> None:
    parser = add_command(commands, "ui", ui, "ui --no-open")
    parser.add_argument("--no-open", action="store_true", help="only print the address")


def ui(arguments: Arguments) -> None:
    """Open the viewer in your browser. Its address signs in once, and the page then works until the service stops."""
    address = ask(arguments, OPEN_VIEWER)
    report(arguments, address, address.url)
    if not arguments.no_open:
        _open_browser(address.url)


def _open_browser(url: str) -> None:
    """Open the URL from a process of its own: some browsers return only when they are closed, and many print."""
    # With no TERM, a text browser is not chosen: it could not run the page.
    variables = {name: value for name, value in os.environ.items() if name != "TERM"}
    quiet = subprocess.DEVNULL
    command = python_module("webbrowser", "-t", url)
    subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
