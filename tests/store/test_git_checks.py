"""Memories are checked against real repositories."""

import pytest
from msgspec.structs import replace

from betterdb.core.records import Filters
from betterdb.core.times import SECOND_MS, to_iso, wall_clock
from betterdb.git import locations
from betterdb.memories.remembering import remember
from betterdb.upkeep.git_checks import GitChecks
from tests.support.commits import CART, OTHER, commit
from tests.support.transcripts import append, assistant, git, repository, tool_use, user


class Shop:
    def __init__(self, pipeline, tmp_path):
        self.pipeline = pipeline
        self.folder = repository(tmp_path / "shop")
        commit(self.folder, cart=CART)
        pipeline.now_ms = wall_clock()
        (tmp_path / "checks").mkdir()
        self.restart = lambda: setattr(self, "checks", GitChecks(pipeline.store, tmp_path / "checks"))
        self.restart()

    def git(self, *arguments):
        return git(self.folder, *arguments)

    def remember(self, text, **more):
        origin = {"branch": self.git("branch", "--show-current"), "commit": self.git("rev-parse", "HEAD")} | more
        location = locations.locate(str(self.folder))
        return remember(self.pipeline.store, text, location, owner="local", kind="pattern", **origin)

    def marks(self, memory):
        self.checks.check()
        assert not self.checks.errors
        return self.pipeline.store.memories.get([memory.id])[memory.id].marks


@pytest.fixture
def shop(pipeline, tmp_path):
    return Shop(pipeline, tmp_path)


def test_renames_are_followed_and_cost_nothing(shop, pipeline):
    memory = shop.remember("Totals are rounded in cart.py.")
    commit(shop.folder, cart=None, basket=CART)
    commit(shop.folder, basket=None, trolley=CART + "# more\n")

    assert shop.marks(memory) == ("cart.py is now trolley.py",)
    [found] = pipeline.search("rounded", filters=Filters(file="trolley.py"))
    assert (found.id, found.stale) == (memory.id, ())


def test_a_memory_of_a_deleted_file_is_marked_and_ranks_lower_until_the_file_is_back(shop, pipeline):
    memory = shop.remember("Totals are rounded in cart.py.")
    other = shop.remember("Some say that totals are rounded by the bank, at night, on most days.")
    assert not shop.marks(memory)
    assert pipeline.search("totals rounded")[0].id == memory.id

    commit(shop.folder, cart=None)
    assert shop.marks(memory) == ("cart.py is gone",)
    assert pipeline.search("totals rounded")[0].id == other.id

    shop.git("revert", "--no-edit", "HEAD")
    assert not shop.marks(memory)


def test_a_rewrite_is_marked_and_an_addition_or_a_formatter_is_not(shop):
    memory = shop.remember("Totals are rounded in cart.py.")
    commit(shop.folder, cart=CART.replace("    ", "\t").replace(", ", ",") + OTHER * 5)
    assert not shop.marks(memory)

    commit(shop.folder, cart=OTHER)
    assert shop.marks(memory) == ("cart.py was largely rewritten",)


def test_a_symbol_is_gone_only_if_it_was_there_and_is_nowhere_now(shop):
    memory = shop.remember("Call add_item, never some_library_call.")
    commit(shop.folder, cart=CART.replace("add_item", "put"), items="def add_item(): pass\n")
    assert not shop.marks(memory)

    commit(shop.folder, items=None)
    assert shop.marks(memory) == ("add_item is gone from the code",)


def test_the_commit_that_a_conversation_led_to_does_not_outdate_it(shop, pipeline, tmp_path, monkeypatch):
    pipeline.now_ms += SECOND_MS  # commits are timed in seconds
    where = {"cwd": shop.folder, "at": to_iso(pipeline.now_ms)}
    edit = tool_use("Edit", {"file_path": str(shop.folder / "cart.py")}, **where)
    talk = [user("Rewrite the cart with classes", **where), edit, assistant("It has classes now.", **where)]
    pipeline.ingest(append(tmp_path / "talk.jsonl", talk))
    [passage] = [memory for memory in pipeline.memories("passage") if "classes" in memory.text]
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{pipeline.now_ms // SECOND_MS + 1} +0000")

    commit(shop.folder, cart=OTHER)
    assert not shop.marks(passage)
    commit(shop.folder, cart=CART)
    assert shop.marks(passage) == ("cart.py was largely rewritten",)

    fresh = replace(passage, stale=())  # as when its exchange is cut again
    pipeline.store.transact(lambda transaction: pipeline.store.memories.change(transaction, put=[fresh]))
    assert pipeline.store.memories.get([passage.id])[passage.id].stale


@pytest.mark.parametrize("how", ["merge", "squash", "pick"])
def test_a_branch_is_marked_from_when_it_is_left_until_it_is_merged_in_any_way(shop, how):
    shop.git("checkout", "-b", "coupons")
    memory = shop.remember("Coupons are checked in coupons.py.")
    commit(shop.folder, coupons=OTHER)
    commit(shop.folder, coupons=OTHER + "limit = 3\n")
    assert not shop.marks(memory)

    shop.git("checkout", "main")
    commit(shop.folder, cart=CART + "# later\n")
    assert shop.marks(memory) == ("from the branch coupons, which was never merged",)

    if how == "pick":
        shop.git("cherry-pick", "main..coupons")
    else:
        shop.git("merge", "coupons", *(["--squash"] if how == "squash" else ["--no-edit"]))
        shop.git("commit", "--allow-empty", "-m", "Coupons")
    shop.git("branch", "-D", "coupons")
    commit(shop.folder, coupons=OTHER + "limit = 4\n")
    assert not shop.marks(memory)


def test_a_deleted_worktree_s_branch_stays_unmerged_and_an_unknown_one_is_not_judged(shop, tmp_path):
    shop.git("worktree", "add", "-b", "spike", tmp_path / "spike")
    commit(tmp_path / "spike", spike=OTHER)
    memory = shop.remember("The spike uses classes.", branch="spike", commit="")
    unknown = [shop.remember(f"From elsewhere {id}", branch="far", commit=id) for id in ("", "--help", "a" * 40)]
    assert not shop.marks(memory)

    shop.git("worktree", "remove", tmp_path / "spike")
    shop.git("branch", "-D", "spike")
    shop.restart()
    assert shop.marks(memory) == ("from the branch spike, which was never merged",)
    assert not any(map(shop.marks, unknown))


def test_git_runs_only_after_a_change_and_its_absence_is_reported(shop, monkeypatch):
    memory = shop.remember("Totals are rounded in cart.py.")
    shop.marks(memory)
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        shop.restart()
        assert not shop.marks(memory)
    commit(shop.folder, cart=None)
    monkeypatch.setenv("PATH", "")
    shop.checks.check()
    assert "could not be run" in shop.checks.errors[0]
