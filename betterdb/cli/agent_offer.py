"""Offers, once, to have the user's own agent command write the cards and the facts."""

import shutil
import sys

from betterdb.cli.common import Arguments, confirm, remark
from betterdb.core.settings import PREFIX
from betterdb.host.home import Home
from betterdb.providers.agent_commands import AGENT_COMMANDS, STRETCH_TOKENS

_PROVIDER = f"{PREFIX}SUMMARIZE_PROVIDER"


def offer_agent_command(arguments: Arguments, home: Home) -> list[str]:
    """Ask on the terminal, and save a yes. Return notices. `--yes` does not accept it, as it costs money."""
    settings, asked = home.settings(), home.path / "agent-offered"
    found = [program for program in AGENT_COMMANDS if shutil.which(program)]
    if not found or asked.exists() or settings.summarize_model or _PROVIDER in home.saved_settings():
        return []
    program = next((each for each in found if any(each in name for name in arguments.client or ())), found[0])
    offer = (
        f"{AGENT_COMMANDS[program].title} can write each conversation's summary and facts in the background, past "
        "ones included. It is sent the redacted conversations of all your agents. That uses your plan or API credit: "
        f"at most {settings.summarize_daily_cap} calls a day, of up to about {STRETCH_TOKENS:,} tokens of text each."
    )
    how = f'To turn it on, put "{_PROVIDER}": "{program}" in {home.settings_file}.'
    if arguments.yes or not sys.stdin.isatty():
        asked.touch()
        return [f"{offer} {how}"]
    remark(offer)
    is_wanted = confirm(f"Use `{program}` for that?")
    asked.touch()
    if not is_wanted:
        return [f"`{program}` is not used for summaries. {how}"]
    home.save_settings({_PROVIDER: program})
    return [f"`{program}` writes the summaries and facts. `betterdb status` shows its use."]
