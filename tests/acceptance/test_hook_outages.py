"""Hooks while the service or Valkey is down, frozen or starting."""

import os
import signal
import threading

import pytest

from betterdb.clients import relay
from betterdb.frontends import launcher
from betterdb.host import service_info
from betterdb.host.files import locked
from tests.support.agent import Agent
from tests.support.servers import Valkey, eventually

SECRET = "AKIA" + "Q7" * 8


@pytest.fixture
def product(product, ollama):
    product.set(ollama_url=ollama.url, embed_model="words", summarize_model="none")
    return product


def test_with_the_service_down_a_hook_leaves_a_note_without_text_and_starts_it(product):
    product.home.folder("run")  # as `install` does
    agent = Agent(product)
    agent.write("Where do the logs go?", "To the gazelle bucket.")

    assert agent.fire("Stop", last_assistant_message="To the gazelle bucket.") == ""

    assert product.files_holding("gazelle") == []
    eventually(lambda: launcher.connect(product.home))
    agent.await_stored("gazelle bucket")


def test_the_brief_arrives_from_the_cache_when_the_service_is_frozen_or_dead_and_a_missed_reply_is_caught_up(product):
    first = Agent(product)
    product.run("remember", "We deploy on Tuesdays.")
    first.insist("SessionStart", source="startup")
    eventually(lambda: list(product.home.folder("briefs").glob("*.json")))
    service = product.json("status")["pids"]["service"]

    os.kill(service, signal.SIGSTOP)
    try:
        assert "Tuesdays" in Agent(product).fire("SessionStart", source="startup", is_frozen=True)
        assert first.fire("UserPromptSubmit", prompt="When do we deploy?", is_frozen=True) == ""
    finally:
        os.kill(service, signal.SIGKILL)
    first.write("No hook fired for this", "It is about the heron.")
    eventually(lambda: not launcher.connect(product.home))

    assert "Tuesdays" in Agent(product).fire("SessionStart", source="startup")
    first.await_stored("heron")
    assert len(product.json("log")["injections"]) >= 3


def test_while_valkey_is_down_redacted_text_waits_in_the_spool_and_the_next_session_is_told(product):
    valkey = Valkey()
    try:
        product.set(valkey_url=valkey.url)
        product.run("start")
        valkey.kill()
        agent = Agent(product)
        agent.talk(f"Use the key {SECRET}", "Stored for the ibis job.")

        assert [file.parent.name for file in eventually(lambda: product.files_holding("ibis"))] == ["spool"]
        assert product.files_holding(SECRET) == []
        later = Agent(product)
        assert "Could not reach Valkey" in later.insist("SessionStart", source="startup")
        assert later.fire("UserPromptSubmit", prompt="Hello") == ""
        assert product.json("status", status=1)["spooled"] == 1

        valkey.start()
        agent.await_stored("ibis job")
        eventually(lambda: "Where the work stands" in product.ask("brief", folder=str(agent.folder))["text"])
        assert "Where the work stands" in later.insist("UserPromptSubmit", prompt="Hello")
        assert product.json("status")["spooled"] == 0
    finally:
        product.close()
        valkey.close()


def test_a_missing_model_is_told_in_one_line_at_session_start_and_the_backlog_drains_after_repair(product, ollama):
    ollama.models.clear()
    product.run("remember", "We deploy on Tuesdays.")
    eventually(lambda: product.ask("status")["problems"])
    agent = Agent(product)

    told = [line for line in agent.insist("SessionStart", source="startup").splitlines() if "ollama pull" in line]

    assert len(told) == 1
    assert "ollama pull" not in agent.fire("UserPromptSubmit", prompt="Hello again")
    ollama.models["words:latest"] = 64
    product.await_embedded()
    assert product.json("status")["problems"] == []


def test_an_ollama_that_accepts_and_never_answers_costs_a_session_neither_its_brief_nor_its_capture(product, ollama):
    hang = threading.Event()
    ollama.fault = lambda path, body: hang.wait(120) and None
    product.set(summarize_model="chat")
    product.run("start")
    first = Agent(product)
    try:
        first.talk("Where do the logs go?", "The logs are written to the jackal bucket every night.")
        first.fire("SessionEnd")
        first.await_stored("jackal")

        eventually(lambda: "jackal" in Agent(product).fire("SessionStart", source="resume"))  # never from the cache
    finally:
        hang.set()


def test_after_a_failed_download_of_valkey_a_session_start_does_not_wait_for_the_service(product):
    (product.home.folder("run") / relay.NO_VALKEY).touch()

    with locked(service_info.lock_file(product.home)):  # as a service does that is trying again
        told = Agent(product, product.folder).fire("SessionStart", source="startup")

    assert "is not answering" in str(told)  # one that had waited for a starting service would say nothing
