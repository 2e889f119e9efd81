"""One team's server for all tests, which keep apart by using teams of their own."""

import pytest

from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.team import Member, Server


@pytest.fixture(scope="session")
def stand_in_models(isolated):
    """Settings with which no process has a model to load."""
    ollama = StandInOllama()
    yield {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "none"}
    ollama.stop()


@pytest.fixture(scope="session")
def server(stand_in_models, tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("server"), **stand_in_models)
    server.start()
    yield server
    server.close()


@pytest.fixture(scope="module")
def machine(stand_in_models, tmp_path_factory):
    machine = Product(tmp_path_factory.mktemp("machine"), **stand_in_models)
    yield machine
    machine.close()


@pytest.fixture
def member(machine, server):
    yield Member(machine, server)
    machine.ask("disconnect")
