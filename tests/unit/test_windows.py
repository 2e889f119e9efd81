"""On native Windows there is one line to read, and no traceback."""

import subprocess
import sys

import pytest

WINDOWS = "import runpy, sys; sys.platform = 'win32'; sys.modules.update(fcntl=None, posix=None, pwd=None)\n"


def run(program):
    return subprocess.run([sys.executable, "-c", WINDOWS + program], capture_output=True, text=True)


@pytest.mark.parametrize(
    "program",
    [
        "import betterdb",
        "from betterdb.cli.main import main",
        "runpy.run_module('betterdb', run_name='__main__')",
    ],
)
def test_an_import_and_the_command_point_to_the_how_to(program):
    done = run(program)

    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (1, "")
    assert "WSL" in line and "docs/windows.md" in line


def test_a_program_can_go_on_without_it_and_keeps_its_own_tracebacks():
    done = run("try:\n import betterdb\nexcept ImportError:\n print('without')\n1 / 0")

    assert done.stdout == "without\n"
    assert "Traceback" in done.stderr and "WSL" not in done.stderr
