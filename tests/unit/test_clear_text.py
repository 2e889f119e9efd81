"""No secret leaves this machine in clear text, and a proxy gets only what is encrypted."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import pytest

from betterdb.core.errors import ModelUnavailableError
from betterdb.core.settings import parse_settings
from betterdb.host import http
from betterdb.providers.choice import Models


class Recorder(BaseHTTPRequestHandler):
    def answer(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        self.send_error(401)

    do_GET = do_POST = do_CONNECT = answer

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    server = HTTPServer(("127.0.0.1", 0), Recorder)
    server.requests, server.address = [], f"127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def remote(server, monkeypatch):
    """The test's own server, taken for another machine."""
    monkeypatch.setattr(http, "is_this_machine", lambda host: False)
    return server


def hosted(url, **more):
    values = {"embed_provider": "openai", "embed_url": url, "summarize_provider": "openai", "summarize_url": url}
    values |= {"summarize_model": "m", **more}
    return Models.from_settings(parse_settings({f"BETTERDB_{name.upper()}": each for name, each in values.items()}))


def test_every_spelling_of_this_machine_is_known():
    own = ("localhost", "LOCALHOST.", "a.localhost", "127.8.9.1", "127.1", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::")
    others = ("", "localhost.example", "notlocalhost", "127.0.0.1.example", "192.0.2.1", "::ffff:192.0.2.1")

    assert [host for host in (*own, *others) if http.is_this_machine(host)] == list(own)


@pytest.mark.parametrize(("user", "key"), [("", "made-up"), ("ada:made-up@", ""), ("made-up@", "")])
def test_a_secret_in_clear_text_is_the_models_outage_and_nothing_is_sent(remote, user, key):
    models = hosted(f"http://{user}{remote.address}/v1", embed_api_key=key, summarize_api_key=key)

    for use in (models.choose, models.chat.check, lambda: models.chat.complete("", "Hi", {}, 0)):
        with pytest.raises(ModelUnavailableError, match="BETTERDB_ALLOW_HTTP=1") as caught:
            use()
        assert "made-up" not in str(caught.value)
    assert remote.requests == []


@pytest.mark.parametrize(
    ("settings", "sent"), [({"embed_api_key": "made-up", "allow_http": "1"}, "Bearer made-up"), ({}, None)]
)
def test_clear_text_is_used_when_allowed_or_with_no_secret(remote, settings, sent):
    with pytest.raises(ModelUnavailableError, match="401"):
        hosted(f"http://{remote.address}/v1", **settings).choose()

    assert remote.requests == [("POST", "/v1/embeddings", sent)]


def test_a_proxy_gets_only_a_tunnel_to_another_machine(remote, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://{remote.address}")
    monkeypatch.setenv("no_proxy", "")
    plain, encrypted = f"http://{remote.address}/a", f"https://{remote.address}/a"

    with http.http_client(plain, {"Authorization": "token"}) as client:
        client.get(plain)
    with http.http_client(encrypted, {"Authorization": "token"}) as client, pytest.raises(httpx.ProxyError):
        client.get(encrypted)

    assert remote.requests == [("GET", "/a", "token"), ("CONNECT", remote.address, None)]
