"""Which project a conversation belongs to."""

import shutil
import uuid

import pytest

from betterdb.git.locations import locate
from betterdb.store.project_merging import merge_projects
from tests.support.transcripts import append, git, repository, tool_use, user


@pytest.fixture
def project_of(pipeline, tmp_path):
    """Ingests a conversation that was held in a folder, and returns its project."""

    def ingest(folder, **more):
        session = str(uuid.uuid4())
        pipeline.ingest(append(tmp_path / f"{session}.jsonl", [user("About invoices", cwd=folder, **more)]))
        return next(memory.project for memory in pipeline.memories() if memory.session_id == session)

    return ingest


def test_a_worktree_belongs_to_its_repository_even_after_it_is_deleted(project_of, tmp_path):
    shop = repository(tmp_path / "shop")
    for name in ("shop-fix-42", "shop-fix-43", "elsewhere"):
        git(shop, "worktree", "add", "-b", f"branch-{name}", tmp_path / name)
    projects = {project_of(shop), project_of(tmp_path / "shop-fix-42")}
    git(shop, "worktree", "remove", tmp_path / "shop-fix-42")
    git(shop, "worktree", "remove", tmp_path / "shop-fix-43")
    shutil.rmtree(tmp_path / "elsewhere")

    projects.add(project_of(tmp_path / "shop-fix-42/src"))  # known from before
    projects.add(project_of(tmp_path / "shop-fix-43", gitBranch="branch-shop-fix-43"))  # by name and branch
    projects.add(project_of(tmp_path / "elsewhere"))  # git still lists it
    projects.add(project_of(shop / ".claude/worktrees/gone"))

    assert len(projects) == 1
    assert project_of(tmp_path / "shop-admin") not in projects


def test_repositories_of_one_name_stay_apart(project_of, pipeline, tmp_path):
    north, south = (project_of(repository(tmp_path / side / "api")) for side in ("north", "south"))

    assert north != south
    assert [memory.project for memory in pipeline.search("invoices", north)] == [north]


def test_subfolders_and_submodules_belong_to_the_repository_and_other_folders_to_themselves(project_of, tmp_path):
    shop = repository(tmp_path / "shop")
    (shop / "src/cart").mkdir(parents=True)
    git(shop, "submodule", "add", repository(tmp_path / "library"), "vendor/library")
    (tmp_path / "notes").mkdir()

    assert project_of(shop) == project_of(shop / "src/cart") == project_of(shop / "vendor/library")
    assert project_of(shop) != project_of(tmp_path / "notes") == project_of(tmp_path / "notes")


def test_a_project_survives_a_move_a_renamed_remote_and_a_second_clone(project_of, tmp_path):
    shop = repository(tmp_path / "shop", "git@example.com:acme/shop.git")
    project = project_of(shop)
    clone = repository(tmp_path / "copy", "https://me:token@Example.com/acme/shop")
    moved = shop.rename(tmp_path / "store")
    git(moved, "remote", "set-url", "origin", "git@example.com:acme/store.git")

    assert project_of(moved) == project_of(clone) == project
    assert locate(str(clone)).remote == "example.com/acme/shop"
    assert project_of(repository(shop, "git@example.com:other/thing.git")) != project


def test_both_spellings_of_a_windows_folder_give_one_project(project_of, pipeline, tmp_path):
    edit = tool_use("Edit", {"file_path": "D:\\work\\shop\\src\\Cart.cs"}, cwd="D:\\work\\shop")
    pipeline.ingest(append(tmp_path / "edit.jsonl", [edit]))

    assert pipeline.memories()[0].files == ("src/Cart.cs",)
    assert project_of("d:/work/shop") == project_of("D:\\Work\\shop\\")
    assert [project.name for project in pipeline.store.catalog.projects()] == ["shop"]


def test_a_merge_moves_memories_with_their_vectors_and_redirects_what_comes_later(project_of, pipeline):
    old, new = project_of("/gone/old"), project_of("/gone/new")
    pipeline.embed()
    pipeline.indexes.catch_up()
    catalog = pipeline.store.catalog

    merge_projects(pipeline.store, catalog.project(old), catalog.project(new))

    assert len(pipeline.search("invoices", "new")) == len(pipeline.search("invoices", "old")) == 2
    query = pipeline.embedder.embed(["invoices"])[0]
    assert len(pipeline.indexes.vectors.nearest(query, pipeline.visibility("new"), 10)) == 2
    assert project_of("/gone/old") == new
    assert [project.pk for project in catalog.projects()] == [new]


def test_a_conversation_that_arrives_during_a_merge_ends_up_in_the_joined_project(pipeline, tmp_path, monkeypatch):
    pipeline.remember("Invoices are numbered by year.", "old")
    pipeline.remember("Refunds need a reason.", "new")
    store = pipeline.store
    (old,), (new,) = store.catalog.named("old"), store.catalog.named("new")
    late, ids = [append(tmp_path / "late.jsonl", [user("About credit notes")])], store.memories.ids

    def ids_then_a_late_conversation(partition):
        yield from ids(partition)
        if late:
            pipeline.ingest(late.pop(), "old")

    monkeypatch.setattr(store.memories, "ids", ids_then_a_late_conversation)
    merge_projects(store, old, new)

    assert [memory.project for memory in pipeline.memories()] == [new.pk] * 3
    assert len(store.catalog.conversations(new.pk)) == 1
