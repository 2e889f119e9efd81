"""Makes the HTTP client for Ollama, for hosted APIs and for the team's server."""

import ipaddress
from collections.abc import Mapping
from urllib.parse import urlsplit

import httpx


def http_client(url: str, headers: Mapping[str, str], *, trust_env: bool = True) -> httpx.Client:
    """Return a client for `url` that follows no redirect, and never reaches this machine through a proxy.

    With `trust_env`, it uses the proxy and the certificates that the environment names.
    """
    direct = httpx.HTTPTransport(trust_env=trust_env) if _is_loopback(urlsplit(url).hostname or "") else None
    return httpx.Client(headers=headers, trust_env=trust_env, transport=direct, follow_redirects=False)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
