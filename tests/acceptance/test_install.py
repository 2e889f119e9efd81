"""`install` and `uninstall`, as a user runs them."""

import json
import os
import pty
import shlex
import subprocess
import sys
import tomllib

import pytest

from betterdb.clients.table import known_clients
from tests.support.product import Product
from tests.support.servers import eventually
from tests.support.transcripts import append, assistant, git, repository, tool_use, user

THEIR_HOOK = {"hooks": [{"type": "command", "command": "notify-send betterdb"}]}
THEIR_SERVER = {"command": "other", "args": ["mcp"]}
THEIRS = {
    ".claude/settings.json": {"theme": "Größe", "hooks": {"Stop": [THEIR_HOOK], "Notification": []}},
    ".claude.json": {"projects": {"D:\\work": {"note": "\ud83e"}}, "mcpServers": {"other": THEIR_SERVER}},
    ".codex/hooks.json": {"hooks": {"Stop": [THEIR_HOOK]}},
    ".gemini/settings.json": {"ui": {"theme": "dark"}},
    ".cursor/hooks.json": {"version": 1, "hooks": {"stop": [{"command": "say done"}]}},
    ".cursor/mcp.json": {"mcpServers": {"other": THEIR_SERVER}},
}
THEIR_TOML = '# Mine\nmodel = "big"  # for now\n\n[mcp_servers.other]\ncommand = "other"\n\n[tui]\nanimations = false\n'


@pytest.fixture
def product(product):
    product.env["PATH"] = str(product.user_home)  # the developer's own clients are not to be found
    return product


def write(product, name, content):
    path = product.user_home / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content, indent="\t"), "utf-8")
    return path


def read(product, name):
    return (tomllib if name.endswith(".toml") else json).loads((product.user_home / name).read_text("utf-8"))


def snapshot(product):
    return {path: path.read_bytes() for path in product.user_home.rglob("*") if path.is_file()}


def test_install_merges_once_and_uninstall_leaves_what_was_there(product):
    for name, content in {**THEIRS, ".codex/config.toml": THEIR_TOML}.items():
        write(product, name, content).chmod(0o640)
    own_skill = write(product, ".claude/skills/mine/SKILL.md", "Mine")
    before = snapshot(product)

    first = product.json("install", "--yes")
    installed = snapshot(product)
    second = product.json("install", "--yes")

    assert first["clients"] == ["claude-code", "codex", "gemini", "cursor"]
    assert (second["changed"], snapshot(product)) == ([], installed)
    assert set(before.values()) - {b"Mine"} == {data for path, data in installed.items() if path.suffix == ".bak"}
    assert read(product, ".claude/settings.json")["hooks"]["Stop"][0] == THEIR_HOOK
    assert (product.user_home / ".claude.json").read_text("utf-8").startswith('{\n\t"projects"')
    assert {path.stat().st_mode & 0o777 for path in before if path != own_skill} == {0o640}
    assert read(product, ".gemini/settings.json")["hooks"]["BeforeAgent"][0]["hooks"][0]["timeout"] == 10_000
    assert "relay.py cursor" in read(product, ".cursor/hooks.json")["hooks"]["stop"][1]["command"]
    assert read(product, ".cursor/mcp.json")["mcpServers"]["betterdb-memory"]["env"] == {
        "BETTERDB_HOME": str(product.home.path),
        "WORKSPACE_FOLDER_PATHS": "${workspaceFolder}",
    }
    assert list(read(product, ".codex/config.toml")["mcp_servers"]) == ["other", "betterdb-memory"]
    skills = [data.decode() for path, data in installed.items() if path.parent.name.startswith("betterdb-")]
    assert len(skills) == 4 * 7
    assert all(text.startswith("---\nname: betterdb-") and "PLUGIN_ROOT" not in text for text in skills)

    product.run("uninstall", "--yes")

    assert {name: read(product, name) for name in THEIRS} == THEIRS
    assert (product.user_home / ".codex/config.toml").read_text() == THEIR_TOML
    assert list(product.user_home.rglob("SKILL.md")) == [own_skill]
    assert product.home.settings_file.exists()


@pytest.mark.parametrize(
    "toml",
    [
        "",
        'model = "big"',
        'mcp_servers = { other = { command = "x" } }\n',
        '[mcp_servers.a]\ncommand = "x"\n[tui]\nb = 1\n[mcp_servers.c]\ncommand = "y"\n',
        '[mcp_servers.a]\r\ncommand = "x"\r\n',
    ],
)
def test_every_way_of_writing_codex_settings_survives(product, toml):
    write(product, ".codex/config.toml", toml)

    product.run("install", "--yes")
    assert read(product, ".codex/config.toml")["mcp_servers"]["betterdb-memory"]["args"][-1] == "mcp"
    product.run("install", "--yes", env={"BETTERDB_HOME": str(product.user_home / "moved")})
    assert read(product, ".codex/config.toml")["mcp_servers"]["betterdb-memory"]["env"]["BETTERDB_HOME"].endswith(
        "moved"
    )
    product.run("uninstall", "--yes")

    assert read(product, ".codex/config.toml") == tomllib.loads(toml)


def test_nothing_changes_until_the_user_has_seen_the_changes_and_agreed(product):
    settings = write(product, ".claude/settings.json", {})
    before = snapshot(product)

    refused = product.run("install", status=1)

    assert str(settings) in refused.stdout and "--yes" in refused.stderr
    assert snapshot(product) == before


def test_what_the_client_writes_while_the_user_reads_is_kept(product):
    write(product, ".claude/settings.json", {})
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(product.command("install"), env=product.env, stdin=terminal, stderr=subprocess.PIPE) as run:
        assert run.stderr.read(10) == b"Make these"
        write(product, ".claude.json", {"numStartups": 7})
        os.write(keyboard, b"y\nn\nn\n")
        assert run.wait(60) == 0
    for descriptor in (keyboard, terminal):
        os.close(descriptor)

    assert list(read(product, ".claude.json")) == ["numStartups", "mcpServers"]


def test_a_symlink_stays_a_symlink(product):
    real = write(product, "dotfiles/claude.json", {"theme": "dark"})
    link = product.user_home / ".claude/settings.json"
    link.parent.mkdir()
    link.symlink_to(real)

    product.run("install", "--yes")

    assert link.is_symlink() and "Stop" in json.loads(real.read_text())["hooks"]
    assert list(real.parent.iterdir()) == [real]


@pytest.mark.parametrize(
    ("name", "content", "mode"),
    [
        (".claude/settings.json", '{"hooks": {', 0o600),
        (".claude/settings.json", "[]", 0o600),
        (".claude/settings.json", '{"hooks": {"Stop": "echo"}}', 0o600),
        (".claude/settings.json", "{}", 0o400),
        (".gemini/settings.json", '{\n  /* mine\n  "ui": {}\n}', 0o600),
        (".codex/config.toml", "model = ", 0o600),
        (".codex/config.toml", 'mcp_servers.other.command = "x"\nmodel = "big"\n', 0o600),
    ],
)
def test_a_file_that_cannot_be_changed_is_named_and_left_alone(product, name, content, mode):
    path = write(product, name, content)
    path.chmod(mode)
    (product.user_home / ".cursor").mkdir()

    done = product.run("install", "--yes", status=1)

    assert path.read_text() == content
    assert done.stderr.count("\n") == 1 and str(path) in done.stderr
    assert "stop" in read(product, ".cursor/hooks.json")["hooks"]


def test_an_earlier_installation_is_updated_in_place_with_the_users_additions(product):
    old = {"type": "command", "command": "'D:\\Profiles\\Test User\\betterdb\\clients\\relay.py' codex"}
    shared = {"hooks": [old, *THEIR_HOOK["hooks"]]}
    write(product, ".codex/hooks.json", {"hooks": {"Stop": [{"hooks": [old]}, THEIR_HOOK], "Retired": [shared]}})
    server = '[mcp_servers.betterdb-memory]\ncommand = "betterdb"\nargs = ["mcp"]\nenv = { A = "b" }\nenabled = false\n'
    write(product, ".codex/config.toml", server)

    product.run("install", "--yes")

    hooks = read(product, ".codex/hooks.json")["hooks"]
    server = read(product, ".codex/config.toml")["mcp_servers"]["betterdb-memory"]
    assert (hooks["Stop"][1:], hooks["Retired"]) == ([THEIR_HOOK], [THEIR_HOOK])
    assert shlex.split(hooks["Stop"][0]["hooks"][0]["command"])[0] == server["command"] == sys.executable
    assert (server["enabled"], server["env"]["A"]) == (False, "b")


def test_the_typescript_versions_server_is_named_and_never_replaced_or_removed(product):
    theirs = {"mcpServers": {"betterdb-memory": {"command": "/home/dev/.betterdb/bin/mcp-server", "args": []}}}
    write(product, ".claude.json", theirs)

    assert "TypeScript" in product.run("install", "--yes", "--client", "claude-code").stdout
    product.run("uninstall", "--yes")

    assert read(product, ".claude.json") == theirs


def test_the_plugin_is_not_registered_a_second_time(product):
    settings = {"enabledPlugins": {"betterdb-memory@betterdb": True}}
    write(product, ".claude/settings.json", settings)

    assert product.json("install", "--yes", "--no-allow")["changed"] == [str(product.home.settings_file)]


def test_settings_are_checked_and_saved_privately(product):
    url = "redis://:" + "hunter2" + "@valkey.invalid"
    assert "--client" in product.run("install", "--yes", status=1).stderr
    product.run("install", "--yes", "--client", "codex", env={"BETTERDB_TOKEN_BUDGET": "lots"}, status=1)
    assert snapshot(product) == {}

    done = product.run("install", "--yes", "--client", "codex", env={"BETTERDB_VALKEY_URL": url, "BETTERDB_OFF": "1"})

    assert product.home.saved_settings().keys() == {"BETTERDB_VALKEY_URL", "BETTERDB_OLLAMA_URL"}
    assert product.home.settings_file.stat().st_mode & 0o077 == 0
    assert "hunter2" not in done.stdout
    assert [path for path, data in snapshot(product).items() if b"hunter2" in data] == [product.home.settings_file]


def test_a_client_that_was_moved_by_its_variable_is_found(product, monkeypatch):
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG_DIR", "COPILOT_HOME"):
        monkeypatch.setenv(name, str(product.folder))
    moved = [client for client in known_clients().values() if client.name != "cursor"]

    assert all(file.is_relative_to(product.folder) for each in moved for file in (each.hooks_file, each.servers_file))


def test_installed_in_an_awkward_home_it_imports_captures_and_leaves_no_litter(tmp_path, request):
    product = Product(tmp_path / "D:\\Profiles\\Test User's $HOME")
    request.addfinalizer(product.close)
    shop = repository(product.user_home / "work/shop")
    projects = product.user_home / ".claude/projects/shop"
    for age, name in enumerate(("newest", "older", "oldest")):
        path = append(projects / f"{name}.jsonl", [user(f"The {name} talk", cwd=shop, session=name)])
        os.utime(path, (1_800_000_000 - age,) * 2)
    # A fork repeats its parent's records, which are filed under whichever file is read first.
    repeated = user("Said before the fork", cwd=shop)
    for name in ("older", "newest"):
        times = (projects / f"{name}.jsonl").stat()
        os.utime(append(projects / f"{name}.jsonl", [repeated]), (times.st_mtime,) * 2)

    assert product.json("install", "--yes", "--client", "claude-code", "--no-import")["imported"] is None
    assert product.json("install", "--yes", "--client", "claude-code")["imported"]["turns"] == 4
    assert product.json("search", "fork", cwd=shop)["hits"][0]["session_id"] == "newest"

    edits = [tool_use("Write", {"file_path": f"{shop}/part{n}/a.py"}, f"call-{n}", cwd=shop) for n in range(10)]
    live = append(projects / "live.jsonl", [user("Größe проверка", cwd=shop), *edits, assistant("Done", cwd=shop)])
    for event, (entry,) in read(product, ".claude/settings.json")["hooks"].items():
        payload = {"hook_event_name": event, "session_id": "live", "transcript_path": str(live), "cwd": str(shop)}
        # A client's environment has none of our variables.
        done = subprocess.run(
            entry["hooks"][0]["command"], shell=True, input=json.dumps(payload).encode(), cwd=shop, env={}
        )
        assert done.returncode == 0
    eventually(lambda: any("Größe проверка" in text for text in product.texts("Größe", cwd=shop)))

    assert git(shop, "status", "--porcelain", "--ignored") == ""
    product.run("uninstall", "--yes", "--client", "claude-code")
    assert product.texts("oldest", cwd=shop)


def test_a_hook_whose_python_is_gone_lets_the_prompt_through(product):
    product.run("install", "--yes", "--client", "gemini")
    command = read(product, ".gemini/settings.json")["hooks"]["BeforeAgent"][0]["hooks"][0]["command"]

    done = subprocess.run(command.replace(sys.executable, "/gone/python", 1), shell=True, capture_output=True)

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
