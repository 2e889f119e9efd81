"""`doctor` finds each fault in the clients' settings, and its remedy removes the finding."""

import json
import os
import time

import pytest

from betterdb.clients.installers import changes
from betterdb.clients.installers.checks import check_clients
from betterdb.clients.table import known_clients
from betterdb.host.home import Home
from tests.support.opencode import OpenCode, prompt
from tests.support.transcripts import append, user


class Desk:
    """A user's home folder, with no service."""

    def __init__(self, folder):
        self.home = Home.at(folder / "data")
        self.clients = known_clients()

    def install(self, name, fired=True):
        client = self.clients[name]
        for change in changes.installing(client, self.home):
            change.make(back_up=False)
        if fired:
            self.fire(client)
        return client

    def fire(self, client):
        changes.fired_file(client, self.home).parent.mkdir(parents=True, exist_ok=True)
        changes.fired_file(client, self.home).touch()

    def checks(self):
        findings = check_clients(self.home).findings
        assert all(finding.problem and finding.remedy for finding in findings)
        return [finding.check for finding in findings]


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for name in ("HOME", "PATH"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return Desk(tmp_path)


def update(path, **values):
    path.write_text(json.dumps(json.loads(path.read_text()) | values))


def test_a_client_that_was_left_out_is_a_fault_only_while_none_is_set_up(desk):
    assert desk.checks() == []
    desk.clients["codex"].folder.mkdir()
    assert desk.checks() == ["hooks-missing"]
    desk.install("claude-code")
    assert desk.checks() == []


def test_hooks_that_never_fired_or_have_stopped(desk):
    still_open = append(desk.clients["claude-code"].folder / "projects/shop/open.jsonl", [user("Install it")])
    client = desk.install("claude-code", fired=False)
    append(still_open, [user("Now run the doctor")])
    assert desk.checks() == []
    assert [step.check for step in check_clients(desk.home).next_steps] == ["hooks-silent"]
    append(client.folder / "projects/shop/talk.jsonl", [user("Hello")])
    assert desk.checks() == ["hooks-silent"]
    desk.fire(client)
    assert desk.checks() == []
    os.utime(changes.fired_file(client, desk.home), (1e9, 1e9))
    assert desk.checks() == ["hooks-silent"]


@pytest.mark.parametrize(
    ("name", "file", "values", "check"),
    [
        ("claude-code", "hooks_file", {"hooks": {}}, "hooks-missing"),
        ("cursor", "hooks_file", {"hooks": {"stop": 7}}, "hooks-missing"),
        ("claude-code", "hooks_file", {"disableAllHooks": True}, "hooks-disabled"),
        ("gemini", "hooks_file", {"hooksConfig": {"enabled": False}}, "hooks-disabled"),
        ("cursor", "servers_file", {"mcpServers": {}}, "mcp-server"),
        ("claude-code", "servers_file", {"mcpServers": {"betterdb-memory": {"command": "mcp-server"}}}, "typescript"),
    ],
)
def test_settings_that_were_changed_after_the_installation(desk, name, file, values, check):
    update(getattr(desk.install(name), file), **values)

    assert desk.checks() == [check]


def test_settings_that_cannot_be_read(desk):
    desk.install("gemini").hooks_file.write_text("{")

    assert desk.checks() == ["settings"]


def test_hooks_of_an_installation_that_is_gone_or_uses_another_data_folder(desk, tmp_path):
    file = desk.install("cursor").hooks_file
    assert [finding.check for finding in check_clients(Home.at(tmp_path / "other")).findings] == ["hooks-stale"]
    file.write_text(file.read_text().replace("/betterdb/clients/", "/gone/betterdb/clients/"))
    assert desk.checks() == ["hooks-stale"]


def test_codex_trust_is_a_next_step_until_codex_is_used_without_it(desk):
    client = desk.install("codex", fired=False)
    assert desk.checks() == []
    assert [step.check for step in check_clients(desk.home).next_steps] == ["hooks-untrusted"]
    append(client.folder / "sessions/2026/03/05/rollout-1.jsonl", [user("Hello")])
    assert desk.checks() == ["hooks-untrusted"]


def test_codex_hooks_until_the_user_trusts_each(desk):
    client = desk.install("codex")
    events = ["".join(f"_{c.lower()}" if c.isupper() else c for c in hook.event)[1:] for hook in client.hooks]
    for event in events:
        assert desk.checks() == ["hooks-untrusted"]
        with client.servers_file.open("a") as file:
            file.write(f'\n[hooks.state."{client.hooks_file}:{event}:0:0"]\ntrusted_hash = "sha256:00"\n')
    assert desk.checks() == []


def test_a_folder_that_gemini_does_not_trust(desk, tmp_path):
    rules = desk.install("gemini").folder / "trustedFolders.json"
    rules.write_text(json.dumps({str(tmp_path.parent): "DO_NOT_TRUST"}))
    assert desk.checks() == ["hooks-untrusted"]
    update(rules, **{str(tmp_path): "TRUST_FOLDER"})
    assert desk.checks() == []


def test_the_plugin_counts_as_installed_and_the_typescript_versions_hooks_are_named(desk):
    client = desk.clients["claude-code"]
    client.folder.mkdir()
    client.hooks_file.write_text(json.dumps({"enabledPlugins": {"betterdb-memory@betterdb": True}}))
    desk.fire(client)
    assert desk.checks() == []
    update(client.hooks_file, hooks={"Stop": [{"hooks": [{"command": "/home/dev/.betterdb/bin/session-end"}]}]})
    assert desk.checks() == ["typescript"]


def test_opencodes_plugin_is_checked_like_any_hooks(desk):
    client = desk.install("opencode", fired=False)
    database = OpenCode(client.transcripts_folder / "opencode.db", 2)
    assert desk.checks() == []
    database.save("ses_1", [prompt("Hello", int(time.time() * 1000) + 1000)])
    assert desk.checks() == ["hooks-silent"]
    desk.fire(client)
    assert desk.checks() == []
    client.hooks_file.write_text(client.hooks_file.read_text().replace("BACKSTOP_MS", "OLDER_NAME"))
    assert desk.checks() == ["hooks-stale"]
    client.hooks_file.unlink()
    assert desk.checks() == ["hooks-missing"]
    desk.install("opencode")
    database.path.write_bytes(database.path.read_bytes()[:5000])
    assert desk.checks() == ["settings"]


def test_opencodes_server_stays_in_its_file_when_the_other_appears(desk):
    client = desk.install("opencode")
    (client.folder / "opencode.jsonc").write_text("{}")

    assert known_clients()["opencode"].servers_file == client.servers_file == client.folder / "opencode.json"


def test_uninstall_finds_a_server_that_was_moved_and_keeps_what_the_user_wrote_in_our_files(desk):
    client = desk.install("opencode")
    update(client.servers_file, mcp={"servers": json.loads(client.servers_file.read_text())["mcp"] | {"other": {}}})
    assert desk.checks() == []
    for file in (client.hooks_file, client.folder / "skills/betterdb-recall/SKILL.md"):
        file.write_text(file.read_text() + "// Mine.")

    for change in changes.uninstalling(client, desk.home):
        change.make(back_up=False)

    assert json.loads(client.servers_file.read_text()) == {"mcp": {"servers": {"other": {}}}}
    left = [file for file in client.folder.glob("*/**/*") if file.is_file()]
    assert [(file.suffix, file.read_text()[-5:]) for file in left] == [(".bak", "Mine.")] * 2
