"""A forget takes what its preview lists and nothing else, and the archive stays out of injections."""

import pytest

from betterdb.core.errors import InputError
from betterdb.core.operations.forget import ForgetRequest
from betterdb.derive.storing_decisions import decisions_next
from betterdb.host.home import Home
from betterdb.memories import remembering, tiers
from betterdb.memories.forget.forgetting import forget
from betterdb.memories.forget.former_store import former_store
from betterdb.memories.versions import correct
from betterdb.recall.brief import brief
from betterdb.recall.injection import wrap
from betterdb.store import outside_valkey
from betterdb.store.database import Database
from tests.support.forgetting import holds
from tests.support.pipeline import Pipeline
from tests.support.servers import Valkey
from tests.support.transcripts import append, assistant, user

DECISION = "Never deploy the quokka service on Fridays."


def ask(pipeline, former=None, **fields):
    return forget(pipeline.store, pipeline.folder / "spool", ForgetRequest(**fields), "local", former)


def derive(pipeline):
    pipeline.extract()
    pipeline.run(decisions_next)
    pipeline.link()
    return {memory.id: memory for memory in pipeline.memories()}


def talk(pipeline, *records):
    pipeline.ingest(append(pipeline.folder / "talk.jsonl", records))
    return derive(pipeline)


def one(pipeline, kind, words):
    (memory,) = (each for each in pipeline.memories(kind) if words in each.text)
    return memory


def opening(pipeline):
    return wrap(brief(pipeline.store, pipeline.visibility("shop"), "main"))


def files_holding(folder, word):
    return [file.name for file in folder.rglob("*") if file.is_file() and word.encode() in file.read_bytes()]


def test_what_is_not_listed_stays_exactly_as_it_is(pipeline):
    talk(
        pipeline,
        *(user("Always round tax once."), assistant("Noted.")),
        *(user("Never commit the lock file."), assistant("Fine.")),
        *(user(DECISION), assistant("Understood.")),
    )
    tiers.pin(pipeline.store, one(pipeline, "decision", "tax").id, "local")
    tiers.archive(pipeline.store, one(pipeline, "decision", "lock").id, "local")
    doomed = tiers.pin(pipeline.store, one(pipeline, "decision", "quokka").id, "local")
    before = derive(pipeline)

    listed = {hit.id for hit in ask(pipeline, matching="understood").matched}
    ask(pipeline, matching="understood", confirmed=True)

    assert doomed.id in listed
    kept = {id: memory for id, memory in before.items() if id not in listed}
    assert {memory.id: memory for memory in pipeline.memories()} == kept
    assert {id: memory for id, memory in derive(pipeline).items() if memory.kind != "summary"} == kept


def test_a_decision_takes_its_sentence_and_the_passages_keep_their_ids(pipeline):
    reply = "I will never deploy the quokka service on Fridays. " + "The cart is rendered on the server. " * 100
    talk(pipeline, user(f"The cart is slow. {DECISION} Have a look."), assistant(reply))
    for passage in pipeline.memories("passage"):
        tiers.pin(pipeline.store, passage.id, "local")
    pinned, ids = {each.id for each in pipeline.memories("passage")}, (one(pipeline, "decision", "quokka").id,)

    assert len(ask(pipeline, ids=ids).shortened) == 1
    ask(pipeline, ids=ids, confirmed=True)
    derive(pipeline)

    assert not holds(pipeline, "quokka") and holds(pipeline, "the cart is slow")
    assert {each.id for each in pipeline.memories("passage") if each.pinned} == pinned


def test_a_confirmation_is_held_to_its_preview(pipeline):
    for number in range(60):
        pipeline.remember(f"Quokka note {number}")
    assert len(ask(pipeline, matching="quokka").matched) == 60
    pipeline.remember("A late quokka")

    for _ in range(2):
        with pytest.raises(InputError, match="Preview it again"):
            ask(pipeline, matching="Quokka", folder="/elsewhere", confirmed=True)

    assert len(ask(pipeline, matching="quokka").matched) == 61
    assert ask(pipeline, matching="quokka", confirmed=True).removed == 61
    assert not holds(pipeline, ":preview:")


def test_a_forgotten_name_does_not_stay_as_a_branch(pipeline):
    talk(pipeline, user("Always round tax once.", gitBranch="feat/quokka"), assistant("Ok.", gitBranch="feat/quokka"))
    pipeline.remember("We deploy on Tuesdays", branch="quokka-fix")
    count = len(pipeline.memories())
    assert files_holding(pipeline.folder / "cursors", "quokka")

    assert ask(pipeline, matching="quokka").labels == ["feat/quokka", "quokka-fix"]
    ask(pipeline, matching="quokka", confirmed=True)

    assert len(derive(pipeline)) == count
    assert not holds(pipeline, "quokka") and not files_holding(pipeline.folder / "cursors", "quokka")


def test_what_a_forgotten_memory_replaced_stands_only_once_it_is_restored(pipeline):
    old = pipeline.remember("We use yarn.", branch="tools", commit="abc1234", files=["package.json"])
    new = correct(pipeline.store, old.id, "Use pnpm instead of yarn.", "local")
    stored = one(pipeline, "decision", "pnpm")
    assert (stored.branch, stored.commit, stored.files) == ("tools", "abc1234", ("package.json",))

    ask(pipeline, ids=(new.id,), confirmed=True)
    pipeline.link()
    assert "yarn" not in opening(pipeline)

    tiers.restore(pipeline.store, old.id, "local")
    assert "yarn" in opening(pipeline)


def test_an_archived_memory_comes_neither_by_its_passage_nor_by_a_conflict(pipeline):
    talk(pipeline, user(DECISION), assistant("Understood."))
    jest = pipeline.remember("We use Jest for tests.")
    pipeline.now_ms += 1_000
    pipeline.remember("We use Vitest for tests.")
    pipeline.link()
    pipeline.embed()
    assert one(pipeline, "decision", "Vitest").conflicts_with and "quokka" in pipeline.injected(DECISION)

    for memory in (jest, one(pipeline, "decision", "quokka")):
        tiers.archive(pipeline.store, memory.id, "local")

    injected = opening(pipeline) + pipeline.injected(DECISION) + pipeline.injected(jest.text)
    assert "Vitest" in injected and "Jest" not in injected and "quokka" not in injected


def test_a_closed_thread_is_reopened(pipeline):
    thread = pipeline.remember("Move the wombat files", kind="thread")

    assert remembering.close(pipeline.store, thread.id).closed and "wombat" not in opening(pipeline)
    assert not tiers.restore(pipeline.store, thread.id, "local").closed and "wombat" in opening(pipeline)


def test_a_save_is_not_cut_in_silence(pipeline):
    with pytest.raises(InputError, match="never closed"):
        pipeline.remember("Our schema has a <private> element; never log it")

    assert remembering.redaction_notices("Our schema has a `<private>` element") == []
    assert len(remembering.redaction_notices("Ask <private>Ann</private> for AKIA" + "Q7" * 8)) == 2


@pytest.mark.parametrize("is_allowed", [True, False])
def test_an_outside_valkeys_files_are_rewritten_or_named(is_allowed):
    server = Valkey("--appendonly", "yes", "--appendfsync", "always", "--rdbcompression", "no")
    try:
        for command in (("SET", "note", "quokka"), ("SAVE",), ("DEL", "note")):
            server.database.call(*command)
        if not is_allowed:
            server.database.call("ACL", "SETUSER", "default", "-bgrewriteaof", "-bgsave", "-config")

        notices = outside_valkey.rewrite_files(server.database)

        assert len(notices) == len(files_holding(server.folder, "quokka")) == (0 if is_allowed else 2)
        assert not outside_valkey.keeps_files_in(server.database, server.folder / "other")
        assert outside_valkey.keeps_files_in(server.database, server.folder) == is_allowed
    finally:
        server.close()


def test_a_folder_from_before_the_move_is_purged_and_keeps_the_rest(pipeline, tmp_path):
    home = Home(tmp_path / "home")
    (home.folder("valkey") / "appendonlydir").mkdir()
    with former_store(home, pipeline.store, purges=False) as former:
        earlier = Pipeline(Database(former.store.database.url), tmp_path / "earlier")
        earlier.remember("The quokka deal")
        earlier.remember("Only the old numbat")

    with former_store(home, pipeline.store, purges=True) as former:
        assert ask(pipeline, former.store, matching="quokka", confirmed=True).removed == 1

    assert not former.notices and not files_holding(home.path, "quokka") and files_holding(home.path, "numbat")
