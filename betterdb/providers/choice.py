"""Chooses the embedder and the chat model, and checks that the embedder still fits the stored vectors."""

import contextlib
import threading
from collections.abc import Callable
from typing import NoReturn

from betterdb.core.errors import BetterDBError, ModelMismatchError, ModelUnavailableError
from betterdb.core.records import EmbedderChoice, Generation, Generations
from betterdb.core.settings import Settings
from betterdb.providers import builtin, hosted
from betterdb.providers.models import ChatModel, Embedder, Json
from betterdb.providers.ollama import OllamaChat, OllamaEmbedder

DEFAULT_EMBED_MODEL = "mxbai-embed-large"
DEFAULT_CHAT_MODEL = "mistral:7b"
NO_CHAT_MODEL = "none"

_BUILTIN_NAMES = ("builtin", builtin.MODEL)


class _NoChat:
    name = NO_CHAT_MODEL

    def check(self) -> NoReturn:
        raise ModelUnavailableError("BETTERDB_SUMMARIZE_MODEL is `none`. Set it to a model to use one.")

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        self.check()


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
        def make_embedder(provider: str, model: str) -> Embedder:
            if provider == "openai":
                return hosted.make_embedder(settings, model)
            return builtin.BuiltinEmbedder() if provider == "builtin" else OllamaEmbedder(settings.ollama_url, model)

        name = settings.summarize_model or DEFAULT_CHAT_MODEL
        if name == NO_CHAT_MODEL:
            return cls(settings, make_embedder, _NoChat())
        if settings.summarize_provider == "ollama":
            return cls(settings, make_embedder, OllamaChat(settings.ollama_url, name))
        return cls(settings, make_embedder, hosted.make_chat(settings, settings.summarize_provider, name))

    def choose(self) -> Generation:
        """Pick the embedder for a store that has none. A configured one is waited for, never replaced."""
        choice = self.settings.embedder
        return _checked_width(choice, self._identify(_named(choice)))

    def migration_target(self, stored: Generations, choice: EmbedderChoice, model: str | None) -> Generation:
        """Pick the embedder to migrate to: `model`, else a migration under way that fits `choice`, else `choice`."""
        if model:
            provider = None if choice.provider == "builtin" else choice.provider
            named = _named(EmbedderChoice(provider="builtin" if model in _BUILTIN_NAMES else provider, model=model))
            return self._identify(named)
        if stored.next and stored.accepts(choice):
            return self._embedder(stored.next.provider, stored.next.model).identify()
        live, named = stored.live, _named(choice)
        # With no model named, a store keeps its own. Only the built-in one gives way to a better one.
        if live and choice.model is None and live.provider != "builtin" and choice.provider in (None, live.provider):
            named = live.provider, live.model
        return _checked_width(choice, self._identify(named))

    def embedder(self, stored: Generation) -> Embedder:
        """Return the embedder that made `stored`, having checked that it still is that model."""
        embedder = self._embedder(stored.provider, stored.model)
        self._found[stored] = embedder.identify()
        self._check_name(stored)
        return embedder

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
                self.embedder(live)

        if timeout_s:
            asking = threading.Thread(target=ask, daemon=True)
            asking.start()
            asking.join(timeout_s)
        self._check_name(live)

    def _check_name(self, stored: Generation) -> None:
        found = self._found.get(stored, stored)
        if not found.is_like(stored):
            digests = f"digest {found.digest[:12]}, not {stored.digest[:12]}"
            raise _mismatch(stored, f"that name now stands for another model, {found}, with {digests}")

    def _identify(self, named: tuple[str, str] | None) -> Generation:
        """Describe the named embedder. With none named, that is Ollama's default, or else the built-in one."""
        if named:
            return self._embedder(*named).identify()
        with contextlib.suppress(ModelUnavailableError):
            return self._embedder("ollama", DEFAULT_EMBED_MODEL).identify()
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
