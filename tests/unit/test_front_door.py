"""The command line before any command runs: the bare command, the help, and what a command imports."""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from betterdb.cli import main
from betterdb.core.operations.search import SEARCH, SearchRequest
from betterdb.frontends.caller import command_caller
from betterdb.frontends.requests import build_request

[COMMANDS] = [each.choices for each in main.build_parser()._actions if isinstance(each, argparse._SubParsersAction)]


def run(home, *words):
    environment = os.environ | {"HOME": str(home), "BETTERDB_HOME": str(home / "data")}
    return subprocess.run([sys.executable, *words], env=environment, cwd=home, capture_output=True, text=True)


def listed(text):
    return re.findall(r"^  ([a-z-]+)  +\S", text, re.MULTILINE)


def test_the_bare_command_shows_the_everyday_commands_and_creates_nothing(tmp_path):
    done = run(tmp_path, "-m", "betterdb")

    assert (done.returncode, done.stderr) == (0, "")
    assert {"install", "search", "status"} <= set(listed(done.stdout))
    assert len(listed(done.stdout)) <= 15
    assert "Next: " in done.stdout
    assert not list(tmp_path.iterdir())


def test_the_help_lists_each_command_once_under_a_short_title():
    text = main.build_parser().format_help()
    titles = re.findall(r"^([A-Z].*):$", text, re.MULTILINE)

    assert sorted(listed(text)) == sorted(COMMANDS)
    assert "Find and read" in titles
    assert max(map(len, titles)) < 30


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_found_by_its_name(name, capsys):
    with pytest.raises(SystemExit, match="0"):
        main._parse(["--json", name, "--help"])

    assert capsys.readouterr().out.startswith(f"usage: betterdb {name} ")


@pytest.mark.parametrize("name", ["serach", "recall", "common", ""])
def test_an_unknown_command_is_a_short_usage_error(name, capsys):
    with pytest.raises(SystemExit, match="2"):
        main._parse([name])

    _, message = capsys.readouterr().err.splitlines()
    assert f"there is no command {name!r}" in message


def test_a_command_imports_no_other_commands_module(tmp_path):
    names = {parser.get_default("run_command").__module__: name for name, parser in COMMANDS.items()}
    script = """
import contextlib, io, sys
from betterdb.cli.main import _parse
for name in sys.argv[1:]:
    with contextlib.suppress(SystemExit), contextlib.redirect_stdout(io.StringIO()):
        _parse([name, "--help"])
    loaded = [key for key, each in sys.modules.items() if key.startswith("betterdb.cli.") and hasattr(each, "register")]
    print(*loaded)
    for key in loaded:
        del sys.modules[key]
"""

    assert run(tmp_path, "-c", script, *names.values()).stdout.splitlines() == list(names)


def test_a_request_is_built_from_the_arguments_of_the_same_names():
    arguments = {"query": ["why", "not"], "tags": ["ops"], "limit": None, "json": True}

    request = build_request(SEARCH, arguments, query="why not")

    assert request == SearchRequest(folder=str(Path.cwd()), query="why not", tags=("ops",))


@pytest.mark.parametrize(
    ("variable", "session_id"), [("OPENCODE", ""), ("COPILOT_AGENT_SESSION_ID", "1"), ("CODEX_THREAD_ID", "1")]
)
def test_a_command_knows_the_agent_that_runs_it(monkeypatch, variable, session_id):
    assert command_caller("/") is None
    monkeypatch.setenv(variable, "1")

    assert command_caller("/").session_id == session_id


def test_a_search_starts_without_the_modules_that_are_slow_to_import(tmp_path):
    script = """
import contextlib, sys
from betterdb.cli.main import main
with contextlib.suppress(SystemExit):
    main()
print(*sys.modules)
"""
    loaded = set(run(tmp_path, "-c", script, "search", "--help").stdout.splitlines()[-1].split())

    assert "betterdb.frontends.connection" in loaded
    assert not loaded & {"betterdb.core.operations.table", "ctypes", "hashlib", "inspect", "subprocess", "tempfile"}
