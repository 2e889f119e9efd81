"""Embeddings from any OpenAI-compatible endpoint, and chat from one, from OpenRouter or from Anthropic."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from betterdb.core.errors import ModelReplyError, ModelUnavailableError
from betterdb.core.settings import PREFIX, Settings
from betterdb.providers.asking import with_schema
from betterdb.providers.endpoint import HttpChat, HttpEmbedder, messages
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
_UNFINISHED = re.compile("length|max_|exceeded|filter|safety|refusal|error|abort|pause", re.IGNORECASE)
"""Servers have many words for a whole reply, such as `stop`, `eos` or none. These are in those for the rest."""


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
        return unit_rows(rows, len(texts))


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
        described = messages(with_schema(instructions, schema), text)
        forms: list[Json] = [
            {
                # An own server may take the schema and ignore it.
                "messages": described if self.dialect == "own" else messages(instructions, text),
                "response_format": {"type": "json_schema", "json_schema": shape},
            },
            {"messages": described, "response_format": {"type": "json_object"}},
            {"messages": described},
        ]
        match self._post("/chat/completions", [form | options[self.dialect] for form in forms]).get("choices"):
            case [{"message": {"content": str(content), **more}, **choice}, *_]:
                if not more.get("refusal") and not _UNFINISHED.search(str(choice.get("finish_reason"))):
                    return content
        raise ModelReplyError(f"The reply of {self.name} was cut off, refused or empty.")


class AnthropicChat(HttpChat):
    def complete(self, instructions: str, text: str, schema: Json, temperature: float) -> str:
        # This version of the API refuses a temperature.
        shape = {"format": {"type": "json_schema", "schema": _unbounded(schema)}}
        fields = {"max_tokens": _REPLY_TOKENS, "system": instructions, "output_config": shape}
        match self._post("/messages", [{"messages": messages(None, text), **fields}]):
            case {"content": list(blocks), **more} if not _UNFINISHED.search(str(more.get("stop_reason"))):
                for block in blocks:
                    if isinstance(block, dict) and block.get("type") == "text":
                        return str(block.get("text"))
        raise ModelReplyError(f"The reply of {self.name} was cut off, refused or empty.")


def _unbounded(schema: object) -> object:
    """Return the schema without its bounds, which hosted APIs refuse. `ask` clips the reply to them instead."""
    if isinstance(schema, dict):
        return {key: _unbounded(value) for key, value in schema.items() if key not in _BOUNDS}
    return schema
