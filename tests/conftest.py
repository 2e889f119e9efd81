"""Fixtures. No test sees the developer's home folder, settings or servers."""

import os
from pathlib import Path

import hypothesis
import pytest

from betterdb.host.home import cache_folder
from betterdb.store.database import Database
from tests.support.models import StandInOllama, closed_port
from tests.support.pipeline import Pipeline
from tests.support.product import Product
from tests.support.servers import Valkey

UNIT_TESTS = Path(__file__).with_name("unit")
SERVER_FIXTURES = {"valkey_server", "module_server", "product", "shared_product"}

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
OUTSIDE_VARIABLES = ("BETTERDB_", "CLAUDE", "CODEX", "GEMINI", "OPENCODE", "COPILOT", "OLLAMA", "XDG_CONF", "XDG_DATA")


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, metavar="N", help="run only the simulation, with this seed")
    parser.addoption("--seeds", type=int, metavar="N", help="run only the simulation, with the first N seeds")
    parser.addoption("--planted", action="store_true", help="run only the simulation, with each planted bug")


def pytest_generate_tests(metafunc):
    if _is_simulation(metafunc.definition):
        seed, count = metafunc.config.getoption("seed"), metafunc.config.getoption("seeds") or 20
        metafunc.parametrize("seed", range(count) if seed is None else [seed])


def pytest_collection_modifyitems(config, items):
    if config.getoption("seed") is not None or config.getoption("seeds"):
        items[:] = filter(_is_simulation, items)
    elif config.getoption("planted"):
        items[:] = (item for item in items if item.path.name == "test_planted_bugs.py")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.path.is_relative_to(UNIT_TESTS) and (servers := SERVER_FIXTURES.intersection(item.fixturenames)):
        needed = ", ".join(sorted(servers))
        pytest.fail(f"A unit test may not use {needed}. Move it to tests/store or tests/acceptance.", pytrace=False)


def _is_simulation(node):
    return node.get_closest_marker("simulation") is not None


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """Only the download cache, which holds Valkey and the built-in models, is shared with the developer."""
    with pytest.MonkeyPatch.context() as patch, closed_port() as nobody:
        patch.setenv("XDG_CACHE_HOME", str(cache_folder().parent))
        for name in list(os.environ):
            if name.startswith(OUTSIDE_VARIABLES) and "_TEST_" not in name:
                patch.delenv(name)
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("BETTERDB_OLLAMA_URL", f"http://127.0.0.1:{nobody.getsockname()[1]}")
        yield


@pytest.fixture(scope="session")
def valkey_server(isolated):
    server = Valkey()
    yield server
    server.close()


@pytest.fixture
def database(valkey_server):
    valkey_server.database.call("FLUSHALL")
    return valkey_server.database


@pytest.fixture(scope="session")
def module_server(isolated):
    """A Valkey with the search module: from the file that the variable names, or else in a container."""
    if module := os.environ.get("BETTERDB_TEST_SEARCH_MODULE"):
        server = Valkey("--loadmodule", module)
        yield server.database
        server.close()
        return
    import docker  # these are slow to import, and few tests need them
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    try:
        docker.from_env().ping()
    except (docker.errors.DockerException, OSError):
        pytest.skip("needs Valkey's search module: run Docker, or set BETTERDB_TEST_SEARCH_MODULE to libsearch.so")
    container = DockerContainer("valkey/valkey-bundle:9").with_exposed_ports(6379)
    with container.waiting_for(LogMessageWaitStrategy("Ready to accept connections")):
        yield Database(f"redis://{container.get_container_host_ip()}:{container.get_exposed_port(6379)}")


@pytest.fixture
def module_database(module_server):
    for index in module_server.call("FT._LIST"):
        module_server.call("FT.DROPINDEX", index)
    module_server.call("FLUSHALL")
    return module_server


@pytest.fixture
def pipeline(database, tmp_path):
    return Pipeline(database, tmp_path / "pipeline")


@pytest.fixture
def ollama():
    server = StandInOllama()
    yield server
    server.stop()


@pytest.fixture
def product(tmp_path):
    """A fresh installation. A service takes seconds to start, so prefer `shared_product`."""
    product = Product(tmp_path)
    yield product
    product.close()


@pytest.fixture(scope="module")
def shared_product(isolated, tmp_path_factory):
    """One installation for a module's tests, which keep apart by using projects of their own."""
    product = Product(tmp_path_factory.mktemp("product"))
    yield product
    product.close()
