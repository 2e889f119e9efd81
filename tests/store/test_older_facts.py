"""Facts and mistakes that 0.1.0 derived are derived again, and a mistake with no fix is not injected."""

import contextlib
import shutil

from betterdb.derive.from_turns import schedule_older_facts
from betterdb.derive.storing_decisions import decisions_next
from betterdb.derive.storing_mistakes import mistakes_next
from betterdb.recall.injectable import may_inject
from tests.store.test_noticing import ERROR, fixing, notice, run
from tests.store.test_upgrades import FIXTURES, check_corrections
from tests.support.pipeline import Pipeline
from tests.support.servers import Valkey


def test_the_first_releases_store_is_derived_again_once_and_loses_nothing(tmp_path):
    shutil.copyfile(FIXTURES / "0.1.0/store.aof", tmp_path / "appendonly.aof")
    with contextlib.closing(Valkey("--dir", tmp_path, "--appendonly", "yes")) as server:
        pipeline = Pipeline(server.database, tmp_path)

        def states():
            return {(each.id, each.made_by, each.pinned, each.archived, each.links) for each in pipeline.memories()}

        before = states()
        schedule_older_facts(pipeline.store)
        pipeline.run(mistakes_next)
        pipeline.run(decisions_next)
        schedule_older_facts(pipeline.store)

        assert before <= states() and all(each.turn for each in pipeline.memories("mistake"))
        assert not decisions_next(pipeline.store)
        check_corrections(pipeline)
        assert any("'vat_rate'\nFix: changed rates.py" in each.text for each in pipeline.memories("mistake"))


def test_a_mistake_is_injected_only_with_its_fix(pipeline):
    (mistake,) = notice(pipeline, *run("pytest", ERROR.format(3)))
    assert not may_inject(pipeline.store.memories, mistake)

    (mistake,) = notice(pipeline, *fixing())
    assert may_inject(pipeline.store.memories, mistake)
