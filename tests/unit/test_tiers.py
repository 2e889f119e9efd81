"""The working tier of a session."""

from betterdb.core.times import MINUTE_MS
from betterdb.guard.loops import Loops
from betterdb.service.hooks.sessions import Session, Sessions


def test_working_state_is_bounded_and_ends_after_an_idle_hour(tmp_path):
    loops = {agent: Loops(untested=["a" * 600_000]) for agent in ("first", "second")}
    session = Session(id="s1", client="codex", folder="/shop", edited=["cart.py"], loops=loops)
    Sessions(tmp_path, 0, set).save(session)
    for minutes in (59, 118):
        session.see(minutes * MINUTE_MS)
    assert (session.edited, list(session.loops)) == (["cart.py"], ["second"])

    session.see(179 * MINUTE_MS)
    assert (session.edited, session.loops) == ([], {})
