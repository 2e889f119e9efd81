"""The one rule for clear text and proxies, and the HTTP client for Ollama, hosted APIs and the team's server."""

import contextlib
import ipaddress
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

import httpx

from betterdb.core.errors import InputError


def is_this_machine(host: str) -> bool:
    """Return whether a host name or an address means this machine. No name is looked up."""
    name = host.lower().removesuffix(".")
    with contextlib.suppress(OSError, ValueError):
        name = socket.inet_ntoa(socket.inet_aton(name))  # short forms, such as 127.1
    try:
        address = ipaddress.ip_address(name)
    except ValueError:
        return name == "localhost" or name.endswith(".localhost")
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return address.is_loopback or address.is_unspecified


def check_clear_text(url: str, allowed: bool, remedy: str = "pass --allow-http") -> None:
    """Raise InputError if a secret sent to `url` would leave this machine unencrypted, unless that is `allowed`.

    `remedy` says how to allow it.
    """
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.scheme == "http" and not is_this_machine(host) and not allowed:
        raise InputError(
            f"The token or key was not sent: http:// would carry it to {host} in clear text. "
            f"Use an https:// address or, on a network that you trust, {remedy}."
        )


def http_client(url: str, headers: Mapping[str, str]) -> httpx.Client:
    """Return a client for `url` that follows no redirect.

    Only https:// to another machine takes the environment's proxy, which then sees nothing but the host's name.
    """
    parts = urlsplit(url)
    is_encrypted = parts.scheme == "https"
    may_use_proxy = is_encrypted and not is_this_machine(parts.hostname or "")
    direct = None if may_use_proxy else httpx.HTTPTransport(trust_env=is_encrypted)  # for SSL_CERT_FILE
    return httpx.Client(headers=headers, transport=direct, follow_redirects=False)
