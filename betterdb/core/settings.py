"""Settings. Each field is the variable of the same name in capitals, after `BETTERDB_`."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Literal
from urllib.parse import parse_qsl, urlencode, urlsplit

import msgspec

from betterdb.core.errors import InputError
from betterdb.core.records import EmbedderChoice

PREFIX = "BETTERDB_"
EMBEDDER_VARIABLES = (f"{PREFIX}EMBED_PROVIDER", f"{PREFIX}EMBED_MODEL", f"{PREFIX}EMBED_DIM")
_VALKEY_SCHEMES = {"valkey": "redis", "valkeys": "rediss", "redis": "redis", "rediss": "rediss", "unix": "unix"}


class Settings(msgspec.Struct, frozen=True, kw_only=True, rename=lambda name: PREFIX + name.upper()):
    valkey_url: str | None = None
    ollama_url: str | None = None
    embed_provider: Literal["ollama", "builtin", "openai"] | None = None
    embed_model: str | None = None
    embed_dim: Annotated[int, msgspec.Meta(gt=0)] | None = None
    embed_url: str | None = None
    embed_api_key: str | None = None
    embed_batch_size: Annotated[int, msgspec.Meta(ge=1, le=2_048)] = 32
    summarize_provider: Literal["ollama", "openai", "openrouter", "anthropic", "claude", "codex", "gemini"] = "ollama"
    summarize_model: str | None = None
    summarize_url: str | None = None
    summarize_api_key: str | None = None
    summarize_daily_cap: Annotated[int, msgspec.Meta(ge=1)] = 40
    allow_http: bool = False
    age_weight: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0
    token_budget: Annotated[int, msgspec.Meta(ge=200, le=10_000)] = 2_000
    remind_to_save: bool = True
    context_file: str | None = None
    code_tools: bool = False
    idle_seconds: Annotated[int, msgspec.Meta(ge=0)] = 1_800

    def __repr__(self) -> str:
        """Show no values, as some are keys and passwords."""
        return "Settings(…)"

    @property
    def embedder(self) -> EmbedderChoice:
        return EmbedderChoice(provider=self.embed_provider, model=self.embed_model, dim=self.embed_dim)


def parse_settings(values: Mapping[str, object]) -> Settings:
    """Build settings from variables. An empty value counts as unset."""
    given = {name: str(value).strip() for name, value in values.items() if value is not None and str(value).strip()}
    for name in given.keys() & {PREFIX + "EMBED_PROVIDER", PREFIX + "SUMMARIZE_PROVIDER"}:
        given[name] = given[name].lower()
    if url := given.get(PREFIX + "VALKEY_URL"):
        given[PREFIX + "VALKEY_URL"] = valkey_url(url, PREFIX + "VALKEY_URL")
    try:
        return _checked(msgspec.convert(given, Settings, strict=False))
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        raise InputError(f"{name.strip('`')} is not valid: {problem}. See docs/configuration.md.") from error


def unknown_names(names: Iterable[str]) -> list[str]:
    """Return those that are no setting, and that `parse_settings` therefore ignores."""
    return [name for name in names if name not in Settings.__struct_encode_fields__]


def _checked(settings: Settings) -> Settings:
    is_hosted = settings.summarize_provider in ("openai", "openrouter", "anthropic")
    if is_hosted and not settings.summarize_model:
        raise InputError(
            f"{PREFIX}SUMMARIZE_PROVIDER is {settings.summarize_provider}. Set {PREFIX}SUMMARIZE_MODEL too."
        )
    return settings


def valkey_url(url: str, name: str) -> str:
    """Return the address as the drivers take it. `name` is what an error calls it."""
    scheme, separator, rest = url.partition("://")
    try:
        _ = urlsplit(url).port
        return _VALKEY_SCHEMES[scheme.lower()] + separator + rest
    except (KeyError, ValueError):
        raise InputError(
            f"{name} is not valid. Write it as redis://host:port, rediss://host:port or unix:///path."
        ) from None


def without_password(url: str) -> str:
    parts = urlsplit(url)
    credentials, _, host = parts.netloc.rpartition("@")
    user = credentials.partition(":")[0]
    query = urlencode([(key, value) for key, value in parse_qsl(parts.query) if "password" not in key])
    return f"{parts.scheme}://{user + '@' if user else ''}{host}{parts.path}{'?' + query if query else ''}"
