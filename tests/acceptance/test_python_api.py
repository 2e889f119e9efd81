"""Memory for a program's own agent: `add`, `context` and `status`, and the example that uses them."""

import json
import subprocess
import sys
from pathlib import Path

import pydantic
import pytest
import valkey

import betterdb
from betterdb.frontends.connection import Connection
from tests.support.agent import Agent
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.pushing import chat
from tests.support.servers import eventually
from tests.support.transcripts import repository

EXAMPLE = Path(__file__).parents[2] / "examples/agent.py"
SECRET = "AKIA" + "Q7" * 8


@pytest.fixture(scope="module")
def model(isolated):
    ollama = StandInOllama()
    yield ollama
    ollama.stop()


@pytest.fixture(scope="module")
def machine(model, tmp_path_factory):
    product = Product(tmp_path_factory.mktemp("api"), ollama_url=model.url, embed_model="words", summarize_model="none")
    yield product
    product.close()


@pytest.fixture
def memory(machine, monkeypatch):
    for name, value in machine.env.items():
        monkeypatch.setenv(name, value)
    return betterdb.MemoryStore()


def said(machine, session_id):
    return " ".join(turn["text"] for turn in machine.ask("show-session", id=session_id)["turns"])


def test_the_example_remembers_across_two_runs(machine, model):
    reply = {"choices": [{"message": {"role": "assistant", "content": "Noted."}}]}
    model.fault = lambda path, body: (200, reply) if path == "/v1/chat/completions" else None

    def run(prompt):
        env = machine.env | {"CHAT_URL": f"{model.url}/v1", "NO_PROXY": "127.0.0.1"}
        done = subprocess.run([sys.executable, EXAMPLE], env=env, input=prompt, capture_output=True, text=True)
        assert (done.stdout, done.stderr) == ("Noted.\n", "")
        return [body["messages"] for path, body, _ in model.requests if path == "/v1/chat/completions"][-1]

    assert len(run("We deploy on Tuesdays, because Friday releases went unwatched.")) == 1
    eventually(lambda: machine.ask("conversations", folder="/", project="example-agent")["conversations"])
    recalled, _ = run("When do we deploy?")

    assert "Tuesdays" in recalled["content"]
    assert not any(tool in recalled["content"] for tool in ("store_insight", "get_memory"))


def test_added_messages_are_redacted_before_they_leave_the_program_and_stored_once(machine, memory, monkeypatch):
    sent, call = [], Connection.call
    monkeypatch.setattr(Connection, "call", lambda *given: sent.append(repr(given[2])) or call(*given))
    messages = chat(f"The walrus feeder uses the key {SECRET}", "Noted.", "It runs at dawn", "Fine.")

    assert memory.search("walrus", project="zoo").hits == []
    for count in (2, 4, 4):
        assert memory.add(messages[:count], session_id="feeder", project="zoo")

    assert SECRET not in "".join(sent)
    assert [said(machine, "feeder").count(words) for words in ("walrus feeder", "at dawn")] == [1, 1]
    assert {(hit.project, hit.session_id) for hit in memory.search("walrus", project="zoo").hits} == {("zoo", "feeder")}
    assert memory.search("walrus", project="farm").hits == []
    status = memory.status()
    assert (status.memories > 0, status.failed, status.problems) == (True, 0, [])


def test_private_words_stay_out_of_what_a_session_adds_later(machine, memory):
    memory.add(chat("Ring my sister <private>Marta Quill</private>", "Ringing."), session_id="ring", project="phone")
    memory.add(chat("Did she answer?", "Marta is away."), session_id="ring", project="phone")

    assert "[REDACTED] is away" in said(machine, "ring")
    assert machine.files_holding("Marta") == []


def test_one_reply_of_an_sdk_needs_no_list(machine, memory):
    class Reply(pydantic.BaseModel):
        role: str = "assistant"
        content: str = "The line is busy."

    assert memory.add(Reply(), session_id="busy", project="phone")
    assert said(machine, "busy") == "Assistant: The line is busy."


def test_status_says_what_was_ignored_in_a_pushed_item_and_finds_no_fault(machine, memory):
    item = {"messages": chat("Hello"), "meta": {"project": "typos", "sesion": "1"}}
    with valkey.from_url(memory.status().valkey_url) as server:
        server.rpush("betterdb:ingest_queue", json.dumps(item))

    eventually(lambda: memory.status().ignored)
    assert "meta.sesion is not known" in machine.run("status", "--check").stdout


def test_two_folders_of_one_name_keep_their_messages_apart(machine, memory, monkeypatch):
    folders = {animal: repository(machine.user_home / animal / "pen") for animal in ("otter", "heron")}
    for animal, folder in folders.items():
        monkeypatch.chdir(folder)
        memory.add(chat(f"The {animal} is fed at noon", "Noted."), session_id="1")

    for animal, folder in folders.items():
        (hit,) = memory.search("fed at noon", project=folder, kinds="passage").hits
        assert (animal in hit.text, hit.branch) == (True, "main")


def test_context_is_what_the_hooks_inject_and_comes_once_for_each_session(machine, memory):
    folder = repository(machine.user_home / "ledger")
    memory.remember("Amounts are integer cents", project=folder)
    memory.remember("The barn is locked at six", project="barn")

    first = memory.context("Good morning", session_id="1", project=folder)

    assert "integer cents" in first
    assert first == Agent(machine, folder).insist("SessionStart", source="startup")
    assert memory.context("Are amounts integer cents?", session_id="1", project=folder) == ""
    assert memory.context("", session_id="2", project=folder) == first
    assert "locked at six" in memory.context("Good morning", session_id="1", project="barn")
    assert memory.context("Good morning", session_id="1", project="nothing yet") == ""


def test_what_was_added_while_memory_was_off_does_not_come_with_the_whole_list(machine, memory, monkeypatch, caplog):
    messages = chat("My diary is under the mattress", "Oh.", "The pantry needs more flour", "Oh.")
    memory.remember("The kitchen closes at ten", project="house")

    monkeypatch.setenv("BETTERDB_OFF", "1")
    assert not memory.add(messages[:2], session_id="quiet", project="house")
    assert memory.context("Hello", session_id="quiet", project="house") == ""
    monkeypatch.delenv("BETTERDB_OFF")
    memory.add(messages, session_id="quiet", project="house")

    assert "switched off" in caplog.text
    assert [said(machine, "quiet").count(words) for words in ("mattress", "flour", "Oh.")] == [0, 1, 1]
    assert machine.files_holding("mattress") == []


@pytest.mark.parametrize(
    ("messages", "session_id", "cause"),
    [([], "1", "one or more"), ("Hi", "1", "role"), (None, "1", "list"), (chat("Hi"), " ", "session_id")],
)
def test_bad_input_names_its_cause(memory, messages, session_id, cause):
    with pytest.raises(betterdb.BetterDBError, match=cause):
        memory.add(messages, session_id=session_id)
