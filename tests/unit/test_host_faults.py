"""What we assume of the machine: its files, its processes and its packages."""

import asyncio
import fcntl
import sys

import pytest

from betterdb.core.errors import BetterDBError
from betterdb.frontends.mcp_server import build_server
from betterdb.host import files, service_info
from betterdb.host.home import Home
from betterdb.store import embedded_valkey
from betterdb.store.append_only import repair_files


@pytest.mark.parametrize("manifest", [None, "", "file appendonly.aof.2.base.rdb seq 2 type b\nfile appendonly.a"])
def test_a_lost_or_cut_manifest_lists_the_files_again(tmp_path, manifest):
    for name in ("2.base.rdb", "9.incr.aof", "10.incr.aof"):
        (tmp_path / f"appendonly.aof.{name}").touch()
    file = tmp_path / "appendonly.aof.manifest"
    if manifest is not None:
        file.write_text(manifest)
    repair_files(tmp_path)
    assert [line.split()[3::2] for line in file.read_text().splitlines()] == [["2", "b"], ["9", "i"], ["10", "i"]]


def test_a_pid_counts_only_while_its_writer_holds_the_file(tmp_path):
    home = Home.at(tmp_path)
    with service_info.write_service_info(home, home.settings()):
        assert service_info.living_pid(home)
    assert service_info.living_pid(home) is None


def test_a_moved_python_is_no_longer_installed(tmp_path, monkeypatch):
    assert service_info.is_installed()
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    assert not service_info.is_installed()


def test_a_durable_write_asks_for_a_full_sync_where_there_is_one(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: asked.append(command))
    files.write_atomically(tmp_path / "file", b"content")
    assert asked == [51, 51]


def test_a_platform_with_no_valkey_is_told_the_way_out(tmp_path, monkeypatch):
    import rattler

    async def solve(*_, **__):
        raise rattler.exceptions.SolverError("No candidates")

    monkeypatch.setattr(rattler, "solve", solve)
    for name in ("PATH", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(BetterDBError, match=r"no Valkey for this system.*BETTERDB_VALKEY_URL"):
        embedded_valkey.find_server()


def test_a_teams_mcp_server_lists_no_tool_that_needs_the_users_files():
    own, teams = (asyncio.run(build_server(print, "/", for_team=each).list_tools()) for each in (False, True))
    assert {tool.name for tool in own} - {tool.name for tool in teams} == {"get_constraints", "why"}
