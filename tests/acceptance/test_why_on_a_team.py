"""`why` on a connected machine."""

import pytest

from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.team import Caller, Server, join
from tests.support.tracing import REASON, RETRY, Conversation, at, commit
from tests.support.transcripts import repository


@pytest.fixture
def installations(tmp_path_factory):
    ollama = StandInOllama()
    settings = {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "none"}
    server = Server(tmp_path_factory.mktemp("server"), **settings)
    server.start()
    machine = Product(tmp_path_factory.mktemp("machine"), **settings)
    yield server, machine
    machine.close()
    server.close()
    ollama.stop()


def test_a_member_traces_a_line_to_their_own_conversation_and_a_teammate_does_not(installations):
    server, machine = installations
    shop = repository(machine.user_home / "store", "git@example.com:acme/shop.git")
    join(machine, server, server.token("ada", "--team", "acme"), cwd=shop)
    conversation = Conversation(shop, 10).say(REASON).write("billing.py", RETRY).say("Sending now retries.")
    machine.run("ingest", conversation.save())
    commit(shop, "wip", at(12))

    eventually(lambda: machine.ask("why", folder=str(shop), target="billing.py:2")["conversations"])
    (found,) = machine.json("why", "billing.py:2", cwd=shop)["conversations"]
    assert (found["session_id"], found["passages"][0]["text"]) == (conversation.session, REASON)

    clues = {"sort": "file", "paths": ["billing.py"], "place": {"name": "shop", "remote": "example.com/acme/shop"}}
    ada, bob = (Caller(server, server.token(name, "--team", "acme")) for name in ("ada", "bob"))
    assert (len(ada.call("trace", **clues)), bob.call("trace", **clues)) == (1, [])
    assert ada.post("why", folder=str(shop), target="HEAD").status_code == 404
