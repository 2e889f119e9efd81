"""The one rule for clear text and proxies, and the HTTP client for Ollama, hosted APIs and the team's server."""

import contextlib
import ipaddress
import socket
import ssl
import urllib.request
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
    Raise InputError if that proxy, or the environment's certificates, cannot be used.
    """
    parts = urlsplit(url)
    is_encrypted = parts.scheme == "https"
    may_use_proxy = is_encrypted and not is_this_machine(parts.hostname or "")
    proxy = _proxy_for(parts.netloc.rpartition("@")[2]) if may_use_proxy else None
    # Loading the authorities' certificates takes 40 ms. For http:// none is needed, so none is trusted.
    verify = is_encrypted or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        transport = httpx.HTTPTransport(verify=verify, proxy=proxy, trust_env=is_encrypted)  # for SSL_CERT_FILE
    except OSError:
        raise InputError(
            "The certificates could not be loaded. Correct SSL_CERT_FILE or SSL_CERT_DIR, and run `betterdb stop`."
        ) from None
    except (ValueError, ImportError, httpx.InvalidURL):  # not quoted, as the proxy's address may hold a password
        raise InputError(
            "The proxy in https_proxy or all_proxy cannot be used. "
            "Write it as http://host:port or socks5://host:port, and run `betterdb stop`."
        ) from None
    return httpx.Client(headers=headers, transport=transport, follow_redirects=False)


def _proxy_for(host: str) -> str | None:
    """Return the proxy for https:// to a host. httpx would fail on any variable that it cannot parse, used or not."""
    proxies = urllib.request.getproxies()
    proxy = proxies.get("https") or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
