"""A team's server, as `betterdb serve` runs it, and its callers."""

import subprocess
import uuid

import httpx

from tests.support.agent import Agent
from tests.support.product import Product
from tests.support.transcripts import repository


class Server(Product):
    port = 0

    def start(self):
        command = self.command("serve", "--port", self.port)
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.PIPE, text=True)
        self.url = self.process.stdout.readline().split()[-1]
        self.port = self.url.rpartition(":")[2]

    def token(self, person="", team=""):
        """Return a new token: a person's, a team's own, or with neither, one for the metrics."""
        return self.ask("tokens/add", person=person or None, team=team or None)["token"]

    def caller(self, person="", team=""):
        return Caller(self, self.token(person, team))

    def close(self):
        self.process.terminate()
        self.process.communicate()


class Caller:
    def __init__(self, server, token):
        self.server, self.token = server, token
        headers = {"Authorization": f"Bearer {token}"}
        # It speaks plain HTTP, and loading certificates would cost more than most tests' requests.
        self.http = httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False, verify=False)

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
    return done


class Member:
    """A machine's user in a new team, with a repository for it and a diary that is not for it."""

    def __init__(self, machine, server):
        self.machine, self.server, self.team = machine, server, uuid.uuid4().hex[:8]
        self.remote = f"example.com/acme/work-{self.team}"
        self.work = repository(machine.user_home / f"work-{self.team}", f"https://{self.remote}.git")
        self.diary = machine.user_home / f"diary-{self.team}"
        self.diary.mkdir()
        self.token = server.token("ada", self.team)

    def connect(self):
        self.machine.ask("connect", url=self.server.url, token=self.token, folder=str(self.work))

    def join(self):
        return join(self.machine, self.server, self.token, cwd=self.work)

    def said(self, folder, *prompts):
        agent = Agent(self.machine, folder)
        for prompt in prompts:
            agent.write(prompt, "Noted.")
        return agent

    def ingest(self, *agents):
        result = self.machine.ask("ingest", folder="/", paths=[str(agent.transcript) for agent in agents])
        assert result["errors"] == []
        return result

    def listed(self, folder):
        return self.machine.ask("list", folder=str(folder), limit=100)["memories"]

    def caller(self):
        return Caller(self.server, self.token)

    def on_server(self):
        caller = self.caller()
        with caller.http:
            return " ".join(hit["text"] for hit in caller.call("list", limit=100)["memories"])
