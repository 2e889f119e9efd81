"""Embeddings from any OpenAI-compatible endpoint, and chat from one, from OpenRouter or from Anthropic."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.settings import PREFIX, Settings
from betterdb.providers.endpoint import HttpChat, HttpEmbedder
from betterdb.providers.hosted_endpoint import HostedEndpoint
from betterdb.providers.models import ChatModel, Embedder, Floats, Json, unit_rows

DEFAULT_EMBED_MODEL = "text-embedding-3-small"
URLS = {
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "anthropic": "https://api.anthropic.com/v1",
}

_ANTHROPIC_VERSION = "2026-10-21"
_REPLY_TOKENS = 8_192
"""Many hosted models think before they answer, out of the same allowance."""
_OWN_SERVER_REPLY_TOKENS = 2_048
_BOUNDS = ("maxLength", "minLength", "maxItems", "minItems", "minimum", "maximum")


def make_embedder(settings: Settings, model: str) -> Embedder:
    """Return the embedder, if the settings choose this provider. That a store names it is no leave to send text."""
    if settings.embed_provider != "openai":
        raise ModelUnavailableError(
            f"{model} is behind an OpenAI-compatible API, which the running service is not set up for. "
            f"Set {PREFIX}EMBED_PROVIDER=openai and run `betterdb stop`, or migrate to another embedder."
        )
    endpoint = _endpoint("openai", settings.embed_url, settings.embed_api_key, "EMBED", settings.allow_http)
    return OpenAIEmbedder(endpoint, model, settings.embed_batch_size, "openai")


def make_chat(settings: Settings, provider: str, model: str) -> ChatModel:
    endpoint = _endpoint(provider, settings.summarize_url, settings.summarize_api_key, "SUMMARIZE", settings.allow_http)
    if provider == "anthropic":
        return AnthropicChat(endpoint, model)
    is_own_server = provider == "openai" and not _is_makers(provider, settings.summarize_url)
    return OpenAIChat(endpoint, model, "own" if is_own_server else provider)


def _endpoint(provider: str, url: str | None, key: str | None, role: str, allow_http: bool) -> HostedEndpoint:
    """Return the endpoint. The maker's usual variable, such as OPENAI_API_KEY, goes only to the maker's address."""
    is_makers = _is_makers(provider, url)
    if is_makers and not key:
        key = os.environ.get(f"{provider.upper()}_API_KEY", "").strip()
    headers = {"anthropic-version": _ANTHROPIC_VERSION} if provider == "anthropic" else {}
    return HostedEndpoint(
        url or URLS[provider], key, PREFIX + role, needs_key=is_makers, headers=headers, allow_http=allow_http
    )


def _is_makers(provider: str, url: str | None) -> bool:
    return url is None or url.rstrip("/") == URLS[provider]


class OpenAIEmbedder(HttpEmbedder):
    def _request(self, texts: Sequence[str]) -> Floats:
        reply = self._post("/embeddings", [text if text.strip() else "." for text in texts])
        try:
            by_index = {each.get("index", at): each["embedding"] for at, each in enumerate(reply["data"])}
            rows = [by_index[at] for at in range(len(by_index))]
        except (LookupError, TypeError, AttributeError):
            rows = []
        vectors = unit_rows(rows, len(texts))
        if self._known and self._known.dim != vectors.shape[1]:
            self._known = None
            raise ModelUnavailableError(f"{self.name} now gives {vectors.shape[1]} dimensions. Run `betterdb status`.")
        return vectors


@dataclass
class OpenAIChat(HttpChat):
    dialect: str
    """`openai`, `openrouter`, or `own` for any other server."""

    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        # OpenAI's reasoning models refuse `max_tokens` and a temperature. A small model needs the schema's bounds.
        options: Json = {
            "openai": {"max_completion_tokens": _REPLY_TOKENS},
            "openrouter": {
                "max_tokens": _REPLY_TOKENS,
                "provider": {"require_parameters": True, "data_collection": "deny"},
            },
            "own": {"max_tokens": _OWN_SERVER_REPLY_TOKENS, "temperature": temperature},
        }
        shape = {"name": "reply", "strict": True, "schema": schema if self.dialect == "own" else _unbounded(schema)}
        fields = {"response_format": {"type": "json_schema", "json_schema": shape}, **options[self.dialect]}
        match self._post("/chat/completions", instructions, text, fields).get("choices"):
            case [{"finish_reason": "stop", "message": {"content": str(content), **more}}, *_]:
                if not more.get("refusal"):
                    return content
        raise ModelReplyError(f"The reply of {self.name} was cut off, refused or empty.")


class AnthropicChat(HttpChat):
    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        # This version of the API refuses a temperature.
        shape = {"format": {"type": "json_schema", "schema": _unbounded(schema)}}
        fields = {"max_tokens": _REPLY_TOKENS, "system": instructions, "output_config": shape}
        match self._post("/messages", None, text, fields):
            case {"stop_reason": "end_turn", "content": list(blocks)}:
                for block in blocks:
                    if isinstance(block, dict) and block.get("type") == "text":
                        return str(block.get("text"))
        raise ModelReplyError(f"The reply of {self.name} was cut off, refused or empty.")


def _unbounded(schema: object) -> object:
    """Return the schema without its bounds, which hosted APIs refuse. `ask` clips the reply to them instead."""
    if isinstance(schema, dict):
        return {key: _unbounded(value) for key, value in schema.items() if key not in _BOUNDS}
    return schema
