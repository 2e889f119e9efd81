"""The product as a user runs it: real processes, in a home folder of their own."""

import contextlib
import http.client
import json
import os
import subprocess
import sys

from betterdb.frontends import launcher
from betterdb.host.home import Home
from tests.support.servers import eventually


class Product:
    def __init__(self, folder, **settings):
        self.user_home = folder / "user home"
        self.folder = self.user_home / "shop"
        self.folder.mkdir(parents=True)
        self.home = Home.at(self.user_home / "data")
        self.env = os.environ | {"HOME": str(self.user_home), "BETTERDB_HOME": str(self.home.path)}
        self.set(**settings)

    def set(self, **settings):
        self.env |= {f"BETTERDB_{name.upper()}": str(value) for name, value in settings.items()}

    def command(self, *arguments):
        return [sys.executable, "-I", "-m", "betterdb", *map(str, arguments)]

    def run(self, *arguments, status=0, cwd=None, env=None):
        done = subprocess.run(
            self.command(*arguments),
            env=self.env | (env or {}),
            cwd=cwd or self.folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def texts(self, *arguments, **options):
        return [hit["text"] for hit in self.json("search", *arguments, **options)["hits"]]

    @contextlib.contextmanager
    def answering(self, operation, body):
        """Send a request straight to the service, and yield its unread response."""
        with contextlib.closing(http.client.HTTPConnection("localhost")) as connection:
            connection.sock = launcher.connect(self.home) or self._start()
            connection.request("POST", f"/v1/{operation}", body)
            yield connection.getresponse()

    def post(self, operation, body):
        """Return the status and JSON of the service's reply. Of a long operation, that is its last line."""
        with self.answering(operation, body) as response:
            return response.status, json.loads(response.read().splitlines()[-1])

    def ask(self, operation, **fields):
        """Return an operation's result. Use it to poll: a command would start a Python process each time."""
        status, reply = self.post(operation, json.dumps(fields))
        assert status == 200 and "result" in reply, reply
        return reply["result"]

    def await_embedded(self):
        eventually(lambda: self.ask("status")["unembedded"] == 0)

    def files_holding(self, text):
        found = []
        for file in self.home.path.rglob("*"):
            with contextlib.suppress(FileNotFoundError):  # the service is at work
                if file.is_file() and text.encode() in file.read_bytes():
                    found.append(file)
        return found

    def close(self):
        launcher.stop(self.home)

    def _start(self):
        self.run("start")
        return launcher.connect(self.home)
