"""`import` counts just the memories that were not there before."""

from betterdb.memories.forget.erasing import erase_memories
from betterdb.store.database import Database
from tests.store.test_backup import export, fill, load
from tests.support.pipeline import Pipeline
from tests.support.transcripts import SESSION, append, assistant, user


def test_a_first_a_repeated_and_a_grown_export(pipeline, database, tmp_path):
    other = Pipeline(Database(f"{database.url}?db=1"), tmp_path / "other")
    path = append(tmp_path / f"{SESSION}.jsonl", [user("Move invoices to integer cents"), assistant("Done.")])

    def imported():
        before = {each.id for each in other.memories()}
        count = load(other, export(pipeline))["memories"]
        assert count == len({each.id for each in other.memories()} - before)
        return count

    fill(pipeline, path)
    assert imported() > 2
    assert imported() == 0
    other.now_ms = pipeline.now_ms
    erase_memories(other.store, other.memories("decision"))
    assert imported() == 0
    fill(pipeline, append(path, [user("Now the refunds"), assistant("They are in cents too.")]))
    assert imported() > 0
