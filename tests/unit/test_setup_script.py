"""scripts/setup in a scratch folder, with stand-ins for Python that install nothing."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
PYTHON = """#!/bin/sh
case "$*" in
    "-I - "*) exec {real} "$@" ;;
    *darwin*) {has_onnx} ;;
    *"import pip"*) test -f .venv/by ;;
    "-m venv"*) rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python ;;
    "-m pip"*) {installs} && echo {name} > .venv/by ;;
esac
"""


def set_up(folder, pythons):
    for name in ("bin", "scripts"):
        (folder / name).mkdir(exist_ok=True)
    for name in ("scripts/setup", "pyproject.toml"):
        shutil.copy(ROOT / name, folder / name)
    for tool in {"dirname", "cmp", "rm", "mkdir", "cp"} - {path.name for path in (folder / "bin").iterdir()}:
        (folder / "bin" / tool).symlink_to(shutil.which(tool))
    for name, (has_onnx, installs) in pythons.items():
        path = folder / "bin" / name
        path.write_text(PYTHON.format(real=sys.executable, name=name, has_onnx=has_onnx, installs=installs))
        path.chmod(0o755)
    return subprocess.run(folder / "scripts/setup", env={"PATH": folder / "bin"}, capture_output=True).returncode


@pytest.mark.parametrize("first", [("false", "true"), ("true", "false")], ids=["no onnxruntime", "install fails"])
def test_a_python_that_works_is_preferred(tmp_path, first):
    assert set_up(tmp_path, {"python3": first, "python3.13": ("true", "true")}) == 0
    assert (tmp_path / ".venv/by").read_text() == "python3.13\n"


def test_a_failed_environment_is_not_kept_and_a_python_without_onnxruntime_will_do(tmp_path):
    assert set_up(tmp_path, {"python3": ("false", "false")}) == 1
    assert not (tmp_path / ".venv").exists()
    assert set_up(tmp_path, {"python3": ("false", "true")}) == 0


@pytest.mark.parametrize(
    ("version", "system", "machine", "is_needed"),
    [
        ("3.15", "linux", "x86_64", False),
        ("3.14", "darwin", "x86_64", False),
        ("3.14", "darwin", "arm64", True),
        ("3.13", "darwin", "x86_64", True),
    ],
)
def test_onnxruntime_is_required_only_where_it_has_a_wheel(version, system, machine, is_needed):
    listed = map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"])
    marker = next(each.marker for each in listed if each.name == "onnxruntime")

    assert (
        marker.evaluate({"python_version": version, "sys_platform": system, "platform_machine": machine}) == is_needed
    )
