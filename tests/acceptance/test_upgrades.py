"""Stores and services of other releases."""

import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

import betterdb
import betterdb_workers
from betterdb.core.version import STORE_FORMAT, __version__
from betterdb.store import keys
from betterdb.store.database import Database
from tests.support.servers import eventually


def test_a_newer_store_is_refused_and_left_as_it_is(product):
    database = Database(product.json("status")["valkey_url"])
    assert int(database.call("GET", keys.FORMAT)) == STORE_FORMAT
    database.call("SET", keys.FORMAT, STORE_FORMAT + 1)

    for command in (["remember", "Not now"], ["worker"], ["stop"], ["remember", "Not now"]):
        if command == ["stop"]:
            product.run(*command)
        else:
            assert "Upgrade betterdb-memory" in product.run(*command, status=1).stderr

    assert product.files_holding("Not now") == []


@pytest.fixture
def older(product, tmp_path):
    """Another installation, with another version number, that has started the service."""
    folder = tmp_path / "older"
    for package in (betterdb, betterdb_workers):
        shutil.copytree(Path(package.__file__).parent, folder / package.__name__)
    file = folder / "betterdb/core/version.py"
    file.write_text(file.read_text().replace(__version__, "0.0.1"))
    with subprocess.Popen([product.command()[0], "-m", "betterdb.service"], cwd=folder, env=product.env) as service:
        eventually(product.home.service_socket.exists)
        yield service, file
        service.terminate()


def test_racing_callers_replace_a_service_of_another_version_once(product, older):
    service, _ = older
    children = psutil.Process(service.pid).children()

    callers = [
        subprocess.Popen(product.command("remember", f"Note {number}"), env=product.env, cwd=product.folder)
        for number in range(3)
    ]

    assert [caller.wait() for caller in callers] == [0, 0, 0]
    assert service.wait() == 0 and children and not any(child.is_running() for child in children)
    status = product.json("status")
    assert (status["version"], status["memories"]) == (__version__, 3)


def test_workers_that_cannot_start_are_a_problem_in_status(product):
    """As when the files under a running service are replaced, and the version stays."""
    worker = product.json("status")["pids"]["workers"][0]
    product.home.settings_file.write_text('{"BETTERDB_TOKEN_BUDGET": "unreadable"}')
    product.set(token_budget=2000)  # callers and the running service do not read the bad value; new workers do

    psutil.Process(worker).kill()

    [problem] = eventually(lambda: product.ask("status")["problems"])
    assert "worker cannot start" in problem and "betterdb stop" in problem


def test_a_service_ends_when_its_files_are_upgraded(older):
    service, file = older

    file.write_text(file.read_text().replace("0.0.1", "0.0.2"))

    assert service.wait(60) == 0
