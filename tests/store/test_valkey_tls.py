"""Valkey over TLS: the certificate must name the host before the password is sent."""

import contextlib
import os
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

import pytest
import redis

from betterdb.core.errors import StoreUnavailableError
from betterdb.core.lanes import RESIDENT
from betterdb.store.database import Database, connection_options
from tests.support.servers import Valkey, eventually

PASSWORD = "made-up-for-tls"
RIGHT, WRONG = "IP:127.0.0.1", "DNS:other.test"


class Terminator(socketserver.BaseRequestHandler):
    """Ends TLS in front of Valkey, which may be built without it, and keeps what clients send."""

    def handle(self):
        with (
            contextlib.suppress(OSError),
            self.server.tls.wrap_socket(self.request, server_side=True) as client,
            socket.socket(socket.AF_UNIX) as valkey,
        ):
            valkey.connect(self.server.valkey)
            while data := (source := select.select([client, valkey], [], [])[0][0]).recv(2**16):
                if source is client:
                    self.server.received += data
                (valkey if source is client else client).sendall(data)


@pytest.fixture(scope="module")
def valkey(isolated):
    server = Valkey()
    server.database.call("ACL", "SETUSER", "ada", "on", f">{PASSWORD}", "~*", "&*", "+@all")
    yield server
    server.close()


@pytest.fixture
def front(request, valkey, tmp_path):
    """A TLS port whose certificate is trusted, and holds the name that the test gives."""
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test", "-keyout", key]
    subprocess.run(
        [*make, "-out", certificate, "-addext", f"subjectAltName={request.param}"], check=True, capture_output=True
    )
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Terminator) as server:
        server.daemon_threads, server.received, server.valkey = True, b"", str(valkey.folder / "sock")
        server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        server.tls.load_cert_chain(certificate, key)
        server.url = f"rediss://ada:{PASSWORD}@127.0.0.1:{server.server_address[1]}?ssl_ca_certs={certificate}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextlib.contextmanager
def worker(url, log):
    command = [sys.executable, "-I", "-m", "betterdb_workers", RESIDENT, "--log", log]
    with subprocess.Popen(command, env=os.environ | {"BETTERDB_VALKEY_URL": url}, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize("front", [RIGHT], indirect=True)
def test_the_right_name_works_in_both_drivers_and_a_later_refusal_is_logged(front, valkey, tmp_path):
    log = tmp_path / "worker.log"
    with contextlib.closing(Database(front.url)) as database:
        assert database.call("ACL", "WHOAMI") == b"ada"

    with worker(front.url, log):
        eventually(lambda: valkey.database.call("KEYS", "*worker:*"))  # RQ has registered, through redis-py
        front.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)  # with no certificate
        valkey.database.call("CLIENT", "KILL", "USER", "ada")
        eventually(lambda: "outage_started" in log.read_text() and "SSL" in log.read_text())

    assert PASSWORD not in log.read_text()


@pytest.mark.parametrize("front", [WRONG], indirect=True)
def test_a_wrong_name_is_refused_before_the_password_is_sent(front, tmp_path):
    log = tmp_path / "worker.log"

    with pytest.raises(StoreUnavailableError, match="mismatch"):
        Database(front.url).call("PING")
    with pytest.raises(redis.ConnectionError, match="mismatch"):
        redis.Redis.from_url(front.url, **connection_options(front.url)).ping()
    with worker(front.url, log) as process:
        assert process.wait(60) == 1

    assert "mismatch" in log.read_text()
    assert PASSWORD not in log.read_text()
    assert front.received == b""
