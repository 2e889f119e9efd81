"""Embeddings and chat from an Ollama server."""

import contextlib
import ipaddress
import os
import re
from collections.abc import Sequence
from typing import NoReturn
from urllib.parse import urlsplit

import httpx

from betterdb.core.errors import InputError, ModelReplyError, ModelUnavailableError
from betterdb.core.settings import Settings
from betterdb.host.http import http_client
from betterdb.providers.endpoint import Endpoint, HttpChat, HttpEmbedder, RejectedError, TimedOutError, messages
from betterdb.providers.models import Floats, Json, unit_rows

_QUICK_TIMEOUT_S = 2
_SHOW_TIMEOUT_S = 60
_CONTEXT_TOKENS = 8_192
_REPLY_TOKENS = 2_048
_DEFAULT_URL = "http://localhost:11434"
_LOOPBACK = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}
"""OLLAMA_HOST also tells the server where to listen. One that listens everywhere is reached on loopback."""
_DEAD_RUNNER = re.compile("no longer running|connection refused|actively refused")


def configured_address(settings: Settings) -> str:
    return settings.ollama_url or os.environ.get("OLLAMA_HOST", "").strip() or _DEFAULT_URL


def full_url(address: str) -> str:
    """Complete an address as Ollama's own tools do: `box` is `http://box:11434`, but `http://box` is on port 80."""
    address = address.strip("\"' ")
    with contextlib.suppress(ValueError):
        address = f"[{ipaddress.IPv6Address(address)}]"
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port if parts.scheme else parts.port or 11434
        host = _LOOPBACK.get(parts.hostname or "", parts.hostname)
        if parts.scheme not in ("", "http", "https"):
            raise ValueError(parts.scheme)
        return str(httpx.URL(scheme=parts.scheme or "http", host=host, port=port, path=parts.path.rstrip("/")))
    except (ValueError, httpx.InvalidURL):
        raise InputError(
            "Ollama's address is not valid. Write BETTERDB_OLLAMA_URL, or else OLLAMA_HOST, as http://host:port."
        ) from None


class _OllamaEndpoint(Endpoint):
    def __init__(self, address: str, model: str) -> None:
        url = full_url(address)
        where = f"Ollama at {url}"
        unreachable = f"Could not reach {where}. Start it with `ollama serve`, or set BETTERDB_OLLAMA_URL."
        client = http_client(url, {})
        super().__init__(client, url, _QUICK_TIMEOUT_S, where, unreachable, "Look at Ollama's log.")
        self._model = model
        self._missing = f"{where} has no model {model}. Run `ollama pull {model}`."

    def check(self) -> None:
        self.digest()

    def digest(self) -> str:
        """Return the model's digest. Raise if it is missing, or runs elsewhere though its name does not say so."""
        try:
            models = self.send("GET", "/api/tags", None, _QUICK_TIMEOUT_S)["models"] or []
            by_name = {str(each.get("name") or each["model"]).lower(): each for each in models}
        except (ModelReplyError, ModelUnavailableError, LookupError, TypeError, AttributeError):
            self._outage(self.unreachable)
        name = self._model.lower()
        found = by_name.get(name) or by_name.get(f"{name}:latest")
        if found is None:
            self._outage(self._missing)
        if found.get("remote_host") and not name.endswith("cloud"):
            self._outage(f"{self.where} would send text for {self._model} to another machine. Choose a local model.")
        return str(found.get("digest", ""))

    def post(self, path: str, forms: Sequence[Json], trivial: Json, timeout_s: float) -> Json:
        """Blame the input only if it fails twice, as a runner that was down may be back for the trivial request."""
        try:
            return super().post(path, forms, trivial, timeout_s)
        except TimedOutError:
            raise
        except ModelReplyError:
            return super().post(path, forms, trivial, timeout_s)

    def _refuse(self, response: httpx.Response, error: Json) -> NoReturn:
        answered = f"{self.where} answered with status {response.status_code} for {self._model}."
        if response.is_success:
            raise ModelReplyError(f"{self.where} sent a reply that could not be read.")
        if response.status_code == 400:
            if _DEAD_RUNNER.search(str(error.get("message"))):
                self._outage(f"{answered} Its runner is down, and it is tried again by itself.")
            raise RejectedError(answered)
        if response.status_code == 500:
            raise ModelReplyError(answered)
        self._outage(self._missing if response.status_code == 404 else f"{answered} It is tried again by itself.")


class OllamaEmbedder(HttpEmbedder):
    def __init__(self, address: str, name: str) -> None:
        super().__init__(_OllamaEndpoint(address, name), name, batch_size=8, provider="ollama")

    def _measure(self) -> int:
        shown = self.endpoint.send("POST", "/api/show", {"model": self.name}, _SHOW_TIMEOUT_S)
        # A chat model returns embeddings too, when asked, and they are poor.
        if "embedding" not in (shown.get("capabilities") or ["embedding"]):
            raise ModelUnavailableError(f"{self.name} is no embedding model. Set BETTERDB_EMBED_MODEL to one.")
        return super()._measure()

    def _request(self, texts: Sequence[str]) -> Floats:
        reply = self._post("/api/embed", texts, truncate=False)  # or a long text would lose its end silently
        return unit_rows(reply.get("embeddings", []), len(texts))


class OllamaChat(HttpChat):
    def __init__(self, address: str, name: str) -> None:
        super().__init__(_OllamaEndpoint(address, name), name)

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        options = {"num_ctx": _CONTEXT_TOKENS, "num_predict": _REPLY_TOKENS, "temperature": temperature}
        think = "low" if self.name.startswith("gpt-oss") else False  # gpt-oss ignores booleans
        fields = {"format": schema, "options": options, "think": think, "stream": False}
        form = {"messages": messages(instructions, text), **fields}
        reply = self._post("/api/chat", [form], format=None, options=options | {"num_predict": 1})
        match reply:
            case {"message": {"content": str(content)}} if reply.get("done_reason") != "length":
                return content
        raise ModelReplyError(f"The reply of {self.name} was cut off or empty.")
