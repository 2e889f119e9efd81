"""`scout` and `rules review` as commands, in a git hook, and as MCP tools."""

import json
import shlex
import subprocess
import sys

import pytest

from tests.support.mcp import with_client
from tests.support.models import StandInOllama
from tests.support.product import Product
from tests.support.tracing import RETRY, at, commit
from tests.support.transcripts import git, write_files

RULES = '[[rules]]\nlevel = "must"\ntext = "Never print."\n'


def judge(path, body):
    """Find every `print`."""
    if path == "/api/chat":
        lines = [line for line in body["messages"][-1]["content"].splitlines() if "+ print(" in line]
        findings = [{"rule": 1, "quote": line, "why": "It prints."} for line in lines]
        return 200, {"message": {"content": json.dumps({"findings": findings, "answer": "In billing.py:2."})}}
    return None


@pytest.fixture(scope="module")
def installation(isolated, tmp_path_factory):
    ollama = StandInOllama()
    ollama.fault = judge
    settings = {"ollama_url": ollama.url, "embed_model": "words", "summarize_model": "chat"}
    product = Product(tmp_path_factory.mktemp("code"), **settings)
    git(write_files(product.folder, {"billing.py": RETRY, ".betterdb/rules.toml": RULES}), "init")
    commit(product.folder, "Start", at(9))
    yield product, ollama
    product.close()
    ollama.stop()


def test_scout_prints_the_place_and_the_code(installation):
    product, _ = installation

    assert product.run("scout", "invoice", "attempts").stdout.startswith("billing.py:1  send_invoice\n     1  def send")


def test_a_hook_stops_a_commit_that_breaks_a_must_and_so_does_an_outage(installation):
    product, ollama = installation
    hook = product.folder / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexec {shlex.join(product.command('rules', 'review', '--staged'))}\n")
    hook.chmod(0o755)

    def commit_all(line):
        write_files(product.folder, {"billing.py": f"{RETRY}{line}\n"})
        command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "-am", "Work"]
        return subprocess.run(command, cwd=product.folder, env=product.env, capture_output=True, text=True)

    refused = commit_all("print(total)")
    assert refused.returncode and "billing.py:4  MUST: Never print.\n  + print(total)\n  It prints." in refused.stderr
    ollama.stop()
    assert "Could not reach Ollama" in product.run("rules", "review", status=1).stderr
    ollama.start()
    assert commit_all("log(total)").returncode == 0


def test_one_setting_brings_the_three_tools(installation):
    product, _ = installation
    write_files(product.folder, {"debug.py": "print(cart)\n"})
    product.run("start")
    product.set(code_tools=1)

    async def scenario(client, call):
        assert (await call("scout_search", query="invoice attempts")).startswith("billing.py:1")
        assert await call("scout_analyze", question="where?", file="billing.py") == "In billing.py:2."
        assert "debug.py:1  MUST: Never print." in await call("check_conventions")

    with_client(product, scenario)


def test_nothing_of_it_is_loaded_or_offered_until_it_is_asked_for():
    program = """
import asyncio, sys
import betterdb.service.supervisor
from betterdb.cli.main import build_parser
from betterdb.frontends.mcp_server import build_server
build_parser()
print(*(tool.name for tool in asyncio.run(build_server(print, "/").list_tools())), *sys.modules)
"""
    names = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()

    ours = ("scout_", "check_conventions", "betterdb.scout", "betterdb.guard.review", "tree_sitter")
    assert "why" in names and [name for name in names if name.startswith(ours)] == []
