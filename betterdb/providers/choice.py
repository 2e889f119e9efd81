"""Chooses the embedder and the chat model, and checks that the embedder still fits the stored vectors."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NoReturn
from urllib.parse import urlsplit

from msgspec.structs import replace

from betterdb.core.errors import BetterDBError, InputError, ModelMismatchError, ModelUnavailableError
from betterdb.core.records import EmbedderChoice, Generation, Generations
from betterdb.core.settings import Settings
from betterdb.host.home import Home
from betterdb.host.http import is_this_machine
from betterdb.providers import builtin, hosted
from betterdb.providers.agent import AgentChat
from betterdb.providers.agent_commands import AGENT_COMMANDS
from betterdb.providers.models import ChatModel, Embedder, Floats, Json
from betterdb.providers.ollama import OllamaChat, OllamaEmbedder, configured_address, full_url
from betterdb.providers.screening import screen

DEFAULT_EMBED_MODEL = "mxbai-embed-large"
DEFAULT_CHAT_MODEL = "mistral:7b"
NO_CHAT_MODEL = "none"

_BUILTIN_NAMES = ("builtin", builtin.MODEL)
_WIDTH_PROBE = "width"


@dataclass
class _NoChat:
    name: str
    reason: str
    stretch_tokens: int = 0

    def check(self) -> NoReturn:
        raise ModelUnavailableError(self.reason)

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        self.check()


class _CheckedEmbedder:
    """An embedder that has the width of every reply checked, since a server can change it under the same name."""

    def __init__(self, embedder: Embedder, check_width: Callable[[int], None]) -> None:
        self.batch_size = embedder.batch_size
        self._embedder = embedder
        self._check_width = check_width

    def identify(self) -> Generation:
        return self._embedder.identify()

    def embed(self, texts: Sequence[str]) -> Floats:
        vectors = self._embedder.embed(texts)
        self._check_width(vectors.shape[1])
        return vectors


class Models:
    """The models of one process. `make_embedder` takes a provider and a model's name."""

    def __init__(self, settings: Settings, make_embedder: Callable[[str, str], Embedder], chat: ChatModel) -> None:
        self.settings = settings
        self.chat = chat
        self._make_embedder = make_embedder
        self._embedders: dict[tuple[str, str], Embedder] = {}
        self._found: dict[Generation, Generation] = {}
        """What each stored embedder's name stood for when it was last looked up."""

    @classmethod
    def from_settings(cls, settings: Settings) -> "Models":
        """Set up the models. One that cannot be set up, as with a bad address or proxy, has an outage."""
        address = configured_address(settings)

        def make_embedder(provider: str, model: str) -> Embedder:
            try:
                if provider == "openai":
                    return hosted.make_embedder(settings, model)
                return builtin.BuiltinEmbedder() if provider == "builtin" else OllamaEmbedder(address, model)
            except InputError as error:
                raise ModelUnavailableError(str(error)) from None

        name, provider = settings.summarize_model or DEFAULT_CHAT_MODEL, settings.summarize_provider
        chat: ChatModel
        if name == NO_CHAT_MODEL:
            chat = _NoChat(name, "BETTERDB_SUMMARIZE_MODEL is `none`. Set it to a model to use one.")
        elif provider in AGENT_COMMANDS:
            chat = AgentChat(provider, settings.summarize_model, settings.summarize_daily_cap, Home.from_environment())
        else:
            try:
                chat = OllamaChat(address, name) if provider == "ollama" else hosted.make_chat(settings, provider, name)
            except InputError as error:
                chat = _NoChat(name, str(error))
        return cls(settings, make_embedder, chat)

    def remote_ollama_url(self) -> str | None:
        """Return Ollama's address if that is another machine's."""
        try:
            url = full_url(configured_address(self.settings))
        except InputError:
            return None
        return None if is_this_machine(urlsplit(url).hostname or "") else url

    def choose(self, workers_choice: EmbedderChoice | None = None) -> Generation:
        """Pick the embedder for a store that has none. A configured one is waited for, never replaced.

        If these settings leave it open, the one that other workers of the store are set up for counts as configured.
        """
        choice = self.settings.embedder
        if workers_choice and not choice.provider and not choice.model:
            choice = workers_choice
        return _checked_width(choice, self._identify(_named(choice)))

    def migration_target(self, stored: Generations, choice: EmbedderChoice, model: str | None) -> Generation:
        """Pick the embedder to migrate to: `model`, else a migration under way that fits `choice`, else `choice`."""
        if model:
            provider = None if choice.provider == "builtin" else choice.provider
            named = _named(EmbedderChoice(provider="builtin" if model in _BUILTIN_NAMES else provider, model=model))
            return self._identify(named)
        if stored.next and stored.accepts(choice):
            return self._identify((stored.next.provider, stored.next.model))
        live, named = stored.live, _named(choice)
        # With no model named, a store keeps its own. Only the built-in one gives way to a better one.
        if live and choice.model is None and live.provider != "builtin" and choice.provider in (None, live.provider):
            named = live.provider, live.model
        return _checked_width(choice, self._identify(named))

    def on_this_machine(self, stored: Generation) -> Generation:
        """Return `stored` if its embedder is known to run on this machine, and otherwise the built-in one."""
        is_elsewhere = self.remote_ollama_url() or stored.model.lower().endswith("cloud")
        if stored.provider == "builtin" or (stored.provider == "ollama" and not is_elsewhere):
            return stored
        return self._embedder("builtin", builtin.MODEL).identify()

    def embedder(self, stored: Generation) -> Embedder:
        """Return the embedder that made `stored`, having checked that it still is that model."""
        embedder = self._embedder(stored.provider, stored.model)
        found = embedder.identify()

        def check_width(dim: int) -> None:
            self._found[stored] = replace(found, dim=dim)
            self._check_name(stored)

        # Only a new reply can show that the stored width is back.
        check_width(found.dim if found.dim == stored.dim else embedder.embed([_WIDTH_PROBE]).shape[1])
        return _CheckedEmbedder(embedder, check_width)

    def check_settings(self, stored: Generations) -> None:
        """Raise if the settings ask for another embedder than the one that made the stored vectors."""
        choice = self.settings.embedder
        if stored.live is None or stored.accepts(choice):
            return
        named = _named(choice)
        if named is None or EmbedderChoice(provider=choice.provider, model=choice.model).fits(stored.live):
            raise _mismatch(stored.live, f"BETTERDB_EMBED_DIM asks for {choice.dim}")
        width = f", {choice.dim} dimensions" if choice.dim else ""
        raise _mismatch(stored.live, f"the settings ask for {named[1]} ({named[0]}{width})")

    def check_match(self, stored: Generations, timeout_s: float) -> None:
        """Raise at any mismatch that is known, or that the provider reveals in time. An outage is no mismatch."""
        self.check_settings(stored)
        if (live := stored.live) is None or stored.next:
            return

        def ask() -> None:
            with contextlib.suppress(BetterDBError):
                self.embedder(live).embed([_WIDTH_PROBE])

        if timeout_s:
            asking = threading.Thread(target=ask, daemon=True)
            asking.start()
            asking.join(timeout_s)
        self._check_name(live)

    def _check_name(self, stored: Generation) -> None:
        found = self._found.get(stored, stored)
        if not found.is_like(stored):
            digests = f", with digest {found.digest[:12]}, not {stored.digest[:12]}"
            detail = "" if found.digest == stored.digest else digests
            raise _mismatch(stored, f"that name now stands for another model, {found}{detail}")

    def _identify(self, named: tuple[str, str] | None) -> Generation:
        """Screen the named embedder. With none named, that is Ollama's default, or else the built-in one."""
        if named:
            return screen(self._embedder(*named))
        default = self._embedder("ollama", DEFAULT_EMBED_MODEL)  # a bad address is a fault, and no absence
        with contextlib.suppress(ModelUnavailableError):
            return screen(default)
        return self._embedder("builtin", builtin.MODEL).identify()

    def _embedder(self, provider: str, model: str) -> Embedder:
        if (provider, model) not in self._embedders:
            self._embedders.setdefault((provider, model), self._make_embedder(provider, model))
        return self._embedders[provider, model]


def _named(choice: EmbedderChoice) -> tuple[str, str] | None:
    """Return the provider and the model, unless the choice leaves both open."""
    provider, model = choice.provider, choice.model
    if provider == "builtin" or (provider is None and model == builtin.MODEL):
        return "builtin", builtin.MODEL
    if provider == "openai":
        return provider, model or hosted.DEFAULT_EMBED_MODEL
    return ("ollama", model or DEFAULT_EMBED_MODEL) if provider or model else None


def _checked_width(choice: EmbedderChoice, generation: Generation) -> Generation:
    if choice.dim not in (None, generation.dim):
        raise ModelMismatchError(
            f"BETTERDB_EMBED_DIM is {choice.dim}, but the embedder is {generation}. Correct the setting, or remove it."
        )
    return generation


def _mismatch(stored: Generation, but: str) -> ModelMismatchError:
    return ModelMismatchError(
        f"The stored vectors were made by {stored}, but {but}. "
        "Run `betterdb migrate-embeddings`, or go back to the stored model."
    )
