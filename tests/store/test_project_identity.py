"""Which clones, folders and transcripts are one project."""

import os
import re
import subprocess

import pytest

from betterdb.core.ids import derive_id
from betterdb.core.records import ProjectLocation
from betterdb.git.locations import locate
from betterdb.git.repository import find_repository
from betterdb.memories.remembering import remember
from betterdb.memories.same_repository import join_same_repositories
from betterdb.service.team import choice, confinement
from betterdb.store.project_merging import settle_checkout
from betterdb.upkeep.git_checks import GitChecks
from tests.support.transcripts import append, assistant, git, repository, tool_use, user

STARTER = "git@example.com:acme/starter.git"


def save(pipeline, folder, text):
    return remember(pipeline.store, text, locate(str(folder)), owner="local", kind="decision")


def set_remote(folder, name):
    git(folder, "config", "remote.origin.url", f"git@example.com:acme/{name}.git")


def texts_in(pipeline, folder):
    settle_checkout(pipeline.store, locate(str(folder)))
    project = pipeline.store.catalog.find(locate(str(folder)))
    return {memory.text for memory in pipeline.memories() if project and memory.project == project.pk}


def test_clones_of_a_starter_made_one_after_the_other_stay_apart(pipeline, tmp_path):
    for name in "abc":
        save(pipeline, repository(tmp_path / name, STARTER), f"For {name}.")
        set_remote(tmp_path / name, name)

    assert [texts_in(pipeline, tmp_path / name) for name in "abc"] == [{"For a."}, {"For b."}, {"For c."}]


def test_two_clones_that_follow_a_rename_stay_one(pipeline, tmp_path):
    clones = [repository(tmp_path / name, STARTER) for name in "ab"]
    for clone in clones:
        save(pipeline, clone, f"From {clone.name}.")
    for clone in clones:
        set_remote(clone, "renamed")

        assert [texts_in(pipeline, each) for each in clones] == [{"From a.", "From b."}] * 2


def test_history_from_before_the_first_remote_joins_a_clone_that_wrote_first(pipeline, tmp_path):
    first = repository(tmp_path / "first")
    save(pipeline, first, "Early.")
    set_remote(first, "starter")
    save(pipeline, second := repository(tmp_path / "second", STARTER), "Late.")

    GitChecks(pipeline.store, tmp_path).check()

    assert len(pipeline.store.catalog.projects()) == 1
    assert texts_in(pipeline, first) == texts_in(pipeline, second) == {"Early.", "Late."}


@pytest.mark.parametrize("was_a_project", [False, True])
def test_a_repository_at_home_takes_folders_only_if_it_was_a_project(pipeline, tmp_path, monkeypatch, was_a_project):
    home = repository(tmp_path / "me")
    monkeypatch.setenv("HOME", str(home))
    if was_a_project:
        old = ProjectLocation(name="me", path=str(home), is_repository=True)
        pipeline.store.transact(lambda transaction: pipeline.store.catalog.resolve(transaction, old))
    for name in ("", "thesis", "recipes"):
        (home / name).mkdir(exist_ok=True)
        save(pipeline, home / name, f"In /{name}.")

    assert len(texts_in(pipeline, home / "thesis")) == (3 if was_a_project else 1)


@pytest.mark.parametrize("step", [1, -1])
def test_gone_folders_are_joined_by_evidence_and_not_by_name(pipeline, tmp_path, step):
    def edits(*files):
        return lambda **at: [tool_use("Edit", {"file_path": file}, **at) for file in files]

    def opens(**at):
        said = assistant("See https://example.com/acme/shop/pull/7", **at)
        return [tool_use("Bash", {"command": "gh pr create --fill"}, **at), said]

    telling, usual = edits("till/totals.py", "till/vat.py"), edits("src/index.ts", "src/app/page.tsx")
    work = [("/a/shop", opens), ("/a/shop/till", edits()), ("/b/store", opens), ("/a/shop", telling)]
    work += [("/c/shop", telling), ("/north/api", usual), ("/south/api", usual)]
    for number, (folder, records) in list(enumerate(work))[::step]:
        at = {"cwd": folder, "gitBranch": "main"}
        pipeline.ingest(append(tmp_path / f"{number}.jsonl", [user(f"Task {number}", **at), *records(**at)]))
        join_same_repositories(pipeline.store)

    assert sorted(len(pipeline.store.catalog.conversations(each.pk)) for each in pipeline.store.catalog.projects()) == [
        1,
        1,
        5,
    ]


def test_a_clone_has_the_id_that_its_reflog_file_gives(tmp_path):
    shop = repository(tmp_path / "shop")
    for _ in range(2):
        git(shop, "commit", "--allow-empty", "-m", "More")
        first = (shop / ".git/logs/HEAD").read_text().partition("\n")[0]
        assert find_repository(shop).clone == derive_id((shop / ".git").stat().st_ino, first)
        git(shop, "reflog", "delete", "HEAD@{1}")
        git(shop, "config", "user.name", "Changed")


@pytest.mark.parametrize("refs", ["files", "reftable"])
def test_git_is_asked_again_only_after_a_change(pipeline, tmp_path, monkeypatch, refs):
    if refs == "reftable" and tuple(map(int, re.findall(r"\d+", git(tmp_path, "version"))[:2])) < (2, 45):
        pytest.skip("reftable needs git 2.45")
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", refs)
    shop, checks = repository(tmp_path / "shop", "work:acme/shop"), GitChecks(pipeline.store, tmp_path)
    git(shop, "config", "include.path", tmp_path / "included")
    for name in ("one", "two"):
        git(shop, "config", "-f", tmp_path / "included", "url.https://example.com/.insteadOf", "work:")
        git(shop, "checkout", "-B", "topic")
        git(shop, "commit", "--allow-empty", "-m", name)
        found = find_repository(shop)
        assert (found.branch, found.commit) == ("topic", git(shop, "rev-parse", "HEAD"))
    save(pipeline, shop, "Totals are rounded.")
    checks.check()
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: pytest.fail("git was started"))

    checks.check()

    assert not checks.errors
    assert (locate(str(shop)).remote, bool(found.clone)) == ("example.com/acme/shop", True)


def test_without_git_a_folder_keeps_its_project_and_is_reported(pipeline, tmp_path, monkeypatch):
    shop, checks = repository(tmp_path / "shop", STARTER), GitChecks(pipeline.store, tmp_path)
    save(pipeline, shop, "With git.")
    os.utime(shop / ".git/config")
    monkeypatch.setenv("PATH", str(tmp_path))
    save(pipeline, shop, "Without.")
    checks.check()

    assert texts_in(pipeline, shop) == {"With git.", "Without."}
    assert "git is installed" in checks.errors[0]


def test_on_a_server_a_rename_keeps_the_project_and_takes_no_other(pipeline):
    def project(person, clone, remote):
        place = {"name": "x", "path": f"/{clone}", "clone": clone, "remote": f"example.com/{remote}"}
        return confinement.confine_request(
            pipeline.store, derive_id("acme") + derive_id(person), {"place": place}, if_unknown="create"
        )["project"]

    shop, depot = project("ann", "1", "shop"), project("bob", "2", "depot")
    assert project("bob", "3", "shop") == project("ann", "1", "store") == project("cy", "4", "store") == shop
    assert project("bob", "3", "fork") not in (shop, depot)
    assert project("bob", "1", "copied-id") not in (shop, depot)
    assert project("bob", "2", "store") == shop
    assert project("cy", "5", "depot") == depot


def test_the_choice_for_a_team_follows_a_renamed_remote(tmp_path):
    shop = repository(tmp_path / "shop", STARTER)
    chosen = (locate(str(shop)),)
    set_remote(shop, "renamed")
    fresh = locate(str(repository(tmp_path / "fresh", "git@example.com:acme/renamed.git")))

    chosen = choice.with_new_remotes(chosen, fresh)

    assert any(choice.covers(each, fresh) for each in chosen)
    assert choice.describe_all(chosen) == ["shop (example.com/acme/renamed)"]


def test_clones_of_a_starter_that_wrote_side_by_side_each_take_their_own(pipeline, tmp_path):
    clones = [repository(tmp_path / name, STARTER) for name in "ab"]
    for clone in clones:
        save(pipeline, clone, f"For {clone.name}.")
        pipeline.ingest(append(tmp_path / f"{clone.name}.jsonl", [user(f"About {clone.name}", cwd=str(clone))]))
    for clone in clones:
        set_remote(clone, clone.name)
        save(pipeline, clone, f"Later in {clone.name}.")

    found = [texts_in(pipeline, clone) for clone in clones[::-1]]

    assert [len(each) for each in found] == [3, 3]
    assert {"For b.", "Later in b."} < found[0]
