"""The simulation's planted bugs keep up with the source. `pytest --planted` shows that each is also found."""

import pytest

from tests.simulation.planted import BUGS, plant


@pytest.mark.parametrize("bug", BUGS)
def test_a_planted_bug_still_applies(bug, monkeypatch):
    function, _, _ = BUGS[bug]
    sound = function.__code__

    plant(bug, monkeypatch)

    assert function.__code__ is not sound
