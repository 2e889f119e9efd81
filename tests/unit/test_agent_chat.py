"""The user's own agent command as the chat model, played by a shell script."""

import argparse
import io
import json

import pytest

from betterdb.cli.agent_offer import offer_agent_command
from betterdb.core.errors import ModelUnavailableError
from betterdb.host.home import Home
from betterdb.providers.agent import AgentChat


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    for name in ("PROVIDER", "MODEL"):
        monkeypatch.delenv(f"BETTERDB_SUMMARIZE_{name}", raising=False)
    (tmp_path / "data").mkdir()
    return Home(tmp_path / "data")


def agent(home, program, prints, status=0):
    script = home.path.parent / program
    script.write_text(f'#!/bin/sh\necho "$BETTERDB_OFF $* $(cat)" > "$HOME/seen"\necho \'{prints}\'\nexit {status}\n')
    script.chmod(0o755)
    return AgentChat(program, None, 2, home)


@pytest.mark.parametrize(
    ("program", "prints", "flag"),
    [
        ("claude", '{"result": "{}"}', "--no-session-persistence"),
        ("codex", "{}", "--ephemeral"),
        ("gemini", '{"response": "{}"}', "-p"),
    ],
)
def test_it_answers_with_memory_off_and_leaves_nothing(home, program, prints, flag):
    assert agent(home, program, prints).complete("Take notes", "See @notes.txt", {}, 0) == "{}"

    seen = (home.path.parent / "seen").read_text()
    assert (seen[:2], flag in seen, "@" in seen) == ("1 ", True, False)
    assert list((home.path / "agent").iterdir()) == []


def test_the_cap_holds_across_processes_and_ends_with_the_day(home):
    for _ in range(2):
        agent(home, "codex", "{}").complete("", "", {}, 0)
    with pytest.raises(ModelUnavailableError, match="DAILY_CAP"):
        agent(home, "codex", "{}").complete("", "", {}, 0)

    (home.path / "agent-use.json").write_text(json.dumps({"day": "2020-01-01", "calls": 2}))

    assert agent(home, "codex", "{}").complete("", "", {}, 0) == "{}"


@pytest.mark.parametrize(
    ("program", "prints", "status", "cause"),
    [
        ("claude", '{"is_error": true, "result": "Please run /login", "credit_used": 0}', 0, "logged out"),
        ("claude", '{"result": "Usage limit reached"}', 0, "usage limit"),
        ("codex", "last status: 429", 1, "usage limit"),
        ("gemini", "Crashed", 3, "exit status 3"),
    ],
)
def test_a_client_that_speaks_in_the_model_s_place_is_an_outage(home, program, prints, status, cause):
    chat = agent(home, program, prints, status)
    with pytest.raises(ModelUnavailableError, match=cause):
        chat.complete("", "", {}, 0)
    with pytest.raises(ModelUnavailableError, match=cause):
        chat.check()

    chat.end_pause()

    chat.check()
    assert chat.calls_today() == 0


@pytest.mark.parametrize(
    ("typed", "yes", "provider"), [("y", False, "claude"), ("n", False, "ollama"), ("y", True, "ollama")]
)
def test_it_is_offered_once_and_only_a_typed_yes_accepts(home, monkeypatch, typed, yes, provider):
    agent(home, "claude", "")
    monkeypatch.setattr("sys.stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(typed))
    arguments = argparse.Namespace(yes=yes, client=None)

    assert offer_agent_command(arguments, home)
    assert offer_agent_command(arguments, home) == []
    assert home.settings().summarize_provider == provider
