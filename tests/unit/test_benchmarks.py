"""The benchmarks are too slow to run with the tests, but must keep up with the code that they import."""

import importlib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[2] / "scripts/benchmarks"


@pytest.mark.parametrize("name", sorted(file.stem for file in BENCHMARKS.glob("*.py")))
def test_a_benchmark_imports(name, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)

    assert Path(importlib.import_module(name).__file__).parent == BENCHMARKS
