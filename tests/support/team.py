"""A team's server, as `betterdb serve` runs it, and its callers."""

import subprocess

import httpx

from tests.support.product import Product


class Server(Product):
    port = 0

    def start(self):
        command = self.command("serve", "--port", self.port)
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = self.url.rpartition(":")[2]

    def token(self, *arguments):
        return self.json("token", "add", *arguments)["token"]

    def close(self):
        self.process.terminate()
        self.process.communicate()


class Caller:
    def __init__(self, server, token):
        self.server, self.token = server, token
        self.http = httpx.Client(
            base_url=server.url, headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False
        )

    def post(self, name, /, **fields):
        return self.http.post(f"/v1/{name}", json=fields)

    def call(self, name, **fields):
        return self.post(name, **fields).raise_for_status().json()["result"]


def join(product, server, token, *projects, cwd=None):
    """Connect a machine, for these projects or else for the repository `cwd`."""
    command = product.command("connect", server.url, *(f"--project={each}" for each in projects))
    done = subprocess.run(
        command, env=product.env, cwd=cwd or product.folder, input=token, text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
