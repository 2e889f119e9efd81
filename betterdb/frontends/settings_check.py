"""Compares a caller's settings with those of the running service, and decides what follows from a difference."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from betterdb.core.settings import EMBEDDER_VARIABLES, PREFIX
from betterdb.host import service_info
from betterdb.host.home import Home

_STORE = f"{PREFIX}VALKEY_URL"
_TUNING = {f"{PREFIX}{name}" for name in ("EMBED_BATCH_SIZE", "AGE_WEIGHT", "TOKEN_BUDGET", "IDLE_SECONDS")}
"""These choose neither a store nor a model."""


class Difference(NamedTuple):
    action: Literal["tell", "restart", "refuse"]
    message: str


def compare_settings(home: Home, may_differ: Collection[str] = ()) -> Difference | None:
    """Return how the running service differs from the one that this process would start, if that matters.

    A restart only ever adds variables to the service, so two callers cannot restart it back and forth.
    """
    info, settings = service_info.read_service_info(home), home.settings()
    if info is None:
        return None
    if info.is_team_server and info.version != service_info.installed_version():
        return Difference("refuse", f"`betterdb serve` runs here in version {info.version}. Start it anew.")
    ours, variables = service_info.settings_hashes(settings), service_info.variables_set()
    different = {name for name in ours if ours[name] != info.settings.get(name)}
    # Hooks and MCP servers lack the shell's variables. They go along with its models, but never with its store.
    names = different - (info.variables - variables - {_STORE}) - set(may_differ)
    stored = service_info.read_generations(home) if names else None
    has_vectors = stored is not None and stored.live is not None
    if stored and has_vectors and stored.accepts(settings.embedder):
        names -= set(EMBEDDER_VARIABLES)
    if not names:
        return None
    problem = f"The running service has other values for {', '.join(sorted(names))}"
    if names <= _TUNING:
        return Difference("tell", f"{problem}, and goes on using them. Run `betterdb stop` to have yours used.")
    if info.is_team_server:
        return Difference("refuse", f"{problem}. Give this command the settings that `betterdb serve` has.")
    remedy = f"Run `betterdb stop`, and put the values in {home.settings_file}, where hooks and MCP servers find them."
    if _STORE in names and _STORE in variables | info.variables:  # a restart would divert other callers' text
        return Difference("refuse", f"{problem}, so it uses another store. {remedy}")
    if has_vectors and names & variables & set(EMBEDDER_VARIABLES):
        return Difference("refuse", f"{problem}. Unset yours, or run `betterdb migrate-embeddings` to change over.")
    return Difference("refuse" if different & info.variables else "restart", f"{problem}. {remedy}")
